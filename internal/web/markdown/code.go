package markdown

import (
	"bytes"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// code writes inline code, or a block where a page has used <code> without <pre>.
func (w *writer) code(n *html.Node) {
	if dom.Find(n, func(n *html.Node) bool { return n.DataAtom == atom.Pre }) != nil {
		w.children(n)
		return
	}
	source := w.source(n)
	if n.DataAtom == atom.Code && strings.Contains(strings.TrimSpace(source), "\n") && standsAlone(n) {
		w.fence(source, language(n))
		return
	}
	if link := n.FirstChild; link != nil && link == n.LastChild && link.DataAtom == atom.A && !w.inLink {
		if target := w.links.resolve(dom.Attr(link, "href")); target != "" && strings.TrimSpace(source) != "" {
			w.markup("[" + codeSpan(source) + "](" + target + ")")
			return
		}
	}
	w.inlineCode(source)
}

func standsAlone(n *html.Node) bool {
	for _, sibling := range []*html.Node{n.PrevSibling, n.NextSibling} {
		if sibling != nil && sibling.Type == html.TextNode && strings.TrimSpace(sibling.Data) != "" {
			return false
		}
	}
	return true
}

func (w *writer) inlineCode(source string) {
	if strings.TrimSpace(source) != "" {
		w.space = w.space || source[0] == ' ' || bytes.HasSuffix(w.out, []byte("`"))
		w.markup(codeSpan(source))
	}
	w.space = w.space || strings.HasSuffix(source, " ")
}

func codeSpan(source string) string {
	source = strings.Join(strings.Fields(source), " ")
	ticks := backticks(source, 1)
	if len(ticks) > 1 {
		source = " " + source + " "
	}
	return ticks + source + ticks
}

// backticks returns a run of at least size backticks that source does not hold.
func backticks(source string, size int) string {
	run := 0
	for i := range len(source) {
		if run++; source[i] != '`' {
			run = 0
		}
		size = max(size, run+1)
	}
	return strings.Repeat("`", size)
}

func (w *writer) codeBlock(n *html.Node) {
	var samples []*html.Node
	isBare := true // it has no text outside its <code> elements
	for child := range n.ChildNodes() {
		if child.DataAtom == atom.Code && languageOf(child) != "" {
			samples = append(samples, child)
		} else if child.DataAtom != atom.Button && dom.Text(child, 4) != "" {
			isBare = false
		}
	}
	if !isBare || len(samples) != 2 { // two are one sample in two dialects, which would mislead as one program
		samples = []*html.Node{n}
	}
	for _, sample := range samples {
		if !isGutter(sample) {
			w.fence(w.source(sample), language(sample))
		}
	}
}

func (w *writer) fence(source, language string) {
	source = strings.TrimRight(source, " \t\n")
	if source == "" {
		return
	}
	indented := len(source) - len(strings.TrimLeft(source, " \t\n"))
	source = source[strings.LastIndexByte(source[:indented], '\n')+1:]
	if w.oneLine {
		for line := range strings.Lines(source) {
			w.lineBreak(1)
			w.inlineCode(line)
		}
		w.lineBreak(1)
		return
	}
	ticks := backticks(source, 3)
	w.lineBreak(2)
	w.line(ticks + language)
	for line := range strings.SplitSeq(source, "\n") {
		w.line(line)
	}
	w.line(ticks)
	w.lineBreak(2)
}

func (w *writer) line(text string) {
	if len(w.out) <= MaxSize {
		w.bareLine()
		w.out, w.fresh = append(w.out, text...), false
	}
}

// source returns code as its author typed it, without what highlighters add.
func (w *writer) source(n *html.Node) string {
	var text []byte
	endLine := func() {
		if len(text) > 0 && text[len(text)-1] != '\n' {
			text = append(text, '\n')
		}
	}
	var walk func(*html.Node)
	walk = func(parent *html.Node) {
		for n := parent.FirstChild; n != nil; n = n.NextSibling {
			switch {
			case n.Type == html.TextNode:
				text = append(text, n.Data...)
			case n.DataAtom == atom.Br:
				text = append(text, '\n')
			case n.Type != html.ElementNode, n.DataAtom == atom.Button, dom.IsUnreadable(n), isGutter(n):
			case isCodeLine(n):
				endLine()
				start := len(text)
				w.noteAnchor(n)
				walk(n)
				if next := n.NextSibling; next == nil || next.Type != html.TextNode || !strings.HasPrefix(next.Data, "\n") {
					if endLine(); len(text) == start && n.DataAtom == atom.Span {
						text = append(text, '\n')
					}
				}
			default:
				w.noteAnchor(n)
				walk(n)
			}
		}
	}
	walk(n)
	return strings.ReplaceAll(string(text), "\u00a0", " ")
}

// isCodeLine recognises an element that a style sheet shows as one line.
func isCodeLine(n *html.Node) bool {
	if dom.IsBlock(n.DataAtom) {
		return n.DataAtom != atom.Td
	}
	if n.DataAtom == atom.Code && n.PrevSibling != nil && n.PrevSibling.DataAtom == atom.Code { // one sample in several dialects
		return n.Parent.DataAtom == atom.Pre && language(n) != ""
	}
	for class := range strings.FieldsSeq(dom.Attr(n, "class")) {
		if class == "line" || class == "code-line" || class == "token-line" {
			return true
		}
	}
	return false
}

// isGutter recognises line numbers: nothing but digits, in a box that is named for them.
func isGutter(n *html.Node) bool {
	class := strings.ToLower(dom.Attr(n, "class"))
	named := class == "ln" || class == "lnt" || class == "gl" || strings.Contains(class, "gutter") || strings.Contains(class, "blob-num") ||
		strings.Contains(class, "line") && (strings.Contains(class, "num") || strings.Contains(class, "lineno"))
	if !named && n.DataAtom == atom.Td {
		return n.NextSibling != nil && dom.Find(n, func(n *html.Node) bool { return n.DataAtom == atom.Pre }) != nil &&
			strings.HasPrefix(dom.Text(n, 4)+" 2", "1 2")
	}
	return named && strings.Trim(dom.Text(n, 200), "0123456789 .:") == ""
}

// language finds the name that a highlighter left on a block, inside it or around it.
func language(block *html.Node) string {
	if inner := dom.Find(block, func(n *html.Node) bool { return n.DataAtom == atom.Code }); inner != nil {
		if name := languageOf(inner); name != "" {
			return name
		}
	}
	for n, levels := block, 0; n != nil && levels < 8; n, levels = n.Parent, levels+1 {
		if name := languageOf(n); name != "" {
			return name
		}
		if n.DataAtom == atom.Main || n.DataAtom == atom.Article || n.DataAtom == atom.Section || n.Parent != nil && n.Parent.DataAtom == atom.Body {
			break
		}
	}
	return ""
}

func languageOf(n *html.Node) string {
	for _, attr := range n.Attr {
		switch attr.Key {
		case "data-language", "data-lang", "data-code-language", "language", "syntax":
			return languageName(attr.Val)
		case "lang":
			if n.DataAtom == atom.Pre && attr.Val != "en" {
				return languageName(attr.Val)
			}
		}
	}
	classes := strings.Fields(dom.Attr(n, "class"))
	for _, prefix := range []string{"language-", "lang-", "highlight-source-", "mw-highlight-lang-", "highlight-", "brush:", "src-"} {
		for _, class := range classes {
			if name, found := strings.CutPrefix(class, prefix); found && name != "" {
				return languageName(name)
			}
		}
	}
	// Others put the bare name beside a class of their own.
	isMarker := func(class string) bool {
		return slices.Contains([]string{"brush:", "sourceCode", "hljs", "highlight", "code", "chroma"}, class)
	}
	if slices.ContainsFunc(classes, isMarker) {
		for _, class := range classes {
			if name := languageName(class); isCommonLanguage(name) {
				return name
			}
		}
	}
	return ""
}

func languageName(name string) string {
	name = strings.ToLower(strings.Trim(name, " ;"))
	if len(name) > 24 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789+#._-") != "" ||
		slices.Contains([]string{"none", "default", "auto", "undefined", "plaintext", "nohighlight", "wrap", "wrapper", "container"}, name) {
		return ""
	}
	return name
}

func isCommonLanguage(name string) bool {
	const names = " bash c clojure console cpp csharp css dart diff dockerfile elixir erlang go graphql haskell html http ini java javascript js json jsx" +
		" julia kotlin lua makefile markdown matlab nginx ocaml perl php powershell py python r ruby rust scala scss sh shell sql swift toml ts tsx typescript xml yaml yml zig "
	return strings.Contains(names, " "+name+" ")
}
