package extract

import (
	"slices"

	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// cards counts a box's children if they are all alike, each a link with a picture, headline or blurb.
func (b *box) cards() (count int) {
	var model *box
	covered := 0
	for child := range b.children() {
		isCard := child.links > 0 && child.text > 5 && child.text < 1000 && (child.images > 0 || child.teasers > 0 || child.linked > 40 || child.prices > 0 && child.text > 15)
		if isCard && !child.isTag(atom.P) && (model == nil || child.node.DataAtom == model.node.DataAtom) {
			model = child
			count++
			covered += child.text
		}
	}
	if covered*10 < b.text*7 {
		return 0
	}
	return count
}

// isPassedOver reports whether a search for the page's subject should skip b. Shops give
// the names of their filters and sidebars to the box around the goods as well.
func isPassedOver(b, page *box) bool {
	isGoods := b.prices >= 6 && (b.images >= 6 || b.links >= 6 && b.text > 15*b.links) && !b.is(chromeHint|hiddenHint)
	return b.is(chromeHint|controlHint|hiddenHint|asideHint) && b.mains+b.titles == 0 && !isGoods &&
		(b.text*5 < page.text*2 || b.isTag(atom.Nav, atom.Footer, atom.Aside)) || b.isTag(atom.Header) && b.titles == 0
}

// pinProduct protects the title and price of a page that says it sells one thing, and reports whether it does.
// Many a catalogue says so too, but there the first price is in a grid of others.
func pinProduct(page *box, g genre) bool {
	if !g.isSold && (g.products != 1 || g.isArticle) {
		return false
	}
	var title, price *box
	page.walk(func(b *box) bool {
		switch {
		case price != nil, isPassedOver(b, page):
			return false
		case b.isTag(atom.H1) && b.text > 0:
			title = b
		case b.prices > 0 && b.text < proseSize && b.titles == 0 && (title != nil || page.titles == 0):
			price = b
		}
		return true
	})
	isEntry := func(b *box) bool {
		return b != nil && b.titles == 0 && b.links > 0 && b.images > 0 && b.prices > 0 && b.text < 1000
	}
	if price == nil || isEntry(price) || price.isInside(func(above *box) bool { return isEntry(above) && isEntry(above.next) }) {
		return !g.isCatalog && (price == nil || g.isSold)
	}
	if price.pin(); title != nil {
		title.pin()
	}
	return true
}

// listing is the grid of a shop's or blog's index, which is all links and would lose to any blurb under it.
type listing struct {
	grids []*box // it may come in rows or sections
	// isShop is set if priced goods are the first thing under the title, whatever the page says that it is.
	isShop bool
}

// findListing passes over teasers for further reading, which differ by coming after the prose.
func findListing(page *box) (found listing) {
	titles, prose, isFirst := 0, 0, true
	page.walk(func(b *box) bool {
		switch {
		case isPassedOver(b, page):
			return false
		case b.isTag(atom.H1):
			titles++
		case titles == 0 && page.titles > 0:
		case b.links >= 3 && b.titles == 0 && prose < max(3*articleSize, b.text/2):
			cards := b.cards()
			found.isShop = found.isShop || isFirst && titles > 0 && cards >= 6 && b.prices >= cards
			if (cards >= 6 || cards >= 3 && b.prices >= cards) && (found.isShop || prose < max(2*articleSize, b.text/2)) {
				found.grids, isFirst = append(found.grids, b), false
				return false
			}
		case dom.HeadingLevel(b.node) > 0, b.prices > 0 && b.text < proseSize:
			isFirst = false
		}
		prose += b.ownProse()
		return true
	})
	if found.grids == nil {
		return found
	}
	largest := slices.MaxFunc(found.grids, func(a, b *box) int { return a.text - b.text })
	found.grids = slices.DeleteFunc(found.grids, func(b *box) bool { return !isTwin(b, largest) })
	if all := sum(found.grids); all.text*8 < page.prose-all.prose && !found.isShop {
		return listing{}
	}
	return found
}

// pin protects the listing, and reports whether there is one.
func (l listing) pin() bool {
	for _, grid := range l.grids {
		grid.pin()
		for card := range grid.children() {
			if card.prices > 0 {
				card.walk(func(b *box) bool { b.hints &^= asideHint; return true }) // a filtering plug-in names all that it draws
				card.hints &^= asideHint
			}
			card.walk(func(b *box) bool {
				if b.isTag(atom.Img) && card.linked > 10 { // it only repeats the link in words
					b.drop()
				}
				return b.images > 0
			})
		}
	}
	return l.grids != nil
}
