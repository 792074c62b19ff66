package search

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

type args = testkit.Args

const testKey = "made-up-search-key"

// answer is one canned response.
type answer struct {
	status     int
	body       string
	retryAfter string
}

// fake stands in for an engine. It gives its answers in turn, and then repeats the last.
type fake struct {
	url string

	mu       sync.Mutex
	requests []string
}

func newFake(t *testing.T, answers ...answer) *fake {
	f := new(fake)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		dump, _ := httputil.DumpRequest(r, true)
		f.mu.Lock()
		a := answers[min(len(f.requests), len(answers)-1)]
		f.requests = append(f.requests, string(dump))
		f.mu.Unlock()
		if a.retryAfter != "" {
			w.Header().Set("Retry-After", a.retryAfter)
		}
		w.WriteHeader(a.status)
		_, _ = io.WriteString(w, a.body)
	}))
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *fake) seen() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.requests
}

func withKeys(name string) string {
	if strings.HasSuffix(name, "_KEY") {
		return testKey
	}
	return ""
}

func withoutKeys(string) string { return "" }

// connect serves web_search over engines given as "name address", so that none is asked at its real endpoint.
func connect(t *testing.T, getenv func(string) string, engines ...string) *testkit.Host {
	var services []*service
	for _, engine := range engines {
		name, address, _ := strings.Cut(engine, " ")
		s, err := Options{Getenv: getenv}.service(name, address)
		testkit.Must(t, err)
		services = append(services, s)
	}
	s := &searcher{func() ([]*service, error) { return services, nil }}
	return testkit.ConnectTools(t, bridge.Options{}, s.tool())
}

const (
	ddgPage = `<div class="result result--ad"><a class=result__a href="https://go.dev/ad">Ad</a></div>
<div class=result><a class=result__a href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fgo.dev%2Fdoc%3Futm_source%3Dx&amp;rut=1">Go &amp; more</a><a class=result__snippet>The <b>docs</b></a></div>
<div class=result><a class=result__a href="http://www.go.dev/doc/">Again</a></div>
<div class=result><a class=result__a href="https://notgo.dev/">Elsewhere</a></div>`
	challengePage = `<form id="challenge-form"></form>`
	contentReply  = `{"results":[{"title":"Go & more","url":"https://go.dev/doc","content":"The\ndocs","publishedDate":null}]}`
	exaReply      = `{"results":[{"title":"Go & more","url":"https://go.dev/doc","highlights":["The","docs"]}]}`
)

func TestEngines(t *testing.T) {
	for _, c := range []struct {
		name   string
		getenv func(string) string
		reply  string
		sent   []string
	}{
		{"duckduckgo", withKeys, ddgPage, []string{"POST /html/ ", "df=w", "q=a+%26+%22b%22+site%3Ago.dev"}},
		{"brave", withKeys, `{"type":"search","web":{"results":[{"title":"Go &amp; more","url":"https://go.dev/doc","description":"The <strong>docs</strong>"}]}}`,
			[]string{"GET /res/v1/web/search?count=5&freshness=pw&q=a+%26+%22b%22+site%3Ago.dev&", "X-Subscription-Token: " + testKey}},
		{"serper", withKeys, `{"organic":[{"title":"Go & more","link":"https://go.dev/doc","snippet":"The docs"}]}`,
			[]string{"POST /search ", "X-Api-Key: " + testKey, `{"q":"a & \"b\" site:go.dev","num":5,"tbs":"qdr:w"}`}},
		{"tavily", withKeys, contentReply,
			[]string{"POST /search ", "Authorization: Bearer " + testKey, `{"query":"a & \"b\"","max_results":5,"include_domains":["go.dev"],"time_range":"week"}`}},
		{"tavily", withoutKeys, contentReply, []string{"X-Tavily-Access-Mode: keyless"}},
		{"exa", withKeys, exaReply,
			[]string{"POST /search ", "X-Api-Key: " + testKey, `{"query":"a & \"b\"","numResults":5,"includeDomains":["go.dev"],"startPublishedDate":"2`, `"contents":{"highlights":{`}},
		{"exa", withoutKeys, fmt.Sprintf("event: message\ndata: {\"result\":{\"content\":[{\"text\":%q}]}}\n\n", exaReply),
			[]string{"POST /mcp?tools=web_search_advanced_exa ", "text/event-stream", `"method":"tools/call"`, `"arguments":{"query":"a & \"b\"","numResults":5,`}},
		{"searxng", withKeys, contentReply, []string{"GET /search?format=json&q=a+%26+%22b%22+site%3Ago.dev&time_range=week "}},
	} {
		engine := newFake(t, answer{status: 200, body: c.reply})
		text := connect(t, c.getenv, c.name+" "+engine.url).Text("web_search", args{"query": `a & "b"`, "max_results": "5", "site": "https://Go.dev/", "recency": "week"})
		testkit.Equal(t, text, "[1] Go & more\nhttps://go.dev/doc\nThe docs\n\nEngine: "+c.name)
		testkit.Contains(t, engine.seen()[0], c.sent...)
		testkit.Equal(t, strings.Contains(engine.seen()[0], testKey), strings.Contains(fmt.Sprint(c.sent), testKey))
	}
}

