package extract

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// trimThread leaves of each post its author, date and text, without the profile, signature and buttons
// around them, and drops what surrounds the posts. It reports whether it dropped remarks under answers.
func trimThread(page *box, g genre) (lacksRemarks bool) {
	texts := postTexts(page, &page.amounts)
	if !areTheContent(texts, page) {
		return false
	}
	isRemark := func(b *box) bool {
		return b.is(commentHint) || b.isInside(func(above *box) bool { return above.is(commentHint) })
	}
	if answers := slices.DeleteFunc(slices.Clone(texts), isRemark); g.isQuestion && len(answers) >= 2 {
		texts, lacksRemarks = answers, dropComments(page, g)
	}
	for _, text := range texts {
		text.pin()
	}
	posts := slices.Clone(texts)
	for i, text := range texts {
		for above := text.parent; above != page && above.pinned == 1 && above.text-text.text < 1500; above = above.parent {
			posts[i] = above
		}
	}
	for i, post := range posts {
		if post != texts[i] {
			trimPost(post, texts[i])
		}
	}
	if len(posts) >= 2 {
		dropAround(page, posts[len(posts)-1])
	}
	return lacksRemarks
}

// hasPosts recognises a forum that says nowhere else that it is one. Comments on an article do not count.
func hasPosts(page *box) bool {
	count := 0
	page.walk(func(b *box) bool {
		isPost := b.is(postHint) && !b.is(bodyHint|commentHint) && b.prose > 0
		if isPost {
			count++
		}
		return !isPost && !b.is(commentHint|chromeHint|asideHint) && b.prose > 0
	})
	return count >= 3
}

// areTheContent checks that the boxes named as posts are where the page's prose is.
func areTheContent(texts []*box, page *box) bool {
	inPosts, readable := 0, page.prose
	for _, text := range texts {
		inPosts += text.text
	}
	page.walk(func(b *box) bool {
		if b.is(chromeHint|asideHint|hiddenHint) && !holdsPage(b, &page.amounts) {
			readable -= b.prose
			return false
		}
		return b.prose > 0
	})
	return inPosts*2 >= readable
}

// dropAround drops what follows the last post, and before it all that is neither post, title nor prose.
func dropAround(page, last *box) {
	all, isAfter := page.amounts, false
	page.walk(func(b *box) bool {
		switch {
		case b == last:
			isAfter = true
		case b.pinned > 0:
			return !b.isPinned
		case isAfter && b.code == 0 && b.prose*3 < all.prose, b.prose+b.titles == 0 && b.links > 0 && dom.IsBlock(b.node.DataAtom) && !hasHeading(b):
			b.drop()
		}
		return false
	})
}

func hasHeading(b *box) bool {
	return dom.HeadingLevel(b.node) > 0 || b.text < 200 && dom.Find(b.node, func(n *html.Node) bool { return n.DataAtom == atom.H2 }) != nil
}

// postTexts returns the innermost boxes under b that are named as a post's text.
func postTexts(b *box, all *amounts) (texts []*box) {
	b.walk(func(inner *box) bool {
		if inner.text == 0 || inner.isTag(atom.Blockquote) || inner.is(chromeHint|asideHint|hiddenHint) && !holdsPage(inner, all) {
			return false
		}
		if isText := inner.is(postHint) || b.is(postHint) && dom.Attr(inner.node, "class") == "content"; !isText {
			return true
		}
		deeper := postTexts(inner, all)
		size := 0
		for _, text := range deeper {
			size += text.text
		}
		if size*3 < inner.text && inner.text-size > 200 || size == 0 {
			deeper = []*box{inner}
		}
		texts = append(texts, deeper...)
		return false
	})
	return texts
}

func trimPost(post, text *box) {
	var author, link, date *box
	isAfter := false
	post.walk(func(b *box) bool {
		isAfter = isAfter || b == text
		switch {
		case b == text, b.text < 2, b.is(hiddenHint), b.isTag(atom.H1):
			return false
		case b.text > 40 || b.pinned > 0:
		case b.is(dateHint) || b.ownText == b.text && looksLikeDate(dom.Text(b.node, 80)):
			if date == nil || !isAfter && !date.is(dateHint) || !isAfter && b.is(dateHint) && !b.isInside(func(above *box) bool { return above == date }) {
				date = b
			}
		case b.is(authorHint) && (author == nil || b.isInside(func(above *box) bool { return above == author })):
			author = b
		case b.isTag(atom.A) && link == nil && !isAfter && !strings.HasPrefix(dom.Text(b.node, 4), "#"):
			link = b
		}
		return true
	})
	if author == nil {
		author = link
	}
	for _, b := range []*box{author, date} {
		if b != nil {
			b.pin()
		}
	}
	post.walk(func(b *box) bool {
		if b.pinned+b.code+b.titles == 0 {
			b.drop()
		}
		return !b.isPinned && !b.isTag(atom.H1)
	})
}

func looksLikeDate(text string) bool {
	return strings.HasSuffix(text, " ago") || hasAny(text, " 20", " 19", "-20", "/20", ".20") && strings.Contains(text, ":") && !strings.Contains(text, ": ")
}
