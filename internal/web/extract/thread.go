package extract

import (
	"cmp"
	"maps"
	"slices"

	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// minPosts is how many posts make a thread of a page that does not say it is one.
const minPosts = 3

// trimThread leaves of each post its author, date and text, without the profile, signature and buttons
// around them, and drops what surrounds the posts. It reports whether it dropped remarks under answers.
func trimThread(page *box, g genre) (lacksRemarks bool) {
	page.walk(func(b *box) bool {
		if b.isSignature() {
			b.drop()
		}
		return !b.isData()
	})
	texts, isGuess := findPosts(page)
	if texts == nil {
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
	posts := postsAround(texts, page)
	for i, post := range posts {
		if post != texts[i] {
			sign(post, texts[i])
			trimPost(post, isGuess)
		}
	}
	if len(texts) >= 2 {
		dropAround(page, posts[len(posts)-1], isGuess)
	}
	return lacksRemarks
}

// findPosts returns the texts of a thread's posts, by their names or else by their likeness, or nil.
func findPosts(page *box) (texts []*box, isGuess bool) {
	if texts = postTexts(page, page); areTheContent(texts, page) {
		return texts, false
	}
	if texts = repeatedTexts(page); areTheContent(texts, page) {
		return texts, true
	}
	return nil, false
}

// postsAround returns the whole post of each text: the largest box that holds no other.
func postsAround(texts []*box, page *box) (posts []*box) {
	held := map[*box]int{}
	for _, text := range texts {
		for b := text; b != nil && held[b] < 2; b = b.parent {
			held[b]++
		}
	}
	for _, text := range texts {
		post := text
		for above := text.parent; above != page && held[above] == 1 && above.text-text.text < 1500; above = above.parent {
			post = above
		}
		posts = append(posts, post)
	}
	return posts
}

// isConversation recognises a thread by its shape: the prose is in posts that are signed and dated. The entries of an index or of release notes have headlines too.
func isConversation(page *box) bool {
	if page.signs < minPosts {
		return false
	}
	texts, _ := findPosts(page)
	signed := 0
	for i, post := range postsAround(texts, page) {
		if author, date := bylineOf(post, texts[i]); author != nil && (date != nil && post.teasers == 0 && !hasHeadline(post, texts[i]) || post.has(signatureHint)) {
			signed++
		}
	}
	return signed >= minPosts && signed*2 > len(texts)
}

// hasHeadline reports whether a post has a heading beside its text, other than its author's name.
func hasHeadline(post, text *box) (found bool) {
	post.walk(func(b *box) bool {
		if b == text || b.is(authorHint) {
			return false
		}
		found = found || dom.HeadingLevel(b.node) > 0 && b.text > 0 && !b.has(authorHint)
		return !found
	})
	return found
}

// isSignature tells the motto under a post from the byline that some sites give the same name.
func (b *box) isSignature() bool {
	return b.is(signatureHint) && b.code+b.titles == 0 && b.text < 2*articleSize && !b.isInSentence() && !b.has(authorHint|dateHint)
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
	return count >= minPosts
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
		if inner.text == 0 || inner.isTag(atom.Blockquote) || isBeside(inner, page) || inner.isSignature() {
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
		if b.text == 0 || b.isTag(atom.Blockquote) || isBeside(b, page) || b.isSignature() {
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

// trimPost drops all of a post but its text. Sentences and headlines stay if they are too long for a signature, or the text is only a guess.
func trimPost(post *box, isGuess bool) {
	post.walk(func(b *box) bool {
		if b.pinned+b.code+b.titles == 0 && (!isGuess && b.text < 400 || b.prose == 0 && b.teasers < 30) {
			b.drop()
		}
		return b.pinned+b.code+b.titles > 0 && !b.isPinned && !b.isTag(atom.H1)
	})
}
