package extract

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// articleSize is the amount of prose that can be a page's content on its own.
const articleSize = 500

// dropComments drops readers' comments and customers' reviews, which can outweigh the text that they are about.
// It reports whether there was anything to read in them.
func dropComments(page *box, g genre) bool {
	var comments []*box
	prose, isArticle := 0, g.isArticle || g.isProduct
	page.walk(func(b *box) bool {
		isArticle = isArticle || b.is(bodyHint) && !b.is(postHint) || b.isTag(atom.Article) && b.titles > 0 && b.prose > articleSize
		// A manual has a section on comments too, and a reference calls its descriptions so, but nobody signs those.
		isRemarks := b.is(commentHint) && (b.fields > 0 || b.has(authorHint|dateHint) || b.is(discussionHint) && (b.prose == 0 || b.has(commentHint)))
		if !isRemarks && (!g.isProduct || !b.is(reviewHint)) || b.titles+b.mains+b.pinned > 0 || !dom.IsBlock(b.node.DataAtom) {
			return !b.isData()
		}
		comments, prose = append(comments, b), prose+b.prose
		return false
	})
	if rest := page.prose - prose; !g.isQuestion && (rest < min(prose, articleSize) || !isArticle && rest*2 < prose) {
		return false // they are the content
	}
	for _, b := range comments {
		b.drop()
	}
	return prose > 2*thinText
}

// dropFurniture drops what is hidden or belongs to the site, and then what stands beside the content.
func dropFurniture(page *box) {
	for _, isFurniture := range []func(*box) bool{isChrome, isAside} {
		all := page.amounts
		page.walk(func(b *box) bool {
			if b.hints != 0 && b.code+b.pinned == 0 && isFurniture(b) && !holdsPage(b, &all) && !b.isInSentence() {
				b.drop()
			}
			if !b.isData() {
				return true
			}
			b.walk(dropIfHidden)
			return false
		})
	}
}

func dropIfHidden(b *box) bool {
	if b.is(hiddenHint) && !dom.IsBlock(b.node.DataAtom) && b.code == 0 { // a hidden row is only folded away
		b.drop()
	}
	return true
}

func holdsPage(b *box, all *amounts) bool {
	return b.mains > 0 && b.text > thinText && !b.is(hiddenHint) ||
		b.worth()*2 > all.worth() && (b.worth() > articleSize || b.text*2 > all.text && !b.isTag(atom.Nav, atom.Footer)) ||
		b.titles > 0 && b.prose > 0 && !b.is(hiddenHint)
}

// isBeside reports whether b will be dropped as furniture, for the searches that come before that.
func isBeside(b, page *box) bool {
	return b.is(chromeHint|asideHint|hiddenHint) && !holdsPage(b, &page.amounts)
}

func isChrome(b *box) bool {
	switch {
	case b.is(hiddenHint) && !b.is(panelHint) && !b.parent.is(panelHint) && !isFolded(b):
		return true
	case dom.HeadingLevel(b.node) > 0:
		return false
	case b.is(controlHint) && !b.is(chromeHint):
		return b.prose == 0 || b.prose < articleSize && !b.is(panelHint) || b.linked*5 > b.text
	}
	return b.is(chromeHint) && (!b.isTag(atom.Footer) || !b.is(noteHint))
}

func isAside(b *box) bool {
	return b.is(asideHint) && !b.is(noteHint) && dom.HeadingLevel(b.node) == 0 && (!b.is(filterHint) || b.prose*2 <= b.text)
}

// isFolded reports whether a hidden box is what the question or heading before it unfolds.
func isFolded(b *box) bool {
	if b.prose*2 <= b.text || b.fields > 0 {
		return false
	}
	before := b.node.PrevSibling
	for before != nil && before.Type != html.ElementNode {
		before = before.PrevSibling
	}
	if before == nil {
		return false
	}
	opens := func(n *html.Node) bool { return dom.HeadingLevel(n) > 0 || dom.Attr(n, "aria-expanded") != "" }
	label := dom.Text(before, 4*proseSize)
	return len(label) < 3*proseSize && (strings.HasSuffix(label, "?") || label != "" && (opens(before) || dom.Find(before, opens) != nil))
}

