package extract

import (
	"cmp"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// sign puts a post's author and date on one line above its text.
func sign(post, text *box) {
	var parts []string
	author, date := bylineOf(post, text)
	for _, b := range []*box{author, date} {
		if b != nil {
			parts = append(parts, dom.Words(b.node, 50))
		}
	}
	if parts == nil {
		return
	}
	line, bold := &html.Node{Type: html.ElementNode, DataAtom: atom.P}, &html.Node{Type: html.ElementNode, DataAtom: atom.B}
	bold.AppendChild(&html.Node{Type: html.TextNode, Data: strings.Join(parts, ", ")})
	line.AppendChild(bold)
	text.node.InsertBefore(line, text.node.FirstChild)
}

func bylineOf(post, text *box) (author, date *box) {
	var link *box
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
		case b.isTag(atom.A) && link == nil && !isAfter && b.text <= 40 && hasAny(dom.Attr(b.node, "href"), "member", "user", "profile", "people", "/u/", "/@", "/~") &&
			!hasAny(dom.Text(b.parent.node, 20), "last ", "Last "): // as in "last post by"
			link = b
		case link == nil && !isAfter && b.text <= 40 && b.isTag(atom.Strong) && b.parent.isTag(atom.Dt):
			link = b
		}
		return true
	})
	return cmp.Or(author, link), date
}

func looksLikeDate(text string) bool {
	return strings.HasSuffix(text, " ago") || hasAny(text, " 20", " 19", "-20", "/20", ".20") && strings.Contains(text, ":") && !strings.Contains(text, ": ")
}
