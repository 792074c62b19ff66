package extract

import (
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// cleaner drops the clutter inside the content.
type cleaner struct {
	all     amounts
	isProse bool // an article, where lists of links are clutter and not the point
	genre

	proseSeen int
	preamble  int // how much more may be dropped as notices and menus above the title
}

func dropClutter(root *box, g genre) {
	g.isArticle = root.is(bodyHint) || root.isTag(atom.Article)
	c := cleaner{all: root.amounts, isProse: root.prose*2 > root.text && root.linked*4 < root.text && !g.isListing, genre: g, preamble: min(root.titles, 1) * min(articleSize, root.text/5)}
	root.walk(c.visit)
}

func (c *cleaner) visit(b *box) bool {
	if b.isData() {
		c.proseSeen += b.prose
		return false
	}
	if b.isTag(atom.H1) || b.isPinned || b.ownProse() > 0 {
		c.preamble = 0
	}
	isPreamble := b.text < c.preamble && b.text+b.links > 0 && b.prose+b.prices+b.tables == 0 && !b.isTag(atom.P)
	if c.canSpare(b) && !b.isInSentence() && (isPreamble || c.dropTrailer(b) || c.isClutter(b)) {
		c.proseSeen, c.preamble = c.proseSeen+b.prose, c.preamble-b.text
		b.drop()
		return false
	}
	c.proseSeen += b.ownProse()
	return dom.HeadingLevel(b.node) == 0
}

func (c *cleaner) canSpare(b *box) bool {
	return b.code+b.pinned+b.titles == 0 && (b.text*3 < c.all.text || c.isProduct && b.worth()*2 < c.all.worth())
}

func (c *cleaner) isClutter(b *box) bool {
	// Where there is code, a list of links is an index of the API, and a short line may be a file's name.
	isStory := c.isProse && c.all.code == 0
	switch {
	case b.text == 0 && b.images == 0, dom.HeadingLevel(b.node) > 0:
		return false
	case b.isTag(atom.Button): // longer ones are the questions of an accordion, and a tab names its code
		return b.text < 20 && dom.Attr(b.node, "role") != "tab"
	case b.isTag(atom.Form):
		return b.fields > 0 && (c.isProse || b.prose == 0 && b.images == 0)
	case b.is(detailHint) && !b.is(panelHint) && b.prices == 0 && (b.text < 30 && (b.links == 0 || c.all.code == 0) || isStory && c.isArticle && b.text < 400),
		c.isProduct && b.links >= 4 && b.linked*2 > b.text && b.prose == 0,
		c.isProduct && b.images >= 3 && (b.prices >= 3 || b.linked*4 > b.text) && b.cards() >= 3:
		return true
	case b.text < 30 && b.ownText == b.text && b.isTag(atom.Div, atom.P):
		return (b.first == nil || !b.first.isTag(atom.Code)) && isStockPhrase(strings.ToLower(strings.Trim(dom.Text(b.node, 60), " .:?!…»›→-")))
	}
	return false
}

func isStockPhrase(text string) bool {
	switch text {
	case "advertisement", "sponsored", "share", "tweet", "print", "copy", "copied", "loading", "read more", "see more", "view all", "shop now", "learn more", "continue reading", "show more",
		"load more", "back to top", "skip to content", "skip to main content", "edit this page", "edit this page on github", "was this page helpful",
		"was this helpful", "on this page", "add to cart", "add to wishlist", "quick view", "click to expand", "click to shrink", "reply", "quote", "like this":
		return true
	}
	return false
}

// dropTrailer drops what follows a heading such as "You may also like", and reports whether b is that heading.
func (c *cleaner) dropTrailer(b *box) bool {
	if b.text > 50 || b.text == 0 || b.ownText != b.text || b.linked > 0 || c.proseSeen*2 < c.all.prose && !c.isProduct || c.isListing {
		return false
	}
	text := strings.ToLower(dom.Text(b.node, 80))
	startsWith := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.HasPrefix(text, phrase) })
	}
	isPitch := startsWith("about the author", "leave a reply", "leave a comment", "share this", "sign up for", "subscribe to our", "join our newsletter")
	if !isPitch && !startsWith("you may also", "you might also", "related", "recommended", "more from", "more stories", "read next", "up next", "keep reading",
		"recent posts", "recent articles", "latest posts", "latest news", "latest articles", "most read", "most popular", "popular posts", "trending",
		"similar", "customers also", "recently viewed", "frequently bought", "complete the look", "pairs well") {
		return false
	}
	heading := b
	for heading.parent.parent != nil && heading.parent.text == b.text {
		heading = heading.parent
	}
	var section []*box
	level := dom.HeadingLevel(b.node)
	for next := heading.next; next != nil && len(section) < 30; next = next.next {
		if other := dom.HeadingLevel(next.node); other > 0 && (other <= level || level == 0) || next.isTag(atom.P) && next.prose > 0 && !isPitch {
			break
		}
		if !next.dropped {
			section = append(section, next)
		}
	}
	if total := sum(section); c.all.code > 0 || total.pinned > 0 || total.text*2 > c.all.text || isPitch && total.text > 1000 || !isPitch && total.linked*6 <= total.text {
		return false
	}
	for _, part := range section {
		part.drop()
	}
	return true
}
