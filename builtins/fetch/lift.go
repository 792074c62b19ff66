package fetch

import (
	"bytes"
	"crypto/rand"
	"io"
	"iter"
	"strings"
	"unsafe"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// minLifted is the size from which a script or style sheet is worth lifting.
const minLifted = 1 << 10

// lifted is a page whose long scripts and style sheets stand apart, with a mark in the place of each.
// They are two fifths of the usual page, and the parser would read them byte by byte.
type lifted struct {
	rest   io.Reader
	bodies map[string]string // by mark
}

// lift guesses by the tags alone; restore finds out whether the parser agrees. The source must not change afterwards.
func lift(source []byte) lifted {
	var parts []io.Reader
	bodies, kept := map[string]string{}, 0
	for start, end := range rawTexts(source) {
		// The parser changes or reinterprets what holds these.
		if body := source[start:end]; len(body) >= minLifted && bytes.IndexByte(body, '\r') < 0 && bytes.IndexByte(body, 0) < 0 && !bytes.Contains(body, []byte("<!--")) {
			mark := rand.Text()
			parts, kept = append(parts, bytes.NewReader(source[kept:start]), strings.NewReader(mark)), end
			bodies[mark] = unsafe.String(&body[0], len(body))
		}
	}
	return lifted{io.MultiReader(append(parts, bytes.NewReader(source[kept:]))...), bodies}
}

// rawTexts yields the start and end of what seems to be each script's or style sheet's text.
func rawTexts(source []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for at := 0; ; {
			next := bytes.Index(source[at:], []byte("<s"))
			if next < 0 {
				return
			}
			at += next + 1
			tag := "script"
			if !bytes.HasPrefix(source[at:], []byte(tag)) {
				if tag = "style"; !bytes.HasPrefix(source[at:], []byte(tag)) {
					continue
				}
			}
			start := at + bytes.IndexByte(source[at:], '>') + 1
			size := closingTag(source[start:], tag)
			if start == at || size < 0 || !yield(start, start+size) {
				return
			}
			at = start + size
		}
	}
}

// closingTag returns where the first one of that name starts, or -1.
func closingTag(source []byte, tag string) int {
	for at := 0; ; {
		next := bytes.Index(source[at:], []byte("</"))
		if at += next + 2; next < 0 || len(source)-at < len(tag) {
			return -1
		}
		if bytes.EqualFold(source[at:at+len(tag)], []byte(tag)) {
			return at - 2
		}
	}
}

// restore puts the bodies back. It fails if a mark is not all that such an element holds, as one in a comment or an attribute is not.
func (l lifted) restore(root *html.Node) bool {
	dom.Find(root, func(n *html.Node) bool {
		if text := n.FirstChild; (n.DataAtom == atom.Script || n.DataAtom == atom.Style) && text != nil && text.Type == html.TextNode {
			if body, isMark := l.bodies[text.Data]; isMark && (n.Namespace == "" || !strings.ContainsAny(body, "<&")) { // in a drawing, it would be markup
				delete(l.bodies, text.Data)
				text.Data = body
			}
		}
		return len(l.bodies) == 0
	})
	return len(l.bodies) == 0
}
