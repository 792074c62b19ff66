package fetch

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func mustParse(t testing.TB, address string) *url.URL {
	parsed, err := url.Parse(address)
	testkit.Must(t, err)
	return parsed
}

func pageOf(t testing.TB, source string) *download {
	return &download{url: mustParse(t, "https://example.com/dir/page"), contentType: htmlType, mediaType: "text/html", kind: htmlKind, body: []byte(source)}
}

// Each testdata/NAME.html is a kind of page, and NAME.md is all that should come of it.
func TestKindsOfPage(t *testing.T) {
	pages, _ := filepath.Glob("testdata/*.html")
	testkit.Equal(t, len(pages), 7)
	for _, path := range pages {
		t.Run(path, func(t *testing.T) {
			doc, err := convert(t.Context(), pageOf(t, testkit.ReadFile(t, path)), &request{})
			testkit.Must(t, err)
			if got, want := doc.view(&request{}, 1<<20)+"\n", testkit.ReadFile(t, strings.TrimSuffix(path, "html")+"md"); got != want {
				t.Errorf("got:\n%s\nwant:\n%s", got, want)
			}
		})
	}
}

func TestThinPages(t *testing.T) {
	s := newSite(t, Options{})
	long := strings.Repeat(sentence, 8)
	for i, c := range []struct{ page, note, text string }{
		{`<script src=app.js></script><div id=main></div><noscript><div class=post><p>` + long + `</div></noscript>`, "", "The river rose"},
		{`<nav>` + strings.Repeat(`<a href=/a>An entry of the index</a>`, 30) + `</nav><p>Index`, "whole page", "[An entry of the index]"},
		{`<div id=root></div><script src=app.js></script>`, "need JavaScript", ""},
		{`<noscript>Please enable JavaScript.</noscript><script src=app.js></script>`, "need JavaScript", "Please enable"},
		{`<div id=__next></div><script type="application/json">{"id":"x","post":{"body":"<p>` + long + `<\/p>"}}</script>`, "needs JavaScript", "The river rose"},
		{`<p>Short, and all there is.</p><script src=count.js></script>`, "", "Short, and all there is."},
	} {
		header, body, _ := strings.Cut(s.fetch(s.serve(fmt.Sprint("/", i), htmlType, c.page)), "\n\n")
		testkit.Equal(t, strings.Contains(header, "Note:"), c.note != "")
		testkit.Contains(t, header, c.note)
		testkit.Contains(t, body, c.text)
	}
}

func TestNamesDoNotOutweighContent(t *testing.T) {
	long := "<p>" + strings.Repeat(sentence, 8) + "</p>"
	for _, page := range []string{
		`<div class="sidebar-layout"><p>kept</p>` + long + `</div>`,
		`<main>` + long + `<div class="share"><pre>kept()</pre></div></main>`,
		`<main>` + long + long + `<section id="cookies"><h2>Cookies</h2><p>kept</p></section></main>`,
		`<article class="tag-social has-sidebar">` + long + `<p>Press the <span class="menu">kept</span> item.</p></article>` + long + long,
		`<main>` + long + `<aside class="admonition note">kept</aside></main>`,
		`<main>` + long + `<div role=tabpanel hidden>kept</div></main>`,
		`<main>` + long + `<h2>Related work</h2><p>kept ` + sentence + `</p></main>`,
		`<form id=page><input name=q>` + long + `<p>kept</p></form>`,
		`<p>Ask</p><div class=comments><div class=comment>kept` + long + `</div></div>`,
		`<main>` + long + `<table><tr><th>Share<th>Note<tr><td class=share>5%<td class=comments>kept</table></main>`,
		`<main>` + long + long + `<div class=signature>f()</div><div class=comment><p>kept ` + sentence + `</p></div></main>`,
		`<main>` + long + `<div class=member-signature>kept()</div></main>`,
		`<main>` + long + long + `<div class=section id=Comments><h2>Comments</h2><p>kept ` + sentence + `</p></div></main>`,
		`<i itemtype=https://schema.org/Product></i><h1>Boots</h1><div>` + strings.Repeat(`<div><a href=/p><img src=/p.jpg>A kept boot</a> $10</div>`, 4) + `</div>` + long,
		`<main>` + long + long + `<div><button>When did it rise?</button><div class=hidden><p>kept ` + sentence + `</div></div></main>`,
		`<main>` + long + long + `<div class=filters><p>kept ` + sentence + `</div></main>`,
		`<svg><template><path/></template></svg><p>kept`,
		strings.Repeat("<div><font>line", 2000) + "kept",
	} {
		doc, err := convert(t.Context(), pageOf(t, page), &request{})
		testkit.Must(t, err)
		if !strings.Contains(doc.Text, "kept") || len(doc.notes) > 0 {
			t.Errorf("%.80s gave %q %.200q", page, doc.notes, doc.Text)
		}
	}
	s := newSite(t, Options{})
	testkit.Equal(t, bodyOf(s.fetch(s.serve("/x", "application/xhtml+xml", `<html><head><script src="a"/></head><body><p>a<br/>b</p></body></html>`))), "a\nb")
}

