// Package extract finds a page's main content.
//
// It measures each element once (box.go) and reads what its tag, role and class
// names hint at (hints.go), and what kind of page this is (genre.go). It pins a
// thread's posts (thread.go, byline.go, quotes.go), an index's entries or a product's price (listing.go).
// Then it drops the site's furniture and narrows to the box that holds the prose
// (furniture.go), and clears the clutter left inside (clutter.go).
//
// A hint never outweighs the measurements: no box is dropped for its name if it
// holds code or most of the prose. No rule is for a single site.
package extract

import (
	"net/url"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// thinText is the amount of text that is next to nothing.
const thinText = 120

// Content is what a page is about.
type Content struct {
	Nodes         []*html.Node
	IsWholePage   bool // no main content stood out
	LacksComments bool
	IsFromData    bool // most of it comes from the JSON that scripts would draw it from
	IsShell       bool // it has next to nothing, as if waiting for scripts to fill it
}

// Main returns the main content of a document, which it changes. It keeps the element that fragment names.
func Main(document *html.Node, address *url.URL, fragment string) Content {
	body := dom.Find(document, func(n *html.Node) bool { return n.DataAtom == atom.Body })
	if body == nil {
		return Content{}
	}
	m := measurer{classes: make(map[string]hints, 256), fragment: fragment}
	page := m.measure(body, nil, nil, false)
	all := page.amounts

	var lacksComments bool
	g := genreOf(document, address)
	if g.isThread = g.isThread || hasPosts(page) || g.isForum && !g.isArticle && isConversation(page); !g.isThread {
		var index listing
		if page.code == 0 {
			index = findListing(page)
		}
		g.isProduct = !index.isShop && pinProduct(page, g)
		g.isListing = !g.isProduct && (index.isShop || g.isCatalog || !g.isArticle) && index.pin()
		lacksComments = dropComments(page, g)
		g.isThread = !g.isProduct && !g.isListing && isConversation(page)
	}
	if g.isThread {
		lacksComments = trimThread(page, g) || lacksComments
	}
	dropFurniture(page)
	root := narrow(page, g)
	if root.isTag(atom.Tbody) {
		root = root.parent // rows are a table only inside one
	}
	dropClutter(root, g)

	if root.text < articleSize && root.code+root.tables == 0 {
		if data := embeddedText(document); data != nil && textSize(data) > max(4*root.text, articleSize) {
			root.detach()
			return Content{Nodes: []*html.Node{root.node, data}, IsFromData: true}
		}
	}
	isThin := root.text < thinText && root.code == 0
	isShell := isThin && awaitsScripts(body, all)
	if isThin && all.text > 4*root.text+thinText || root.text == 0 && all.text > 0 || m.target != nil && !m.target.isKeptIn(root) && m.target.text > 0 {
		return Content{Nodes: []*html.Node{body}, IsWholePage: true, IsShell: isShell}
	}
	var nodes []*html.Node
	for _, b := range []*box{introOf(root, page, g), root} {
		if b != nil {
			b.detach()
			nodes = append(nodes, b.node)
		}
	}
	if g.isThread {
		new(quoteCutter).read(root.node, false)
	}
	return Content{Nodes: nodes, IsShell: isShell, LacksComments: lacksComments}
}

// awaitsScripts looks on a thin page for an application's empty mount point, or its plea for JavaScript.
func awaitsScripts(body *html.Node, all amounts) bool {
	text := strings.ToLower(dom.Text(body, 2000))
	return all.text == 0 || strings.Contains(text, "javascript") || strings.Contains(text, "enable js") || strings.Contains(text, "loading") ||
		dom.Find(body, func(n *html.Node) bool {
			id := strings.TrimLeft(dom.Attr(n, "id"), "_")
			return (id == "root" || id == "app" || id == "next" || id == "nuxt" || n.Data == "app-root") && dom.Text(n, 4) == ""
		}) != nil
}
