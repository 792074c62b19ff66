package markdown

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

func (w *writer) node(n *html.Node) {
	switch {
	case len(w.out) > MaxSize:
	case n.Type == html.TextNode:
		w.text(n.Data)
	case n.Type == html.DocumentNode:
		w.children(n)
	case n.Type == html.ElementNode:
		w.noteAnchor(n)
		w.element(n)
	}
}

func (w *writer) children(n *html.Node) {
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		w.node(child)
	}
}

func (w *writer) noteAnchor(n *html.Node) {
	for _, attr := range n.Attr {
		if attr.Key == "id" || attr.Key == "name" && n.DataAtom == atom.A {
			w.anchors = append(w.anchors, Anchor{ID: attr.Val})
		}
	}
}

func (w *writer) element(n *html.Node) {
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		w.heading(n)
	case atom.Ul, atom.Ol, atom.Menu:
		w.list(n)
	case atom.Li:
		w.item(n, "- ")
	case atom.Blockquote:
		w.lineBreak(2)
		w.framed(n, frame{first: "> ", rest: "> "})
		w.lineBreak(2)
	case atom.Dt, atom.Summary:
		w.term(n)
	case atom.Pre, atom.Xmp:
		w.codeBlock(n)
	case atom.Code, atom.Kbd, atom.Samp, atom.Tt:
		w.code(n)
	case atom.Table:
		w.table(n)
	case atom.A:
		w.link(n)
	case atom.Img:
		w.image(n)
	case atom.B, atom.Strong:
		w.emphasis(n, "**")
	case atom.I, atom.Em:
		w.emphasis(n, "*")
	case atom.Del, atom.S, atom.Strike:
		w.spanned(n, "~~", "~~")
	case atom.Sup:
		w.superscript(n)
	case atom.Br:
		w.breaks = min(w.breaks+1, 2)
	case atom.Math:
		w.math(n)
	case atom.Input:
		w.checkbox(n)
	case atom.Button, atom.Label, atom.Time:
		if n.DataAtom == atom.Button && w.oneLine && !w.inCell && !w.fresh {
			return // a control after a heading's words
		}
		w.space = w.space || followsElement(n)
		w.children(n)
	default:
		w.other(n)
	}
}

func (w *writer) other(n *html.Node) {
	switch {
	case n.DataAtom == atom.Script && strings.HasPrefix(dom.Attr(n, "type"), "math/tex") && n.FirstChild != nil:
		w.tex(n.FirstChild.Data)
	case dom.IsUnreadable(n):
	case dom.IsBlock(n.DataAtom):
		w.blockEdge()
		w.children(n)
		w.blockEdge()
	case strings.Contains(dom.Attr(n, "class"), "katex-html"): // a drawing of the formula beside it
	default:
		w.space = w.space || w.startsLabel(n)
		w.children(n)
	}
}

// blockEdge owes a blank line, unless that would only loosen a list.
func (w *writer) blockEdge() {
	if last := len(w.frames) - 1; last < 0 || w.frames[last].begun {
		w.lineBreak(2)
	}
}

func followsElement(n *html.Node) bool {
	return n.PrevSibling != nil && n.PrevSibling.Type == html.ElementNode
}

// startsLabel reports whether n is one of those neighbouring spans that only
// a style sheet keeps apart, as in <span>Price</span><span>Free</span>.
func (w *writer) startsLabel(n *html.Node) bool {
	if !followsElement(n) || n.DataAtom == atom.Sub || len(w.out) == 0 {
		return false
	}
	last, next := w.out[len(w.out)-1], dom.Text(n, 1)
	if next == "" {
		return false
	}
	isWord := last >= 'a' && last <= 'z'
	return (isWord || last >= '0' && last <= '9') && (next[0] >= 'A' && next[0] <= 'Z' || next == "$") || isWord && next[0] >= '0' && next[0] <= '9'
}

func (w *writer) framed(n *html.Node, f frame) {
	if w.oneLine || len(w.frames) >= maxNesting {
		w.children(n)
		return
	}
	w.frames = append(w.frames, f)
	w.children(n)
	w.frames = w.frames[:len(w.frames)-1]
}