// badPages are built at a scale, where 1 is the size at which they are known to hurt other readers.
var badPages = map[string]func(scale float64) string{
	"nested divs":  func(x float64) string { return repeat("<div>", 100_000*x) + "end" },
	"nested lists": func(x float64) string { return repeat("<ul><li>", 100_000*x) + "end" },
	"20 MB": func(x float64) string {
		return repeat("<h2>Flood</h2><p>"+sentence+`<a href="/a">Map</a>`, 150_000*x) + "<p>end"
	},
	"long table": func(x float64) string {
		return "<table><tr><th>a<th>b" + repeat("<tr><td>1<td>2", 50_000*x) + "<tr><td>end"
	},
	"wide spans": func(x float64) string {
		return "<table><tr><th>a<th>b" + repeat("<tr><td colspan=9999 rowspan=9999>1", 50_000*x) + "<td>end"
	},
	"many posts": func(x float64) string {
		return repeat(`<div class=post><a class=author href=/u>Al</a><div class=postbody>`+sentence+`</div></div>`, 20_000*x) + "<div class=postbody>end"
	},
	"unnamed posts": func(x float64) string {
		return "<link rel=canonical href=/forum/1>" + repeat(`<div class=a><a href=/u/1>Al</a><div class=b>`+sentence+`</div></div>`, 20_000*x) + "<div class=a><div class=b>end"
	},
	"many quotes": func(x float64) string {
		return "<link rel=canonical href=/forum/1>" + repeat(`<div class=postbody><blockquote>`+sentence+sentence+`</blockquote>Yes</div>`, 20_000*x) + "<div class=postbody>end"
	},
	"many trailers": func(x float64) string {
		return "<p>" + sentence + "</p>" + repeat("<h2>Related</h2><div>x</div>", 50_000*x) + "end"
	},
	"many blocks": func(x float64) string { return repeat("<pre>a</pre><code>`</code>", 50_000*x) + "end" },
}

func repeat(text string, count float64) string { return strings.Repeat(text, int(count)) }

func TestAPageThatIsOnlyATable(t *testing.T) {
	doc, err := convert(t.Context(), pageOf(t, `<table><tr><td>Weight<td>2 kg<tr><td>Height<td>30 cm</table>`), &request{})
	testkit.Must(t, err)
	testkit.Contains(t, doc.Text, "| Height | 30 cm |")
}

func TestASmallPageThatUnfoldsIntoAHugeTreeIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes 800 MB")
	}
	page := []byte("<p>")
	for i := range 400 {
		page = fmt.Appendf(page, "<b a=%d>", i)
	}
	_, err := convert(t.Context(), pageOf(t, string(page)+strings.Repeat("<p>x", 500_000)), &request{})
	testkit.Contains(t, fmt.Sprint(err), "over the limit of 768 MiB", "raw=true")
}

func TestBadPages(t *testing.T) {
	scale := 1.0
	if testing.Short() {
		scale = 0.02
	}
	for name, build := range badPages {
		doc, err := convert(t.Context(), pageOf(t, build(scale)), &request{})
		if name == "nested lists" {
			testkit.Contains(t, fmt.Sprint(err), "512 deep", "raw=true")
		} else if err != nil || !strings.Contains(doc.Text[max(len(doc.Text)-300, 0):], "end") {
			t.Errorf("%s: its end is missing (%v)", name, err)
		}
	}
}

// BenchmarkBadPages shows whether time grows with size and no faster: MB/s should hold from one scale to the next.
func BenchmarkBadPages(b *testing.B) {
	for name, build := range badPages {
		for _, scale := range []float64{0.1, 1} {
			page := pageOf(b, build(scale))
			b.Run(fmt.Sprint(name, "/", scale), func(b *testing.B) {
				b.SetBytes(int64(len(page.body)))
				for b.Loop() {
					if doc, err := convert(b.Context(), page, &request{}); err == nil {
						doc.view(&request{find: "end"}, 24000)
					}
				}
			})
		}
	}
}

func FuzzPage(f *testing.F) {
	pages, _ := filepath.Glob("testdata/*.html")
	for _, path := range pages {
		page, _ := os.ReadFile(path)
		f.Add(string(page), "river")
	}
	f.Add("<table><td><b><ul><li><h1><pre>`\n</table></b>x<svg><template>", "x")
	f.Fuzz(func(t *testing.T, source, words string) {
		words = strings.ToValidUTF8(words, "")
		for _, r := range []*request{{}, {find: words}, {fragment: words}} {
			for _, kind := range []kind{htmlKind, textKind} {
				page := pageOf(t, source)
				page.kind, page.mediaType = kind, "text/markdown"
				if doc, err := convert(t.Context(), page, r); err == nil && !utf8.ValidString(doc.view(r, 1000)) {
					t.Errorf("invalid UTF-8 from %+v", r)
				}
			}
		}
	})
}
