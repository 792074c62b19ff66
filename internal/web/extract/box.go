package extract

import (
	"iter"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// proseSize is the amount of unlinked text from which a block reads as sentences.
const proseSize = 60

// box is an element, and what it holds.
type box struct {
	node                *html.Node
	parent, first, next *box
	hints               hints
	dropped, isPinned   bool

	ownText, ownLinked int // what is not inside a block further down
	amounts
}

// amounts are in bytes other than spaces, or in elements.
type amounts struct {
	text, linked, prose   int
	teasers               int // linked text in headings
	links, images, fields int
	code                  int // blocks of it
	tables                int // their header cells
	prices                int
	signs                 int // dates and signatures
	titles, mains, pinned int
}

func (a *amounts) add(b amounts, sign int) {
	a.text += sign * b.text
	a.linked += sign * b.linked
	a.prose += sign * b.prose
	a.teasers += sign * b.teasers
	a.links += sign * b.links
	a.code += sign * b.code
	a.tables += sign * b.tables
	a.titles += sign * b.titles
	a.mains += sign * b.mains
	a.images += sign * b.images
	a.prices += sign * b.prices
	a.signs += sign * b.signs
	a.fields += sign * b.fields
	a.pinned += sign * b.pinned
}

func sum(boxes []*box) (total amounts) {
	for _, b := range boxes {
		total.add(b.amounts, 1)
	}
	return total
}

func (b *box) is(h hints) bool { return b.hints&h != 0 }

func (b *box) children() iter.Seq[*box] {
	return func(yield func(*box) bool) {
		for child := b.first; child != nil; child = child.next {
			if !child.dropped && !yield(child) {
				return
			}
		}
	}
}

// walk visits the boxes under b in document order, and enters those for which visit returns true.
func (b *box) walk(visit func(*box) bool) {
	for child := b.first; child != nil; child = child.next {
		if !child.dropped && visit(child) && !child.dropped {
			child.walk(visit)
		}
	}
}

func (b *box) drop() {
	b.dropped = true
	for above := b.parent; above != nil; above = above.parent {
		above.add(b.amounts, -1)
	}
}

// detach takes the dropped boxes under b out of the document.
func (b *box) detach() {
	for child := b.first; child != nil; child = child.next {
		if !child.dropped {
			child.detach()
			continue
		}
		n := child.node
		n.FirstChild, n.LastChild = nil, nil // the empty element still parts its neighbours, and anchors a fragment
		if !dom.IsBlock(n.DataAtom) {
			n.DataAtom = atom.Span
		}
	}
}

type measurer struct {
	classes  map[string]hints // pages repeat their class attributes many times over
	fragment string
	target   *box  // the element that fragment names
	spare    []box // boxes are allocated many at a time
}

func (m *measurer) measure(n *html.Node, parent, block *box, inLink bool) *box {
	if len(m.spare) == 0 {
		m.spare = make([]box, 128)
	}
	b := &m.spare[0]
	m.spare, b.node, b.parent, b.hints = m.spare[1:], n, parent, m.hintsOf(n)
	if m.fragment != "" && m.target == nil && (dom.Attr(n, "id") == m.fragment || n.DataAtom == atom.A && dom.Attr(n, "name") == m.fragment) {
		m.target = b
	}
	if block == nil || dom.IsBlock(n.DataAtom) {
		block = b
	}
	switch n.DataAtom {
	case atom.A:
		if dom.Attr(n, "href") != "" {
			b.links, inLink = 1, true
		}
	case atom.Pre:
		size := textSize(n)
		b.text, b.prose, b.code = size, size, 1
		return b
	case atom.Math:
		b.text = textSize(n)
		return b
	case atom.Th:
		b.tables = 1
	case atom.H1:
		b.titles = 1
	case atom.Img:
		b.images = 1
	case atom.Input:
		if dom.Attr(n, "type") != "hidden" {
			b.fields = 1
		}
	}
	if b.is(mainHint) {
		b.mains = 1
	}
	if b.is(dateHint | signatureHint) {
		b.signs = 1
	}
	link := &b.first
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		switch {
		case child.Type == html.TextNode:
			size := nonSpaces(child.Data)
			b.text += size
			block.ownText += size
			if size > 0 && size < 20 && isPrice(child.Data) {
				b.prices++
			}
			if inLink {
				b.linked += size
				block.ownLinked += size
			}
		case child.DataAtom == atom.Textarea, child.DataAtom == atom.Select:
			b.fields++
		case child.Type == html.ElementNode && child.DataAtom != atom.Br && !dom.IsUnreadable(child):
			*link = m.measure(child, b, block, inLink)
			b.add((*link).amounts, 1)
			link = &(*link).next
		}
	}
	if b.prose += b.ownProse(); b.is(signatureHint) && b.code == 0 && b.text < articleSize {
		b.prose = 0
	}
	if dom.HeadingLevel(n) > 0 {
		b.teasers = b.linked
	}
	return b
}