func (w *writer) spanned(n *html.Node, opening, closing string) {
	if slices.ContainsFunc(w.spans, func(s span) bool { return s.closing == closing }) {
		w.children(n)
		return
	}
	w.spans = append(w.spans, span{opening: opening, closing: closing})
	w.children(n)
	last := len(w.spans) - 1
	w.closeSpan(&w.spans[last])
	w.spans = w.spans[:last]
}

func (w *writer) emphasis(n *html.Node, mark string) {
	// Headings and terms stand out already, and signatures are full of italics.
	if w.oneLine && !w.inCell || w.inTerm {
		w.children(n)
	} else {
		w.spanned(n, mark, mark)
	}
}

func (w *writer) heading(n *html.Node) {
	w.lineBreak(2)
	if !w.oneLine && dom.Text(n, 4) != "" {
		for inner := range n.Descendants() { // a permalink after the words names the whole heading
			w.noteAnchor(inner)
		}
		w.bareLine()
		w.out = append(append(w.out, "######"[:dom.HeadingLevel(n)]...), ' ')
		w.oneLine = true
		w.children(n)
		w.oneLine = false
	} else {
		w.children(n)
	}
	w.lineBreak(2)
}

// term writes what names the blocks after it, in bold unless it is a heading already.
func (w *writer) term(n *html.Node) {
	w.lineBreak(2)
	if dom.Find(n, func(n *html.Node) bool { return dom.HeadingLevel(n) > 0 }) != nil {
		w.children(n)
	} else {
		wasInTerm := w.inTerm
		w.inTerm = true
		w.spanned(n, "**", "**")
		w.inTerm = wasInTerm
	}
	w.lineBreak(2)
}

// bareLine starts a line without opening any span, for block markup to follow.
func (w *writer) bareLine() {
	w.newLine()
	w.breaks, w.space = 0, false
	w.placeAnchors()
}

func (w *writer) list(n *html.Node) {
	if n.Parent != nil && n.Parent.DataAtom == atom.Li {
		w.breaks = 1
	} else {
		w.blockEdge()
		w.lineBreak(1)
	}
	number, err := strconv.Atoi(dom.Attr(n, "start"))
	if err != nil {
		number = 1
	}
	start := len(w.out)
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		switch child.DataAtom {
		case atom.Li:
			marker := "- "
			if n.DataAtom == atom.Ol {
				if value, err := strconv.Atoi(dom.Attr(child, "value")); err == nil {
					number = value
				}
				marker = strconv.Itoa(number) + ". "
				number++
			}
			if len(w.out) > start {
				w.breaks = 1
			}
			w.noteAnchor(child)
			w.item(child, marker)
		case atom.Ul, atom.Ol: // a sublist written beside its item
			w.framed(child, frame{first: "  ", rest: "  "})
		default:
			w.node(child)
		}
	}
	w.blockEdge()
}

func (w *writer) item(n *html.Node, marker string) {
	w.lineBreak(1)
	w.framed(n, frame{first: marker, rest: strings.Repeat(" ", len(marker))})
	w.lineBreak(1)
}

func (w *writer) checkbox(n *html.Node) {
	if _, disabled := dom.LookUp(n, "disabled"); !disabled || dom.Attr(n, "type") != "checkbox" {
		return // only a task list's boxes say anything
	}
	if _, checked := dom.LookUp(n, "checked"); checked {
		w.markup("[x]")
	} else {
		w.markup("[ ]")
	}
	w.space = true
}

// superscript keeps 10<sup>6</sup> from reading as 106.
func (w *writer) superscript(n *html.Node) {
	text := dom.Text(n, 8)
	if only := n.FirstChild; only != nil && only == n.LastChild && only.Type == html.TextNode &&
		text != "" && !slices.Contains([]string{"st", "nd", "rd", "th", "®", "™", "©", "*", "†"}, text) {
		w.markup("^")
	}
	w.children(n)
}

func (w *writer) math(n *html.Node) {
	source := dom.Find(n, func(n *html.Node) bool { return dom.Attr(n, "encoding") == "application/x-tex" })
	if source != nil {
		w.tex(dom.Text(source, MaxSize))
	} else if text := dom.Attr(n, "alttext"); text != "" {
		w.tex(text)
	} else {
		w.children(n)
	}
}

func (w *writer) tex(source string) {
	w.markup("$" + strings.Join(strings.Fields(source), " ") + "$")
}