func TestAFailureIsNeverNoResults(t *testing.T) {
	for _, c := range []struct {
		name string
		answer
		cause string
	}{
		{"duckduckgo", answer{status: 202, body: challengePage}, "bot challenge"},
		{"duckduckgo", answer{status: 200, body: challengePage}, "bot challenge"},
		{"duckduckgo", answer{status: 200, body: "<p>Sign in to this network"}, "not a list of results"},
		{"brave", answer{status: 422, body: `{"error":{"code":"SUBSCRIPTION_TOKEN_INVALID"}}`}, "rejected the key in BRAVE_API_KEY"},
		{"brave", answer{status: 200, body: `{}`}, "not a list of results"},
		{"serper", answer{status: 400, body: `{"message":"Not enough credits"}`}, "quota is spent"},
		{"tavily", answer{status: 401, body: `{"detail":{"error":"bad key ` + testKey + `"}}`}, "rejected the key in TAVILY_API_KEY (HTTP 401: bad key [redacted])"},
		{"tavily", answer{status: 432}, "quota is spent"},
		{"tavily", answer{status: 429, body: `{"error":{"retry_after_seconds":600}}`}, "not be asked for 10m0s"},
		{"exa", answer{status: 402}, "quota is spent"},
		{"searxng", answer{status: 403}, "search.formats"},
		{"searxng", answer{status: 200, body: `{"results":[],"unresponsive_engines":[["google","CAPTCHA"]]}`}, "google: CAPTCHA"},
	} {
		failing, working := c.name+" "+newFake(t, c.answer).url, "searxng "+newFake(t, answer{status: 200, body: contentReply}).url
		testkit.Lacks(t, connect(t, withKeys, failing).Fails("web_search", args{"query": "go"}, c.name+": ", c.cause), "No results")
		testkit.Contains(t, connect(t, withKeys, failing, working).Text("web_search", args{"query": "go"}), "[1] Go", "Engine: searxng (after "+c.name, c.cause)
	}
	empty := newFake(t, answer{status: 200, body: `<div class=no-results>No results.</div>`})
	testkit.Contains(t, connect(t, withKeys, "duckduckgo "+empty.url).Text("web_search", args{"query": "go"}), "No results")
}

func TestRetryAfter(t *testing.T) {
	for _, wait := range []string{"600", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		busy := newFake(t, answer{status: 429, retryAfter: wait})
		host := connect(t, withKeys, "tavily "+busy.url)
		host.Fails("web_search", args{"query": "go"}, "rate limit")
		host.Fails("web_search", args{"query": "go"}, "rate limit", "will not be asked")
		testkit.Equal(t, len(busy.seen()), 1)
	}
	brief, started := newFake(t, answer{status: 429, retryAfter: "1"}, answer{status: 200, body: contentReply}), time.Now()
	connect(t, withKeys, "tavily "+brief.url).Text("web_search", args{"query": "go"})
	if time.Since(started) < time.Second {
		t.Error("asked again too soon")
	}
}

func TestAKeyDoesNotFollowARedirect(t *testing.T) {
	other := newFake(t, answer{status: 200, body: contentReply})
	redirecting := httptest.NewServer(http.RedirectHandler(other.url, http.StatusTemporaryRedirect))
	defer redirecting.Close()
	connect(t, withKeys, "exa "+redirecting.URL).Fails("web_search", args{"query": "go"}, "not followed")
	testkit.Equal(t, len(other.seen()), 0)
}