func (b *box) ownProse() int {
	if unlinked := b.ownText - b.ownLinked; unlinked >= proseSize {
		return unlinked
	}
	return 0
}

func textSize(n *html.Node) (size int) {
	for inner := range n.Descendants() {
		if inner.Type == html.TextNode {
			size += nonSpaces(inner.Data)
		}
	}
	return size
}

func isPrice(text string) bool {
	if !strings.ContainsFunc(text, func(r rune) bool { return r == '$' || r >= '1' && r <= '9' || r >= '£' }) {
		return false // as most words are
	}
	if strings.ContainsAny(text, "$€£¥₹₩₽₺₪₫₱฿") {
		return true
	}
	const figures = "0123456789.,:- \u00a0\t\r\n"
	switch strings.Trim(text, figures) {
	case "kr", "zł", "Kč", "Ft", "lei", "руб", "円", "元", "Rs", "Rp", "RM", "USD", "EUR", "GBP", "CHF", "AED", "SEK", "NOK", "DKK", "PLN":
		return strings.ContainsAny(text, "123456789")
	}
	return false
}

func nonSpaces(text string) (count int) {
	for i := range len(text) {
		if text[i] > ' ' {
			count++
		}
	}
	return count
}

// isInSentence reports whether b is a few words of running text, which no class name makes clutter.
func (b *box) isInSentence() bool {
	if dom.IsBlock(b.node.DataAtom) || b.is(hiddenHint) {
		return false
	}
	isWords := func(n *html.Node) bool { return n != nil && n.Type == html.TextNode && nonSpaces(n.Data) > 3 }
	return isWords(b.node.PrevSibling) || isWords(b.node.NextSibling)
}

func (b *box) isKeptIn(root *box) bool {
	for ; b != nil && !b.dropped; b = b.parent {
		if b == root {
			return true
		}
	}
	return false
}

// pin protects b, and so the boxes around it, from being dropped.
func (b *box) pin() {
	b.isPinned = true
	for ; b != nil; b = b.parent {
		b.pinned++
	}
}

// worth counts prose in full, and headlines and other unlinked text for less.
func (a *amounts) worth() int { return a.prose + (a.text-a.linked-a.prose+a.teasers)/3 }

func (b *box) isInside(is func(*box) bool) bool {
	for above := b.parent; above != nil; above = above.parent {
		if is(above) {
			return true
		}
	}
	return false
}

func (b *box) isTag(tags ...atom.Atom) bool { return slices.Contains(tags, b.node.DataAtom) }

// isData reports whether b is code or a table of facts, whose parts are named for what they hold.
func (b *box) isData() bool {
	return b.isTag(atom.Pre, atom.Code) || b.isTag(atom.Table) && b.fields == 0 && (b.tables > 0 || b.prose == 0 && b.linked*3 < b.text)
}

func (b *box) has(h hints) (found bool) {
	b.walk(func(inner *box) bool {
		found = found || inner.is(h)
		return !found
	})
	return found
}
