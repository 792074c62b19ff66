// Package dom answers the small questions about HTML nodes that the extractor and the Markdown writer share.
package dom

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Attr returns an attribute's value, or "".
func Attr(n *html.Node, name string) string {
	value, _ := LookUp(n, name)
	return value
}

// LookUp returns an attribute's value and whether n has it.
func LookUp(n *html.Node, name string) (string, bool) {
	for i := range n.Attr {
		if n.Attr[i].Key == name {
			return n.Attr[i].Val, true
		}
	}
	return "", false
}

// IsBlock reports whether browsers start a new line for the element.
func IsBlock(tag atom.Atom) bool {
	switch tag {
	case atom.Address, atom.Article, atom.Aside, atom.Blockquote, atom.Body, atom.Caption, atom.Center, atom.Dd, atom.Details,
		atom.Dialog, atom.Div, atom.Dl, atom.Dt, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer, atom.Form,
		atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Header, atom.Hgroup, atom.Hr, atom.Legend, atom.Li, atom.Main,
		atom.Menu, atom.Nav, atom.Noscript, atom.Ol, atom.P, atom.Pre, atom.Section, atom.Summary, atom.Table, atom.Tbody,
		atom.Td, atom.Tfoot, atom.Th, atom.Thead, atom.Tr, atom.Ul, atom.Xmp:
		return true
	}
	return false
}

// IsUnreadable reports whether the element's content is no text for a reader.
func IsUnreadable(n *html.Node) bool {
	switch n.DataAtom {
	case atom.Head, atom.Title, atom.Script, atom.Style, atom.Svg, atom.Canvas, atom.Iframe, atom.Object, atom.Embed,
		atom.Audio, atom.Video, atom.Select, atom.Datalist, atom.Textarea, atom.Noembed, atom.Noframes, atom.Rp:
		return true
	case atom.Template:
		return Attr(n, "shadowrootmode") == "" // a declared shadow tree is shown
	}
	return false
}

// HeadingLevel returns 1 to 6 for a heading, and 0 for any other element.
func HeadingLevel(n *html.Node) int {
	switch n.DataAtom {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return int(n.Data[1] - '0')
	}
	return 0
}

// Text returns the start of the readable text under n, about limit bytes of it, with single spaces.
func Text(n *html.Node, limit int) string {
	var text []byte
	var walk func(*html.Node)
	walk = func(n *html.Node) {
		for i := 0; n.Type == html.TextNode && i < len(n.Data) && len(text) < limit; i++ {
			c := n.Data[i]
			if c == 0xC2 && strings.HasPrefix(n.Data[i:], "\u00a0") {
				c, i = ' ', i+1
			}
			if c > ' ' {
				text = append(text, c)
			} else if len(text) > 0 && text[len(text)-1] != ' ' {
				text = append(text, ' ')
			}
		}
		for child := n.FirstChild; child != nil && len(text) < limit; child = child.NextSibling {
			if !IsUnreadable(child) {
				walk(child)
			}
		}
	}
	walk(n)
	return strings.TrimSpace(strings.ToValidUTF8(string(text), ""))
}

// Words is Text with a space between n's children, which often only a style sheet keeps apart.
func Words(n *html.Node, limit int) (words string) {
	for child := n.FirstChild; child != nil && len(words) < limit; child = child.NextSibling {
		if !IsUnreadable(child) {
			words = strings.TrimSpace(words + " " + Text(child, limit))
		}
	}
	return words
}

// Find returns the first element under n for which is holds, or nil.
func Find(n *html.Node, is func(*html.Node) bool) *html.Node {
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		if child.Type != html.ElementNode {
			continue
		}
		if is(child) {
			return child
		}
		if found := Find(child, is); found != nil {
			return found
		}
	}
	return nil
}
