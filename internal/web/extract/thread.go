package extract

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// trimThread leaves of each post its author, date and text, without the profile, signature and buttons
// around them, and drops what surrounds the posts. It reports whether it dropped remarks under answers.
func trimThread(page *box, g genre) (lacksRemarks bool) {
	texts := postTexts(page, page)
	isGuess := !areTheContent(texts, page)
	if isGuess {
		texts = repeatedTexts(page)
	}
	if !areTheContent(texts, page) {
		return false
	}
	isRemark := func(b *box) bool {
		return b.is(commentHint) || b.isInside(func(above *box) bool { return above.is(commentHint) })
	}
	if answers := slices.DeleteFunc(slices.Clone(texts), isRemark); g.isQuestion && len(answers) >= 2 && sum(answers).text*3 > sum(texts).text {
		texts, lacksRemarks = answers, dropComments(page, g)
	}
	for _, text := range texts {
		text.pin()
	}
	var last *box // the whole post around a text
	for _, text := range texts {
		last = text
		for above := text.parent; above != page && above.pinned == 1 && above.text-text.text < 1500; above = above.parent {
			last = above
		}
		if last != text {
			trimPost(last, text, isGuess)
		}
	}
	if len(texts) >= 2 {
		dropAround(page, last, isGuess)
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
	inPosts, readable := sum(texts).text, page.prose
	page.walk(func(b *box) bool {
		if isBeside(b, page) {
			readable -= b.prose
			return false
		}
		return b.prose > 0
	})
	return inPosts > 0 && inPosts*2 >= readable
}

// dropAround drops what follows the last post, and before it all that is neither post, title nor prose.
func dropAround(page, last *box, isGuess bool) {
	all, isAfter := page.amounts, false
	page.walk(func(b *box) bool {
		switch {
		case b == last:
			isAfter = true
		case b.pinned > 0:
			return !b.isPinned
		case isAfter && b.code == 0 && b.prose*3 < all.prose && (!isGuess || b.prose == 0 || b.linked*4 > b.text), b.prose+b.titles == 0 && b.links > 0 && dom.IsBlock(b.node.DataAtom) && dom.HeadingLevel(b.node) == 0:
			b.drop()
		}
		return false
	})
}

// postTexts returns the innermost boxes under b that are named as a post's text.
func postTexts(b, page *box) (texts []*box) {
	b.walk(func(inner *box) bool {
		if inner.text == 0 || inner.isTag(atom.Blockquote) || isBeside(inner, page) {
			return false
		}
		if isText := inner.is(postHint) || b.is(postHint) && dom.Attr(inner.node, "class") == "content"; !isText {
			return true
		}
		deeper := postTexts(inner, page)
		if size := sum(deeper).text; size*3 < inner.text && inner.text-size > 200 || size == 0 {
			deeper = []*box{inner}
		}
		texts = append(texts, deeper...)
		return false
	})
	return texts
}

// repeatedTexts finds posts that no name gives away: of the sets of like boxes that have most of the prose, the largest and then the tightest.
func repeatedTexts(page *box) (texts []*box) {
	sets, most := map[string][]*box{}, 0
	page.walk(func(b *box) bool {
		class := dom.Attr(b.node, "class")
		set := sets[class]
		if b.text == 0 || b.isTag(atom.Blockquote) || isBeside(b, page) {
			return false
		} else if class != "" && b.isTag(atom.Div, atom.Td, atom.Section, atom.Article) && (set == nil || set[len(set)-1].parent != b.parent && !b.isKeptIn(set[len(set)-1])) {
			sets[class] = append(set, b)
		}
		return true
	})
	maps.DeleteFunc(sets, func(_ string, set []*box) bool { return len(set) < 2 })
	for _, set := range sets {
		most = max(most, sum(set).prose)
	}
	least := 0
	for _, class := range slices.Sorted(maps.Keys(sets)) {
		if all := sum(sets[class]); all.prose*3 >= most*2 && all.linked*3 < all.text && cmp.Or(len(sets[class])-len(texts), least-all.text) > 0 {
			texts, least = sets[class], all.text
		}
	}
	return texts
}

// trimPost puts a post's author and date on one line above its text, and drops the rest.
// Sentences and headlines stay if they are too long for a signature, or the text is only a guess.
func trimPost(post, text *box, isGuess bool) {
	if byline := bylineOf(post, text); byline != "" {
		line, bold := &html.Node{Type: html.ElementNode, DataAtom: atom.P}, &html.Node{Type: html.ElementNode, DataAtom: atom.B}
		bold.AppendChild(&html.Node{Type: html.TextNode, Data: byline})
		line.AppendChild(bold)
		text.node.InsertBefore(line, text.node.FirstChild)
	}
	post.walk(func(b *box) bool {
		if b.pinned+b.code+b.titles == 0 && (!isGuess && b.text < 400 || b.prose == 0 && b.teasers < 30) {
			b.drop()
		}
		return b.pinned+b.code+b.titles > 0 && !b.isPinned && !b.isTag(atom.H1)
	})
}

func bylineOf(post, text *box) string {
	var author, link, date *box
	isAfter := false
	post.walk(func(b *box) bool {
		isAfter = isAfter || b == text
		switch {
		case b == text, b.text < 2, b.isTag(atom.H1), b.is(hiddenHint) && !b.has(authorHint):
			return false
		case b.pinned > 0:
		case b.text <= 40 && (b.is(dateHint) || (b.ownText == b.text || b.first == nil) && looksLikeDate(dom.Text(b.node, 80))):
			// The day that its author joined comes before a post's own date, and that of an edit after it.
			if date == nil || !isAfter && (b.is(dateHint) || !date.is(dateHint)) || strings.HasPrefix(dom.Text(date.node, 8), "edited") {
				date = b
			}
			return !b.is(dateHint) || b.has(dateHint)
		case author != nil && b.isKeptIn(author) && (b.is(authorHint) || b.isTag(atom.A)),
			author == nil && b.is(authorHint):
			author = b
		case b.isTag(atom.A) && link == nil && !isAfter && b.text <= 40 && hasAny(dom.Attr(b.node, "href"), "member", "user", "profile", "people", "/u/", "/@") &&
			!hasAny(dom.Text(b.parent.node, 20), "last ", "Last "): // as in "last post by"
			link = b
		}
		return true
	})
	var parts []string
	for _, b := range []*box{cmp.Or(author, link), date} {
		if b != nil {
			parts = append(parts, dom.Words(b.node, 50))
		}
	}
	return strings.Join(parts, ", ")
}

func looksLikeDate(text string) bool {
	return strings.HasSuffix(text, " ago") || hasAny(text, " 20", " 19", "-20", "/20", ".20") && strings.Contains(text, ":") && !strings.Contains(text, ": ")
}
