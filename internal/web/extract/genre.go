package extract

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// genre is what a page says that it is, through schema.org, Open Graph, its generator or its address.
type genre struct {
	isThread          bool // its replies are its content
	isForum           bool // its site may be one, which counts only if the page reads as a thread
	isQuestion        bool // a thread of answers, each with remarks of its own
	products          int
	isArticle, isSold bool
	isCatalog         bool

	isListing, isProduct bool // borne out by its structure
}

func genreOf(document *html.Node, address *url.URL) (g genre) {
	g.readAddress(address.String())
	dom.Find(document, func(n *html.Node) bool {
		switch n.DataAtom {
		case atom.Script:
			if n.FirstChild != nil && dom.Attr(n, "type") == "application/ld+json" {
				for _, rest := range strings.Split(n.FirstChild.Data, `"@type"`)[1:] {
					name, _, _ := strings.Cut(strings.TrimLeft(rest, ": [\"\t\r\n"), `"`)
					g.readType(name)
				}
			}
		case atom.Meta:
			switch content := dom.Attr(n, "content"); cmp.Or(dom.Attr(n, "property"), dom.Attr(n, "name")) {
			case "generator":
				g.isThread = g.isThread || hasAny(strings.ToLower(content), "vbulletin", "discourse", "phpbb", "mybb", "flarum", "nodebb")
			case "og:url":
				g.readAddress(content)
			case "og:type":
				g.isSold = g.isSold || strings.HasSuffix(content, "product")
			}
		case atom.Title:
			title := strings.ToLower(dom.Text(n, 300))
			g.isForum = g.isForum || hasAny(title[max(strings.LastIndexAny(title, "|-–—•·"), 0):], "forum", "community", "board", "discussion")
		case atom.Link:
			if dom.Attr(n, "rel") == "canonical" {
				g.readAddress(dom.Attr(n, "href"))
			}
		default:
			if name := dom.Attr(n, "itemtype"); name != "" {
				g.readType(name[strings.LastIndexByte(name, '/')+1:])
			}
		}
		return false
	})
	return g
}

func (g *genre) readType(name string) {
	switch name {
	case "DiscussionForumPosting":
		g.isThread = true
	case "QAPage":
		g.isThread, g.isQuestion = true, true
	case "NewsArticle", "BlogPosting", "Article", "TechArticle", "Recipe":
		g.isArticle = true
	case "ProductGroup":
		g.isSold = true
	case "Product":
		g.products++
	case "ItemList", "CollectionPage", "OfferCatalog", "SearchResultsPage":
		g.isCatalog = true
	}
}

func (g *genre) readAddress(address string) {
	isNumbered := strings.ContainsAny(address[strings.LastIndexByte(strings.TrimSuffix(address, "/"), '/')+1:], "0123456789")
	g.isThread = g.isThread || isNumbered && hasAny(address, "/issues/", "/pull/", "/topic/", "/t/") ||
		hasAny(address, "//forum", "/forum/", "/forums/", "/thread/", "/threads/", "showthread", "showtopic", "viewtopic", "?topic=", "/discussion/", "/discussions/", "//discuss.", "//community.",
			"/questions/", "/comments/", "/td-p/", "/m-p/")
	g.isForum = g.isForum || hasAny(address, "forum", "community", "communities", "board", "discuss", "/topic", "/thread", "/talk/")
}

func hasAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
