package markdown

import (
	"net/url"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

func TestConvert(t *testing.T) {
	page := &url.URL{Scheme: "https", Host: "example.com", Path: "/d/p"}
	for source, want := range map[string]string{
		"<p> a \n <b> b </b><b>c</b><i></i>&nbsp;d<br>e</p><p></p><p>f&shy;g":         "a **b** **c** d\ne\n\nfg",
		"<b>a</b><b>b</b> <em>c<p>d</p></em>":                                         "**ab** *c*\n\n*d*",
		"<p># a_b 2 * 3 *x* &lt;div&gt; a&lt;3 [1] [a](b) `c`":                        "\\# a_b 2 * 3 \\*x* \\<div> a<3 [1] [a\\](b) \\`c\\`",
		"<h2 id=a><a href=#a>Head <b>line</b></a> <a href=#a>#</a></h2><h3> </h3>x":   "## Head line\n\nx",
		"<ol start=9><li>a<ul><li><p>b</p><li>c</ul><li><p>d</p><p>e</ol>f":           "9. a\n   - b\n   - c\n10. d\n\n    e\n\nf",
		"<p>a</p><ul><li><input type=checkbox checked disabled>b<li></ul>":            "a\n\n- [x] b",
		"<blockquote><p>a<blockquote>b</blockquote><pre>c\n\nd</pre></blockquote>":    "> a\n>\n> > b\n>\n> ```\n> c\n> \n> d\n> ```",
		"<ul><li><p>a</p><ol><li>b</ol><pre>c</pre></ul>":                             "- a\n  1. b\n\n  ```\n  c\n  ```",
		"<a href='../a(b?gclid=1'>x [y]</a><a href=#z>z</a> <a href=javascript:f()>w": "[x \\[y\\]](https://example.com/a%28b) [z](#z) w",
		"<a href=/c><img src=i.png alt=i><h3>T</h3><p>more</p></a>":                   "### [T](https://example.com/c)\n\nmore",
		"<img src='data:image/png;base64,AA' alt=a><img data-src=/b.png alt=b>":       "![b](https://example.com/b.png)",
		"<code>a`b</code> <code><a href=/t>T</a></code> 10<sup>6</sup> 1<sup>st":      "`` a`b `` [`T`](https://example.com/t) 10^6 1st",
		"<math><mi>x</mi><annotation encoding='application/x-tex'>x^2</annotation>":   "$x^2$",
		"<span>Price</span><span>Free</span> <span>un</span><span>broken</span>":      "Price Free unbroken",

		"<pre><code class='hljs language-go'>\nif x {\n\t<span>y</span>\n}\n</code></pre>":                                    "```go\nif x {\n\ty\n}\n```",
		"<div class=highlight-python><div><pre><span class=linenos>1</span>if x:\n<span class=linenos>2</span>  1":            "```python\nif x:\n  1\n```",
		"<pre data-lang=sh><span class=line>a</span><span class=line></span><span class=line>  b</span><button>Copy":          "```sh\na\n\n  b\n```",
		"<pre><span class=line><span class=ln>1</span>a\n</span><span class=line><span class=ln>2</span>b\n</span>":           "```\na\nb\n```",
		"<pre><span class=token-line>a<br></span><span class=token-line>b<br></span></pre>":                                   "```\na\nb\n```",
		"<pre><code class=language-js>import a;</code><code class=language-js>require(a);</code></pre>":                       "```js\nimport a;\n```\n\n```js\nrequire(a);\n```",
		"<p><a href=//a.example/p>New</a><p><a href=//a.example/p>Boot</a> <a href=https://b.example/>https://b.example/</a>": "[New](https://a.example/p)\n\nBoot https://b.example/",
		"<img alt=Boot src=//a.example/1><img alt=Boot src=//a.example/2><p><span>Grip</span><span><span>5</span></span>":     "![Boot](https://a.example/1)\n\nGrip 5",
		"<h1>Vec<button>Copy path</button></h1><h2>&nbsp;</h2><h2><button>Why?</button></h2>":                                 "# Vec\n\n## Why?",
		"<pre class='line-numbers lang-md'>```\n1\n```</pre>":                                                                 "````md\n```\n1\n```\n````",
		"<table><tr><td><pre>1\n2</pre></td><td><pre class=language-c>a;\n  b;</pre></table>":                                 "```c\na;\n  b;\n```",
		"<table><tr><td class=blob-num data-n=1><td>a<tr><td class=blob-num><td>\n<tr><td class=blob-num><td>  b</table>":     "```\na\n\n  b\n```",
		"<table><caption>C</caption><tr><th>a<th>b|c<th>d<tr><td rowspan=2>1<td colspan=2><p>2<p>3<tr><td><code>|<td>5":       "C\n\n| a | b\\|c | d |\n| --- | --- | --- |\n| 1 | 2<br>3 | |\n| | `\\|` | 5 |",
		"<table><tr><td><h1>Page</h1><table><tr><td>a<td>b<tr><td>c<td>d</table><td>side</table>":                             "# Page\n\n| a | b |\n| --- | --- |\n| c | d |\n\nside",
	} {
		root, err := html.Parse(strings.NewReader(source))
		if err != nil {
			t.Fatal(err)
		}
		if got := Convert([]*html.Node{root}, page, page).Text; got != want {
			t.Errorf("%s\n got %q\nwant %q", source, got, want)
		}
	}
}
