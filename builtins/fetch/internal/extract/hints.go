package extract

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// hints are what an element's tag, role and names say about it.
type hints uint16

const (
	hiddenHint  hints = 1 << iota // not shown, at least at first
	chromeHint                    // part of the site, not of the page
	suspectHint                   // often clutter, but sometimes the content
	commentHint
	mainHint
	bodyHint  // an article's own text
	panelHint // hidden until its tab or toggle is used
)

func (m *measurer) hintsOf(n *html.Node) (h hints) {
	switch n.DataAtom {
	case atom.Nav, atom.Footer, atom.Dialog:
		h = chromeHint
	case atom.Aside, atom.Header, atom.Button, atom.Form:
		h = suspectHint
	case atom.Main:
		h = mainHint
	}
	for _, attr := range n.Attr {
		switch attr.Key {
		case "class", "id":
			named, seen := m.classes[attr.Val]
			if !seen {
				named = hintsOfNames(attr.Val)
				m.classes[attr.Val] = named
			}
			h |= named
		case "role":
			switch attr.Val {
			case "navigation", "banner", "contentinfo", "complementary", "search", "dialog", "alertdialog", "menu", "menubar", "toolbar", "tooltip":
				h |= chromeHint
			case "main":
				h |= mainHint
			case "tabpanel", "region":
				h |= panelHint
			}
		case "itemprop":
			if attr.Val == "articleBody" {
				h |= bodyHint
			}
		case "hidden":
			h |= hiddenHint
		case "style":
			if style := strings.ReplaceAll(attr.Val, " ", ""); strings.Contains(style, "display:none") || strings.Contains(style, "visibility:hidden") {
				h |= hiddenHint
			}
		}
	}
	return h
}

func hintsOfNames(names string) (h hints) {
	for name := range strings.FieldsSeq(names) {
		for word := range strings.FieldsFuncSeq(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' }) {
			switch word {
			case "nav", "navbar", "navigation", "menu", "footer", "sidebar", "breadcrumb", "breadcrumbs", "cookie", "share", "social", "related", "newsletter", "modal", "popup", "pagination":
				h |= chromeHint
			}
		}
	}
	return h
}
