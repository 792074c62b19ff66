package fetch

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestCharsets(t *testing.T) {
	s := newSite(t, Options{})
	for i, c := range []struct{ contentType, body, want string }{
		{"text/html", "<meta charset=windows-1251><p>\xcf\xf0\xe8\xe2\xe5\xf2", "Привет"},
		{"text/html; charset=gbk", "<p>\xc4\xe3\xba\xc3", "你好"},
		{"text/html", "<!--" + strings.Repeat("x", 2048) + "--><p>naïve – 日本", "naïve – 日本"},
		{"text/html", "<meta charset=iso-8859-1><p>naïve", "naïve"},
		{"text/html; charset=iso-8859-1", "<p>naïve", "naïve"},
		{"text/plain; charset=utf-16le", "h\x00i\x00", "hi"},
		{"text/html", "<p>caf\xe9", "café"},
		{"text/html", "\ufeff<p>one\r\ntwo", "one two"},
		{"text/plain; charset=utf-8", "a\xffb", "a\ufffdb"},
		{"text/plain", "\xff\xfeh\x00\xe9\x00", "hé"},
	} {
		testkit.Equal(t, bodyOf(s.fetch(s.serve(fmt.Sprint("/", i), c.contentType, c.body))), c.want)
	}
}

func TestContentTypes(t *testing.T) {
	s := newSite(t, Options{})
	for i, c := range []struct{ contentType, body string }{
		{"application/json", `{"n": 9007199254740993, "html": "<b>"}`},
		{"text/plain", "<html>  two  spaces\r\n\ttab\n"},
		{"text/markdown", "# Title\n\n* item_one\n"},
		{"application/octet-stream", "plain after all"},
		{"image/svg+xml", "<svg><text>label</text></svg>"},
		{"application/x-yaml", "BM: looks like a bitmap to a sniffer\n"},
	} {
		url := s.serve(fmt.Sprint("/", i), c.contentType, c.body)
		testkit.Equal(t, bodyOf(s.fetch(url)), c.body)
	}
	testkit.Equal(t, s.fetch(s.serve("/untyped", "", "<html><title>A\n title</title><p>Hi")), "URL: "+s.url+"/untyped\nContent-Type: text/html\nTitle: A title\n\nHi")
	testkit.Contains(t, s.fetch(s.serve("/empty", htmlType, "")), "no text")

	const png = "\x89PNG\r\n\x1a\n\x00\x00"
	image := s.Call("fetch_url", args{"url": s.serve("/image", "image/jpeg", png)}).Content[1]
	testkit.Equal(t, image.Type+" "+image.MIMEType+" "+string(image.Data), "image image/png "+png)
	s.Fails("fetch_url", args{"url": s.serve("/large", "image/png", png+strings.Repeat("x", maxImage))}, "5 MiB")
	s.Fails("fetch_url", args{"url": s.serve("/zip", "application/zip", "PK\x03\x04\x00\x00")}, "application/zip", "6 bytes")
	s.Fails("fetch_url", args{"url": s.url + "/0", "selector": "p"}, "selector needs HTML")
}

func compress(t *testing.T, encoding, text string) string {
	var packed bytes.Buffer
	fast, err := zstd.NewWriter(&packed)
	testkit.Must(t, err)
	writer := map[string]io.WriteCloser{"gzip": gzip.NewWriter(&packed), "deflate": zlib.NewWriter(&packed), "br": brotli.NewWriter(&packed), "zstd": fast}[encoding]
	_, _ = io.WriteString(writer, text)
	testkit.Must(t, writer.Close())
	return packed.String()
}

func TestCompression(t *testing.T) {
	s := newSite(t, Options{})
	text := strings.Repeat(sentence, 50)
	for _, encoding := range []string{"gzip", "deflate", "br", "zstd"} {
		packed := compress(t, encoding, text)
		testkit.Equal(t, bodyOf(s.fetch(s.serve("/"+encoding, "text/plain", packed, "Content-Encoding", encoding))), text)
		s.Fails("fetch_url", args{"url": s.serve("/cut/"+encoding, "text/plain", packed[:len(packed)/2], "Content-Encoding", encoding)}, "broke off")
	}
}

func TestEndlessBodies(t *testing.T) {
	s := newSite(t, Options{})
	member := compress(t, "gzip", strings.Repeat("a", 1<<20))
	s.HandleFunc("/bomb", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, member)
		}
	})
	s.Fails("fetch_url", args{"url": s.url + "/bomb"}, "limit of 32 MiB")

	s = newSite(t, Options{Timeout: 200 * time.Millisecond})
	s.HandleFunc("/drip", func(w http.ResponseWriter, r *http.Request) {
		for ; r.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			_, _ = io.WriteString(w, "a")
			w.(http.Flusher).Flush()
		}
	})
	s.Fails("fetch_url", args{"url": s.url + "/drip"}, "time limit of 200ms")
}

func TestErrorStatuses(t *testing.T) {
	s := newSite(t, Options{})
	s.Fails("fetch_url", args{"url": s.url + "/missing"}, "HTTP 404", "page not found")
	s.HandleFunc("/broken", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusInternalServerError)
		_, _ = io.WriteString(w, "<html><style>p{}</style><p>The database is down. "+strings.Repeat(sentence, 100))
	})
	if text := s.Fails("fetch_url", args{"url": s.url + "/broken"}, "HTTP 500", "\n\nThe database is down."); len(text) > 1000 {
		t.Errorf("%d bytes of error", len(text))
	}
}