func TestBadQueries(t *testing.T) {
	engine := newFake(t, answer{status: 200, body: contentReply})
	host := connect(t, withKeys, "tavily "+engine.url)
	host.Fails("web_search", args{"query": " "}, "empty")
	host.Fails("web_search", args{"query": strings.Repeat("a", maxQuery+1)}, "limit")
	host.Fails("web_search", args{"query": "go", "site": "a.example OR b"}, "one domain")
	host.Fails("web_search", args{"query": "go", "site": strings.Repeat("a", maxQuery+1)}, "one domain")
	host.Fails("web_search", args{"query": "go", "cursor": "x"}, "max_results")
	host.Fails("web_search", args{"query": engine.url + "/private"}, "fetch_url is not available")
	testkit.Equal(t, len(engine.seen()), 0)
}

// Nothing is asked here: the services are only listed.
func TestChoosingEngines(t *testing.T) {
	for _, c := range []struct{ flag, url, variables, want string }{
		{"", "", "", "html.duckduckgo.com api.tavily.com mcp.exa.ai"},
		{"", "", "EXA_API_KEY", "api.exa.ai"},
		{"", "", "TAVILY_API_KEY BRAVE_API_KEY", "api.search.brave.com api.tavily.com"},
		{"Serper ddg", "", "BRAVE_API_KEY SERPER_API_KEY", "google.serper.dev html.duckduckgo.com"},
		{"exa tavily", "http://near.example", "", "near.example api.tavily.com"},
		{"", "http://near.example", "", "near.example"},
		{"brave", "", "", "BRAVE_API_KEY"},
		{"searxng", "", "", "--search-url"},
		{"searxng", "near.example", "", "http or https"},
		{"bing", "", "", "unknown engine"},
	} {
		services, err := Options{Engines: strings.Fields(c.flag), URL: c.url, Getenv: func(name string) string {
			if strings.Contains(c.variables, name) {
				return testKey
			}
			return ""
		}}.services()
		if err != nil {
			testkit.Contains(t, err.Error(), c.want)
			continue
		}
		var hosts []string
		for _, s := range services {
			hosts = append(hosts, s.endpoint.Host)
		}
		testkit.Equal(t, strings.Join(hosts, " "), c.want)
	}
}

func TestCapturedDuckDuckGoPages(t *testing.T) {
	for _, name := range []string{"ddg_results.html", "ddg_with_ad.html"} {
		page := testkit.ReadFile(t, testkit.Shared(t, "search-pages/"+name))
		hits, err := parseDuckDuckGo([]byte(page))
		testkit.Must(t, err)
		testkit.Equal(t, len(hits), strings.Count(page, " web-result "))
		for _, h := range hits {
			if h.title == "" || h.snippet == "" || !strings.HasPrefix(h.url, "http") || strings.Contains(h.url, "duckduckgo.com") {
				t.Errorf("%s: %+v", name, h)
			}
		}
	}
	_, err := parseDuckDuckGo([]byte(testkit.ReadFile(t, testkit.Shared(t, "search-pages/ddg_captcha.html"))))
	testkit.Equal(t, err, errChallenge)
}

func FuzzReplies(f *testing.F) {
	for _, seed := range []string{ddgPage, contentReply, exaReply, "data: {}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, e := range append(allEngines(), keylessExa()) {
			hits, _ := e.parse(body)
			for _, h := range tidy(hits, query{count: 20}) {
				if !strings.HasPrefix(h.url, "http") || strings.Contains(h.url, "\n") {
					t.Errorf("%s kept %q", e.name, h.url)
				}
			}
		}
	})
}

func TestAReplyOfEmptyResultsIsBounded(t *testing.T) {
	engine := newFake(t, answer{status: 200, body: `{"results":[` + strings.Repeat("{},", maxValues) + `{}]}`})
	connect(t, withKeys, "tavily "+engine.url).Fails("web_search", args{"query": "go"}, "over the limit")
}

func TestOnlyAPageOfResultsIsRead(t *testing.T) {
	hits, err := parseDuckDuckGo([]byte(strings.Repeat(`<div class=result><a class=result__a href="https://go.dev/">Go</a>`, 400)))
	testkit.Must(t, err)
	testkit.Equal(t, len(hits), 40)
}