// narrow returns the smallest box that holds nearly all of the content.
func narrow(page *box, g genre) *box {
	root := page
	page.walk(func(b *box) bool {
		if b.is(mainHint) && b.text > thinText && (b.worth()*3 >= page.worth() || b.text*2 > page.text) && b.pinned == page.pinned && (root == page || b.prose > root.prose) {
			root = b
		}
		return b.mains > 0
	})
	for {
		next := articleIn(root)
		for child := range root.children() {
			// Around an article, a tenth of the prose is trimmings. On other pages it may be a section.
			if next == nil && child.worth()*10 >= root.worth()*9 && (g.isArticle || g.isThread || root.prose-child.prose < 300) && standsForParent(child) {
				next = child
			}
		}
		if next == nil || !g.isArticle && isOnlyBlurb(next, root) {
			return root
		}
		root = next
	}
}

// isOnlyBlurb reports whether b, though it has the prose, is a note on a page that is mostly links, as an index is.
func isOnlyBlurb(b, around *box) bool {
	return b.text*2 < around.text && b.pinned == 0 && (b.prose < articleSize || b.titles < around.titles && !b.is(bodyHint))
}

// introOf returns the title and lead that a page has put above its main part, if any. An article's title is in the header already.
func introOf(root, page *box, g genre) (intro *box) {
	if root.titles > 0 || g.isArticle || g.isThread || root.is(bodyHint) {
		return nil
	}
	for b := root; b != page && intro == nil; b = b.parent {
		for sibling := range b.parent.children() {
			if sibling == b {
				break
			}
			if sibling.titles > 0 && sibling.linked*2 < sibling.text {
				intro = sibling
			}
		}
	}
	return intro
}

// articleIn returns the box under root that is marked as an article or its text, if it has most of the prose and is not one part of several.
func articleIn(root *box) (article *box) {
	rest := 0
	root.walk(func(b *box) bool {
		isMarked := b.is(bodyHint) || b.isTag(atom.Article)
		if isMarked && b.prose*5 >= root.prose*3 && b.prose*5 >= b.text*2 && b.code == root.code && b.pinned == root.pinned {
			article = b
		} else if isMarked && b.teasers == 0 {
			rest = max(rest, b.prose)
		}
		return !isMarked && b.prose > 0
	})
	if article == nil || rest*8 >= article.prose {
		return nil
	}
	return article
}

func isTwin(a, b *box) bool {
	return a.node.DataAtom == b.node.DataAtom && dom.Attr(a.node, "class") == dom.Attr(b.node, "class")
}

// standsForParent reports whether nothing that matters is lost by leaving out a box's siblings.
func standsForParent(b *box) bool {
	parent := b.parent
	if b.first == nil || b.isTag(atom.P, atom.Ul, atom.Ol, atom.Dl, atom.Blockquote, atom.Math) || b.worth() == 0 ||
		b.isTag(atom.Table) && b.tables > 0 || b.code < parent.code || b.tables < parent.tables || b.pinned < parent.pinned || b.mains < parent.mains && !parent.is(mainHint) && b.text*10 < parent.text*9 ||
		b.prose*2 < b.text && b.text*10 < parent.text*8 || parent.ownProse() > 0 && dom.IsBlock(b.node.DataAtom) {
		return false
	}
	for sibling := range parent.children() {
		if sibling != b && sibling.text > 0 && (sibling.isTag(atom.P, atom.H1, atom.H2) || isTwin(sibling, b) && (sibling.prose > 0 || b.isTag(atom.Section, atom.Tr))) {
			return false
		}
	}
	return true
}
