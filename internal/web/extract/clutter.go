package extract

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// cleaner drops the clutter inside the content.
type cleaner struct {
	all     amounts
	isProse bool // an article, where lists of links are clutter and not the point
	genre

	proseSeen int
	said      map[string]*box
}

func dropClutter(root *box, g genre) {
	dropPreamble(root)
	g.isArticle = g.isArticle || root.is(bodyHint) || root.isTag(atom.Article)
	c := cleaner{all: root.amounts, isProse: root.prose*2 > root.text && root.linked*4 < root.text && !g.isListing, genre: g, said: map[string]*box{}}
	root.walk(c.visit)
}

// dropPreamble drops the notices and banners above the title, if they come to little.
func dropPreamble(root *box) {
	var preamble []*box
	var total amounts
	for above := root; above.titles > 0 && !above.isTag(atom.H1); {
		for child := range above.children() {
			if child.titles > 0 {
				above = child
				break
			}
			if !child.isTag(atom.P) && (child.text > 0 || child.links > 0) {
				preamble = append(preamble, child)
				total.add(child.amounts, 1)
			}
		}
	}
	if total.code+total.tables+total.pinned == 0 && total.prose < articleSize && total.worth()*5 < root.worth() && total.text*2 < root.text {
		for _, b := range preamble {
			b.drop()
		}
	}
}

func (c *cleaner) visit(b *box) bool {
	if b.isData() {
		c.proseSeen += b.prose
		return false
	}
	if c.canSpare(b) && !b.isInSentence() && (c.dropTrailer(b) || c.isClutter(b) || moveCaption(b)) {
		c.proseSeen += b.prose
		b.drop()
		return false
	}
	c.proseSeen += b.ownProse()
	return dom.HeadingLevel(b.node) == 0
}

func (c *cleaner) canSpare(b *box) bool {
	return b.code+b.pinned+b.titles == 0 && (b.text*3 < c.all.text || c.isProduct() && b.worth()*2 < c.all.worth())
}

func (c *cleaner) isClutter(b *box) bool {
	// Where there is code, a list of links is an index of the API, and a short line may be a file's name.
	isStory := c.isProse && c.all.code == 0
	isLast := (c.proseSeen+b.prose)*20 >= c.all.prose*19
	isOutside := c.proseSeen == 0 || isLast
	switch {
	case b.text == 0 && b.images == 0, dom.HeadingLevel(b.node) > 0:
		return false
	case b.isTag(atom.Button): // longer ones are the questions of an accordion, and a tab names its code
		return b.text < 20 && dom.Attr(b.node, "role") != "tab"
	case b.isTag(atom.Label):
		return b.text < 20 && c.all.code == 0
	case b.isTag(atom.Form):
		return b.fields > 0 && (c.isProse || b.prose == 0 && b.images == 0)
	case c.isThread && b.is(signatureHint),
		b.is(detailHint) && !b.is(panelHint) && (b.text < 30 && (b.links == 0 || c.all.code == 0) || isStory && c.isArticle && b.text < 400),
		isStory && isOutside && !c.isThread && b.is(authorHint|dateHint) && b.text < 600,
		isStory && isOutside && b.isTag(atom.Div, atom.Section) && b.links >= 2 && b.linked*10 > b.text*6,
		c.isProduct() && b.links >= 4 && b.linked*2 > b.text && b.prose == 0,
		(c.isProduct() || isStory && isLast && b.images > 0) && b.linked*4 > b.text && b.cards() >= 3:
		return true
	case b.text < 30 && b.ownText == b.text && b.isTag(atom.Div, atom.P):
		return (b.first == nil || !b.first.isTag(atom.Code)) && isStockPhrase(strings.ToLower(strings.Trim(dom.Text(b.node, 60), " .:?!…»›→-")))
	}
	return c.isRepeat(b)
}

// isRepeat notices a paragraph that a page has once for each screen size, or as teaser and in full.
// One that is repeated in the same kind of box is repeated on purpose.
func (c *cleaner) isRepeat(b *box) bool {
	if b.ownText < 100 || b.ownText != b.text || c.all.code > 0 || c.isThread {
		return false
	}
	text := dom.Text(b.node, 2000)
	first := c.said[text]
	if first == nil {
		c.said[text] = b
		return false
	}
	for first.parent != nil && b.parent != nil && first != b {
		if !isTwin(first, b) && dom.Attr(b.node, "class") != "" {
			return true
		}
		first, b = first.parent, b.parent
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
	if b.text > 50 || b.text == 0 || b.ownText != b.text || b.linked > 0 || c.proseSeen*2 < c.all.prose || c.isListing {
		return false
	}
	text := strings.ToLower(dom.Text(b.node, 80))
	startsWith := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.HasPrefix(text, phrase) })
	}
	isPitch := startsWith("about the author", "leave a reply", "leave a comment", "share this", "sign up for", "subscribe to our", "join our newsletter")
	if !isPitch && !startsWith("you may also", "you might also", "related", "recommended", "more from", "more stories", "read next", "up next", "keep reading",
		"recent posts", "recent articles", "latest posts", "latest news", "latest articles", "most read", "most popular", "popular posts", "trending",
		"similar", "customers also", "recently viewed", "frequently bought") {
		return false
	}
	heading := b
	for heading.parent.parent != nil && heading.parent.text == b.text {
		heading = heading.parent
	}
	var section []*box
	var total amounts
	level := dom.HeadingLevel(b.node)
	for next := heading.next; next != nil && len(section) < 30; next = next.next {
		if other := dom.HeadingLevel(next.node); other > 0 && (other <= level || level == 0) || next.isTag(atom.P) && next.prose > 0 && !isPitch {
			break
		}
		if !next.dropped {
			section = append(section, next)
			total.add(next.amounts, 1)
		}
	}
	if c.all.code > 0 || total.pinned > 0 || total.text*2 > c.all.text || isPitch && total.text > 1000 || !isPitch && total.linked*6 <= total.text {
		return false
	}
	for _, part := range section {
		part.drop()
	}
	return true
}

// moveCaption makes a short caption its picture's description, which it would mostly repeat, and reports whether it did.
func moveCaption(b *box) bool {
	if !b.is(captionHint) || b.images > 0 || b.text == 0 || b.text > 400 {
		return false
	}
	figure := b.parent
	if figure.images == 0 && figure.parent != nil {
		figure = figure.parent
	}
	if figure.images == 0 || figure.images > 2 || figure.text > b.text+100 {
		return false
	}
	figure.walk(func(inner *box) bool {
		if n := inner.node; n.DataAtom == atom.Img {
			n.Attr = slices.Insert(n.Attr, 0, html.Attribute{Key: "alt", Val: dom.Text(b.node, 1000)})
		}
		return true
	})
	return true
}