func TestAddressRules(t *testing.T) {
	s, other := newSite(t, Options{}), newSite(t, Options{})
	private := other.serve("/private", "text/plain", "private")
	byName := strings.Replace(private, "127.0.0.1", "localhost", 1)
	s.Handle("/redirect", http.RedirectHandler(private, http.StatusFound))
	s.Handle("/by-name", http.RedirectHandler(byName, http.StatusFound))
	s.serve("/refresh", htmlType, `<meta http-equiv=refresh content="0; url=`+private+`">`)
	for _, url := range []string{private, byName, s.url + "/redirect", s.url + "/by-name", s.url + "/refresh"} {
		s.Fails("fetch_url", args{"url": url}, "not a public address", "--allow-host")
	}
	testkit.ConnectTools(t, bridge.Options{}, Tools(Options{})...).Fails("fetch_url", args{"url": private}, "--allow-host")
	testkit.Equal(t, other.requests.Load(), 0)
}

func TestRedirects(t *testing.T) {
	s := newSite(t, Options{})
	s.serve("/new/page", htmlType, `<p><a href="next?utm_source=x&amp;id=1">Next</a>`)
	s.Handle("/old", http.RedirectHandler("/new/page", http.StatusMovedPermanently))
	s.serve("/stub", htmlType, `<META HTTP-EQUIV="Refresh" CONTENT="3;URL='/old'"><p>Moved.`)
	for _, path := range []string{"/old", "/stub"} {
		testkit.Contains(t, s.fetch(s.url+path), "URL: "+s.url+"/new/page\n", "[Next]("+s.url+"/new/next?id=1)")
	}
	testkit.Contains(t, s.fetch(s.serve("/based", htmlType, `<base href="/docs/v2/"><a href="../a b">A</a>`)), "[A]("+s.url+"/docs/a%20b)")
	testkit.Contains(t, s.fetch(s.serve("/live", htmlType, `<meta http-equiv=refresh content="5"><p>Score`)), "Score")
	testkit.Contains(t, s.fetch(s.serve("/timeout", htmlType, `<meta http-equiv=refresh content="900; url=/old"><p>Account`)), "Account")

	s.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	s.serve("/ping", htmlType, `<meta http-equiv=refresh content="0;url=/pong">`)
	s.serve("/pong", htmlType, `<meta http-equiv=refresh content="0;url=/ping">`)
	s.Fails("fetch_url", args{"url": s.url + "/loop"}, "10 redirects")
	s.Fails("fetch_url", args{"url": s.url + "/ping"}, "10 redirects")
}

func TestRequestHeaders(t *testing.T) {
	s := newSite(t, Options{UserAgent: "reader/2"})
	s.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		fmt.Fprintf(w, "<p>%s; %s; %d", r.UserAgent(), r.Header.Get("Accept"), len(password))
	})
	text := s.fetch(strings.Replace(s.url, "//", "//me:hunter2@", 1))
	testkit.Contains(t, text, "reader/2; text/markdown, text/html", "; 7")
	testkit.Lacks(t, text, "hunter2")
	testkit.Contains(t, s.Text("fetch_url", args{"url": s.url, "raw": true}), "<p>reader/2; text/html")
}

func TestURLs(t *testing.T) {
	for typed, want := range map[string]string{
		" <https://example.com/a b?q=c d> ":                 "https://example.com/a%20b?q=c%20d",
		"example.com/a?next=http://b.example":               "https://example.com/a?next=http://b.example",
		"localhost:3000/x":                                  "http://localhost:3000/x",
		"HTTP://example.com/100%?utm_medium=a&b=1":          "http://example.com/100%25?b=1",
		"https://github.com/o/r/blob/main/d/f.go?plain=1#L": "https://raw.githubusercontent.com/o/r/main/d/f.go",
		"https://github.com/o/r/tree/main/blob/x":           "https://github.com/o/r/tree/main/blob/x",
		"file:///etc/hosts":                                 "", "file:/etc/hosts": "", "/etc/hosts": "", "mailto:a@example.com": "", "javascript:x()": "", " ": "",
	} {
		got := ""
		if request, err := parseRequest(arguments{URL: typed}); err == nil {
			got = request.url.String()
		}
		testkit.Equal(t, got, want)
	}
}

func TestRobots(t *testing.T) {
	const rules = "\ufeffUser-agent: *\r\nDisallow: /\r\n\r\nuser-agent: MCPBridge # us\r\nDisallow: /private\r\nAllow: /private/open$\r\nDisallow: /*?print\r\n"
	s := newSite(t, Options{RespectRobots: true})
	s.serve("/robots.txt", "text/plain", rules)
	s.serve("/", "text/plain", "page")
	s.Handle("/door", http.RedirectHandler("/private/x", http.StatusFound))
	s.fetch(s.url + "/public")
	s.fetch(s.url + "/private/open")
	for _, path := range []string{"/private", "/private/open/not", "/a?print", "/door"} {
		s.Fails("fetch_url", args{"url": s.url + path}, "--respect-robots")
	}
	testkit.Equal(t, s.requests.Load(), 4) // robots.txt once, two pages and the door

	s = newSite(t, Options{RespectRobots: true})
	var status atomic.Int32
	s.HandleFunc("/robots.txt", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) })
	status.Store(http.StatusServiceUnavailable)
	s.Fails("fetch_url", args{"url": s.serve("/page", "text/plain", "page")}, "HTTP 503")
	status.Store(http.StatusNotFound)
	s.fetch(s.url + "/page")

	s = newSite(t, Options{})
	s.serve("/robots.txt", "text/plain", rules)
	s.fetch(s.serve("/private", "text/plain", "page"))
}
