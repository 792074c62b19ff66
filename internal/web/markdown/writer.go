// Package markdown writes HTML as Markdown for a model to read: one pass into
// one buffer, with no more escapes than keep the structure unambiguous.
//
// Breaks, markers and emphasis are all held back until some text needs them,
// so the empty elements that real pages are full of leave nothing behind.
package markdown

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
)

// MaxSize bounds the output, which long link targets can make far larger than the page.
const MaxSize = 64 << 20

// maxNesting is how many lists and quotes deep the indentation goes.
const maxNesting = 12

// Document is converted HTML.
type Document struct {
	Text    string
	Anchors []Anchor
}

// Anchor says on which line an element that a fragment can name begins.
type Anchor struct {
	ID     string
	Offset int
}

// Convert writes the nodes in order. Links are resolved against base; those into page itself stay bare fragments.
// The text stops soon after MaxSize.
func Convert(nodes []*html.Node, page, base *url.URL) Document {
	w := &writer{out: make([]byte, 0, 16<<10), links: newLinks(page, base), boldEnd: -1}
	for _, n := range nodes {
		w.node(n)
		w.lineBreak(2)
	}
	return Document{string(w.out), w.anchors[:w.placed]}
}

type writer struct {
	out   []byte
	links links

	frames    []frame
	spans     []span
	breaks    int  // newlines owed before the next text
	space     bool // a space is owed
	fresh     bool // the line or cell has no text yet
	lineStart int
	boldEnd   int // where the last bold run closed

	oneLine     bool // in a heading or cell, which a newline would end
	inCell      bool
	inTerm      bool
	inLink      bool
	linkHasText bool // so its pictures are decoration
	lastImage   written
	lastLink    written

	anchors []Anchor
	placed  int // anchors that have their offset
}

// frame is a block that prefixes its lines: a list item, quote or heading.
type frame struct {
	first, rest string
	begun       bool
}

// span is inline markup. It is closed at the end of a block and opened again in the next.
type span struct {
	opening, closing string
	isOpen           bool
}

func (w *writer) lineBreak(count int) { w.breaks = max(w.breaks, count) }

// begin pays what is owed before some text.
func (w *writer) begin() {
	switch {
	case w.oneLine && w.fresh:
	case len(w.out) == 0 || w.breaks > 0 && !w.oneLine:
		w.newLine()
	case w.breaks > 0 && w.inCell:
		w.out = append(w.out, "<br>"...)
	case w.breaks > 0 || w.space:
		w.out = append(w.out, ' ')
	}
	w.breaks, w.space = 0, false
	for i := range w.spans {
		if s := &w.spans[i]; !s.isOpen && s.opening != "" {
			if s.opening == "**" && len(w.out) == w.boldEnd {
				w.out, w.boldEnd = w.out[:len(w.out)-len(s.closing)], -1 // two bold runs that touch are one
			} else {
				w.out = append(w.out, s.opening...)
			}
			s.isOpen, w.fresh = true, false
		}
	}
	w.placeAnchors()
}

func (w *writer) placeAnchors() {
	for ; w.placed < len(w.anchors); w.placed++ {
		w.anchors[w.placed].Offset = w.lineStart
	}
}

func (w *writer) newLine() {
	for i := range slices.Backward(w.spans) {
		w.closeSpan(&w.spans[i])
	}
	if len(w.out) > 0 {
		w.out = append(w.out, '\n')
		if w.breaks > 1 {
			for _, f := range w.frames {
				if f.begun {
					w.out = append(w.out, f.rest...)
				}
			}
			w.out = append(bytes.TrimRight(w.out, " "), '\n')
		}
	}
	w.lineStart, w.fresh = len(w.out), true
	for i := range w.frames {
		if f := &w.frames[i]; f.begun {
			w.out = append(w.out, f.rest...)
		} else {
			w.out, f.begun = append(w.out, f.first...), true
		}
	}
}

func (w *writer) closeSpan(s *span) {
	if s.isOpen {
		w.out, s.isOpen = append(w.out, s.closing...), false
		switch s.opening {
		case "[":
			s.opening = "" // a link around several blocks gives its target once
		case "**":
			w.boldEnd = len(w.out)
		}
	}
}

// markup writes text that needs no escapes.
func (w *writer) markup(text string) {
	w.begin()
	if w.inCell {
		text = strings.ReplaceAll(text, "|", `\|`)
	}
	w.out, w.fresh = append(w.out, text...), false
}

// text writes prose, with single spaces.
func (w *writer) text(text string) {
	for i := 0; i < len(text); {
		if size, isSpace := blankAt(text, i); size > 0 {
			w.space = w.space || isSpace
			i += size
			continue
		}
		w.begin()
		if w.needsEscape(text, i) {
			w.out = append(w.out, '\\')
		}
		end := i + 1
		for end < len(text) && (isPlain(text[end]) || text[end] == ' ' && end+1 < len(text) && isPlain(text[end+1])) {
			end++
		}
		w.out, w.fresh, i = append(w.out, text[i:end]...), false, end
	}
}

// isPlain reports whether c can be copied without a closer look.
func isPlain(c byte) bool {
	switch c {
	case '*', '`', '<', '[', ']', '|', 0xC2, 0xE2, 0xEF: // the last three begin the blanks outside ASCII
		return false
	}
	return c > ' '
}

// blankAt returns the size of the space or invisible character at i, or 0.
func blankAt(text string, i int) (size int, isSpace bool) {
	if c := text[i]; c < utf8.RuneSelf {
		if c <= ' ' {
			return 1, true
		}
		return 0, false
	}
	switch r, size := utf8.DecodeRuneInString(text[i:]); {
	case r == '\u00a0', r >= '\u2000' && r <= '\u200a', r == '\u2028', r == '\u202f':
		return size, true
	case r == '\u00ad', r == '\u200b', r == '\u2060', r == '\ufeff':
		return size, false
	}
	return 0, false
}

func (w *writer) needsEscape(text string, i int) bool {
	next := byte(' ')
	if i+1 < len(text) {
		next = text[i+1]
	}
	startsLine := w.fresh && !w.oneLine
	switch text[i] {
	case '`':
		return true
	case '*':
		return startsLine || next > ' '
	case '<':
		return next == '/' || next == '!' || next|0x20 >= 'a' && next|0x20 <= 'z'
	case '[':
		return w.inLink
	case ']':
		return w.inLink || next == '('
	case '|':
		return w.inCell || startsLine
	case '#':
		return startsLine && (next <= ' ' || next == '#')
	case '>':
		return startsLine
	case '~':
		return startsLine && next == '~'
	}
	return false
}
