// Package extract finds a page's main content.
package extract

import (
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/builtins/fetch/internal/dom"
)

// Content is what a page is about.
type Content struct {
	Nodes       []*html.Node
	IsWholePage bool // no main content stood out
	IsShell     bool // it has next to nothing until scripts fill it
}

// Main returns the main content of a document, which it changes.
func Main(document *html.Node, fragment string) Content {
	body := dom.Find(document, func(n *html.Node) bool { return n.DataAtom == atom.Body })
	if body == nil {
		return Content{}
	}
	m := measurer{classes: map[string]hints{}, fragment: fragment}
	page := m.measure(body, nil, nil, false)
	all := page.amounts
	page.walk(func(b *box) bool {
		if b.is(chromeHint|hiddenHint) && b.code == 0 && b.mains == 0 && b.prose*2 <= all.prose {
			b.drop()
		}
		return true
	})
	root := page
	page.walk(func(b *box) bool {
		if b.prose*10 >= page.prose*9 && b.prose > 0 {
			root = b
		}
		return b == root
	})
	if root.text < 100 {
		return Content{Nodes: []*html.Node{body}, IsWholePage: all.text > root.text, IsShell: all.text < 50}
	}
	root.detach()
	return Content{Nodes: []*html.Node{root.node}}
}
