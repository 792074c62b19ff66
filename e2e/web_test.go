package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/pdf/pdftest"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// webSite answers every request with body, and counts them.
func webSite(t *testing.T, body string) (address string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestSearchThenFetch(t *testing.T) {
	t.Parallel()
	page, _ := webSite(t, "<html><title>Tides</title><nav>Home</nav><main><h1>Tides</h1><p>High water is at noon.")
	engine, _ := webSite(t, `{"organic":[{"title":"Tides","link":"`+page+`/tides","snippet":"When"}]}`)
	user := testkit.NewUser(t)
	user.MustRun("env", "set", "SERPER_API_KEY=made-up-key")
	host := user.Serve("--search-url", engine, "--allow-host", page)
	testkit.Equal(t, host.Text("web_search", args{"query": "tides"}), "[1] Tides\n"+page+"/tides\nWhen\n\nEngine: serper")
	testkit.Equal(t, host.Text("fetch_url", args{"url": page + "/tides", "raw": nil}),
		"URL: "+page+"/tides\nContent-Type: text/html\nTitle: Tides\n\n# Tides\n\nHigh water is at noon.")
	host.Fails("fetch_url", args{"url": engine}, "--allow-host") // trusted for search, not for fetch
}

func TestAQueryThatIsAURL(t *testing.T) {
	t.Parallel()
	body := strings.Repeat("a line of plain text\n", 500)
	page, downloads := webSite(t, body)
	engine, searches := webSite(t, "{}")
	flags := []string{"--search-url", engine, "--max-output", "2000"}
	user := testkit.NewUser(t)

	host := user.Serve(append(flags, "--allow-host", page)...)
	pages := host.Pages("web_search", args{"query": page})
	testkit.Equal(t, strings.Join(pages, ""), "URL: "+page+"\nContent-Type: text/plain\n\n"+body)
	testkit.Equal(t, downloads.Load(), 1)
	_, cursor := testkit.SplitPage(host.Text("web_search", args{"query": page}))
	second, _ := testkit.SplitPage(host.Text("fetch_url", args{"url": page, "cursor": cursor}))
	testkit.Equal(t, second, pages[1])

	user.Serve(flags...).Fails("web_search", args{"query": page}, "--allow-host")
	user.Serve(append(flags, "--allow-host", page, "--deny-tool", "fetch_url")...).Fails("web_search", args{"query": page}, "not available")
	testkit.Equal(t, downloads.Load(), 2)
	testkit.Equal(t, searches.Load(), 0)
}

func TestWebFlags(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	for _, flags := range [][]string{{"--allow-host", "a:b"}, {"--deny-host", "[a"}, {"--search-engine", "brave"}, {"--search-url", "ftp://a"}, {"--user-agent", "a\nb"}} {
		outcome := user.Run(append([]string{"tools"}, flags...)...)
		testkit.Equal(t, outcome.Code, 2)
		testkit.Contains(t, outcome.Stderr, flags[0])
	}
	allowed, _ := webSite(t, "User-agent: reader\nDisallow: /closed")
	denied, _ := webSite(t, "")
	host := user.Serve("--deny-host", "*", "--allow-host", allowed, "--respect-robots", "--user-agent", "reader/1")
	host.Text("fetch_url", args{"url": allowed})
	host.Fails("fetch_url", args{"url": allowed + "/closed"}, "--respect-robots")
	host.Fails("fetch_url", args{"url": denied}, "--deny-host")
}

// webProxy answers for any host itself, as an HTTP or SOCKS 5 proxy, with what it was asked for.
func webProxy(t *testing.T) (address string, connections *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	connections = new(atomic.Int32)
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			connections.Add(1)
			input, protocol := bufio.NewReader(connection), "http"
			if first, _ := input.Peek(1); string(first) == "\x05" {
				protocol = "socks"
				_, _ = input.Discard(3)
				_, _ = io.WriteString(connection, "\x05\x00")
				head, _ := input.Peek(5)
				_, _ = input.Discard(5 + int(head[4]) + 2) // a name and a port
				_, _ = io.WriteString(connection, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")
			}
			if request, err := http.ReadRequest(input); err == nil && request.Method == http.MethodConnect {
				fmt.Fprintf(connection, "HTTP/1.1 502 no tunnel to %s\r\n\r\n", request.Host)
			} else if err == nil {
				fmt.Fprintf(connection, "HTTP/1.0 200 OK\r\n\r\n%s to %s", protocol, request.Host)
			}
			_ = connection.Close()
		}
	}()
	return listener.Addr().String(), connections
}

func TestProxies(t *testing.T) {
	t.Parallel()
	proxy, connections := webProxy(t)
	serve := func(variables ...string) *testkit.Host {
		return testkit.NewUser(t, variables...).Serve("--allow-host", "docs.example", "--deny-host", "*.denied.example")
	}
	testkit.Contains(t, serve("http_proxy="+proxy).Text("fetch_url", args{"url": "http://docs.example/"}), "http to docs.example")
	testkit.Contains(t, serve("ALL_PROXY=socks5h://"+proxy).Text("fetch_url", args{"url": "http://docs.example/"}), "socks to docs.example")
	host := serve("HTTPS_PROXY=http://" + proxy)
	host.Fails("fetch_url", args{"url": "https://docs.example/"}, "no tunnel to docs.example:443")
	host.Fails("fetch_url", args{"url": "https://www.denied.example/"}, "--deny-host")
	host.Fails("fetch_url", args{"url": "https://intranet/"}, "--allow-host")
	testkit.Equal(t, connections.Load(), 3)

	// Go never proxies "localhost" in lower case, so only NO_PROXY keeps this spelling from the proxy.
	page, _ := webSite(t, "direct")
	parsed, _ := url.Parse(page)
	for exceptions, want := range map[string]string{"other.example": "http to", "localhost": "direct"} {
		user := testkit.NewUser(t, "HTTP_PROXY="+proxy, "NO_PROXY="+exceptions)
		testkit.Contains(t, user.MustRun("call", "fetch_url", "url=http://LOCALHOST:"+parsed.Port(), "--allow-host", "localhost"), want)
	}
}

func TestPDFThroughFetchAndReadFile(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles PDFium")
	}
	t.Parallel()
	paper := string(pdftest.File("Tides rise twice a day", "Currents follow the coast", "Winds vary"))
	address, _ := webSite(t, paper)
	user := testkit.NewUser(t)
	testkit.WriteFile(t, filepath.Join(user.Dir, "paper.pdf"), paper)
	host := user.Serve("--allow-host", address, "--fs-root", user.Dir)
	text := host.Text("read_file", args{"path": "paper.pdf"})
	testkit.Contains(t, text, "[page 1]\nTides rise twice a day\n\n[page 2]\n")
	testkit.Equal(t, host.Text("fetch_url", args{"url": address}), "URL: "+address+"\nContent-Type: application/pdf\n\n"+text)
	testkit.Contains(t, host.Text("fetch_url", args{"url": address + "#page=3"}), "it\n\n[page 3]\nWinds vary")
	testkit.Contains(t, host.Text("fetch_url", args{"url": address, "find": "current"}), "\n\n## Page 2\n\nCurrents follow the coast")
}
