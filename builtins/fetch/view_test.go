package fetch

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// manual is a reference page of about 500 KB.
func manual() string {
	var page strings.Builder
	page.WriteString("<title>Manual</title><nav><a href=/>Home</a></nav><main><h1>Manual</h1>")
	for chapter := range 20 {
		fmt.Fprintf(&page, `<h2 id="c%d">Chapter %[1]d<a class="headerlink" href="#c%[1]d">¶</a></h2>`, chapter)
		for topic := range 25 {
			fmt.Fprintf(&page, "<h3>Topic %d.%d</h3><p>%s</p>", chapter, topic, strings.Repeat(sentence, 10))
			if chapter == 13 && topic == 7 {
				page.WriteString("<p>Failed connections are retried five times.</p><pre># not a heading\nretries = 5</pre>")
			}
		}
	}
	return page.String()
}

func TestPaging(t *testing.T) {
	s := newSite(t, Options{})
	url := s.serve("/manual", htmlType, manual(), "Cache-Control", "no-store")
	pages := s.Pages("fetch_url", args{"url": url})
	testkit.Equal(t, s.requests.Load(), 1)
	if len(pages) < 20 {
		t.Fatalf("%d pages", len(pages))
	}
	header, _, _ := strings.Cut(pages[0], "\n\n")
	testkit.Contains(t, header, "Title: Manual\nOutline", ": Manual | Chapter 0 | Chapter 1 |", "Chapter 19")
	testkit.Lacks(t, pages[1], "URL:")

	got := &download{body: []byte(manual()), kind: htmlKind, url: mustParse(t, url)}
	whole, err := convert(t.Context(), got, &request{})
	testkit.Must(t, err)
	if bodyOf(strings.Join(pages, "")) != whole.Text {
		t.Error("the pages do not join to the whole")
	}
}

func TestAnotherServerCanGiveTheNextPage(t *testing.T) {
	s := newSite(t, Options{})
	url := s.serve("/manual", htmlType, manual())
	_, cursor := testkit.SplitPage(s.fetch(url))
	replica := testkit.ConnectTools(t, bridge.Options{}, Tools(Options{Network: s.network})...)
	next := args{"url": url, "cursor": cursor}
	testkit.Equal(t, replica.Text("fetch_url", next), s.Text("fetch_url", next))
}

func TestAFirstPageIsFresh(t *testing.T) {
	s := newSite(t, Options{})
	s.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<p>version %d</p><p>%s", s.requests.Load(), strings.Repeat(sentence, 300))
	})
	testkit.Contains(t, s.fetch(s.url), "version 1")
	testkit.Contains(t, s.fetch(s.url), "version 2")
	testkit.Contains(t, s.Text("fetch_url", args{"url": s.url, "find": "version"}), "version 2")
}

func TestFind(t *testing.T) {
	s := newSite(t, Options{})
	find := func(url, words string) string { return s.Text("fetch_url", args{"url": url, "find": words}) }
	url := s.serve("/manual", htmlType, manual())
	text := find(url, "How often is a connection retried?")
	testkit.Contains(t, text, "the best 1 of 521 sections", "left out", "\n\n## Manual > Chapter 13 > Topic 13.7\n\n", "five times", "```\n# not a heading\nretries = 5\n```")
	testkit.Contains(t, find(url, "topic 4.11"), "\n\n## Manual > Chapter 4 > Topic 4.11\n")
	testkit.Contains(t, find(url, "zeppelin"), "none of the 521 sections", "Chapter 19")
	if text := find(url, "river"); len(text) > maxFound+500 {
		t.Errorf("%d bytes for a word that is everywhere", len(text))
	}
	testkit.Equal(t, s.requests.Load(), 1)

	var table, terms strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&table, "<tr><td>E%d<td>cause%[1]d", i)
		fmt.Fprintf(&terms, "<dt>os.call%d(<em>path</em>)<dd><p>%s", i, strings.Repeat(sentence, 3))
	}
	testkit.Contains(t, find(s.serve("/table", htmlType, "<table><tr><th>Code<th>Cause"+table.String()), "E1500"), "| Code | Cause |\n| --- | --- |\n", "| E1500 | cause1500 |")
	testkit.Contains(t, find(s.serve("/terms", htmlType, "<h1>os</h1><dl>"+terms.String()), "call77"), "## os\n\n**os.call77(path)**\n\nThe river")
	long := "<h1>open(path[, mode])</h1><dl><dt>mode<dd>" + strings.Repeat("<p>"+sentence, 60) + "<p>Appending is atomic."
	testkit.Contains(t, find(s.serve("/long", htmlType, long), "atomic"), "## open(path[, mode])\n\n**mode**\n\n…\n\n", "Appending")
	testkit.Contains(t, find(s.serve("/json", "application/json", "["+strings.Repeat(`{"k":"v"},`, 50000)+`{"k":"needle"}]`), "needle"), `{"k":"needle"}`)
	text = find(s.serve("/zh.md", "text/plain; charset=utf-8", "# 安装\n下载文件。\n\n超时\n====\n可以设置连接超时时间。\n"), "连接超时")
	testkit.Equal(t, bodyOf(text), "## 超时\n\n可以设置连接超时时间。")
}

func TestFragments(t *testing.T) {
	s := newSite(t, Options{})
	url := s.serve("/manual", htmlType, manual())
	notes := s.serve("/notes.md", "text/markdown", "# Notes\n## Usage\nfirst\n## Usage\nsecond\n## What's new?\nthird")
	s.Handle("/moved", http.RedirectHandler("/manual", http.StatusFound))
	for address, start := range map[string]string{
		url + "#c17":         "## Chapter 17\n",
		url + "#Topic 3.4":   "### Topic 3.4\n",
		s.url + "/moved#c2":  "## Chapter 2\n",
		notes + "#usage-1":   "## Usage\nsecond",
		notes + "#whats-new": "## What's new?",
		s.serve("/late", htmlType, "<p>"+sentence+"<h2>rm(path)<a id=rm href=#rm>#</a></h2><p>Removes.") + "#rm":       "## rm(path)\n",
		s.serve("/a.go", "text/plain", "a\nb\nc\n") + "#L2-L3":                                                         "b\nc\n",
		s.serve("/aside", htmlType, "<main><p>"+sentence+sentence+"</main><footer id=legal>Terms</footer>") + "#legal": "Terms",
	} {
		if text := s.fetch(address); !strings.HasPrefix(bodyOf(text), start) || !strings.Contains(text, "Note: this starts at #") {
			t.Errorf("%s gave %.400q", address, text)
		}
	}
	testkit.Contains(t, s.fetch(notes+"#nowhere"), "#nowhere was not found", "\n\n# Notes")
}

func TestSelectorAndRaw(t *testing.T) {
	s := newSite(t, Options{})
	const page = `<nav><div class=a>One <div class=a><b>two</b></div></div></nav><script type="application/ld+json">{"a":1}</script><p class=a>Three`
	url := s.serve("/page", htmlType, page)
	read := func(a args) string { a["url"] = url; return bodyOf(s.Text("fetch_url", a)) }
	testkit.Equal(t, read(args{"raw": true}), page)
	testkit.Equal(t, read(args{"selector": ".a"}), "One\n\n**two**\n\nThree")
	testkit.Equal(t, read(args{"selector": "p", "raw": true}), "<p class=\"a\">Three</p>\n")
	testkit.Contains(t, read(args{"selector": "script"}), `{"a":1}`)
	s.Fails("fetch_url", args{"url": url, "selector": "table"}, "matches nothing")
	s.Fails("fetch_url", args{"url": url, "selector": "p["}, "not valid CSS")
}
