package extract

import "golang.org/x/net/html/atom"

// cards counts a box's children if they are all alike, each a link with a picture, headline or blurb.
func (b *box) cards() (count int) {
	var model *box
	covered := 0
	for child := range b.children() {
		isCard := child.links > 0 && child.text > 5 && child.text < 1000 && (child.images > 0 || child.teasers > 0 || child.linked > 40)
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

// pinListing protects the grid of a shop's or blog's index, which is all links and would lose
// to any blurb under it. Teasers for further reading differ by coming after the prose.
func pinListing(page *box) (found bool) {
	var grid *box
	titles, prose := 0, 0
	page.walk(func(b *box) bool {
		isFurniture := b.is(chromeHint|controlHint|hiddenHint|asideHint) || b.isTag(atom.Header)
		switch {
		case isFurniture && b.mains == 0 && (b.text*5 < page.text*2 || b.isTag(atom.Nav, atom.Footer, atom.Header, atom.Aside)):
			titles += b.titles
			return false
		case b.isTag(atom.H1):
			titles++
		case b.links >= 6 && b.titles == 0 && (titles > 0 || page.titles == 0) && prose < max(2*articleSize, b.text/2) && b.cards() >= 6:
			if grid == nil || b.text > grid.text {
				grid = b
			}
			return false
		}
		prose += b.ownProse()
		return true
	})
	if grid == nil || grid.text*8 < page.prose-grid.prose {
		return false
	}
	grid.pin()
	return true
}
