package extract

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

const (
	// A quotation of up to shortQuote bytes stays whole. Of a longer one, quoteLead bytes show what the reply answers.
	shortQuote = 120
	quoteLead  = 40
	// quoteReach and maxQuoteSearches bound the work on a huge thread.
	quoteReach       = 128 << 10
	maxQuoteSearches = 5000
)

// quoteCutter shortens quotations of what a thread has said already. It cuts only text that stands above, word for word.
type quoteCutter struct {
	said     []byte
	searches int
	isCut    bool // the last text was, and its mark stands for more
}

func (c *quoteCutter) read(n *html.Node, inQuote bool) {
	if !inQuote && isQuote(n) && len(dom.Text(n, 2*shortQuote)) > shortQuote {
		inQuote, c.isCut = true, false
	}
	for child := range n.ChildNodes() {
		switch {
		case child.DataAtom == atom.Pre, child.DataAtom == atom.Table && inQuote, dom.IsUnreadable(child): // half of one would mislead
		case child.Type == html.ElementNode:
			c.read(child, inQuote)
		case child.Type == html.TextNode && nonSpaces(child.Data) > 0:
			text := dom.Text(child, len(child.Data))
			if !inQuote || !c.cut(child, text) {
				c.said, c.isCut = append(append(c.said, text...), ' '), false
			}
		}
	}
}

func isQuote(n *html.Node) bool {
	class := dom.Attr(n, "class")
	return n.DataAtom == atom.Blockquote || class == "quote" || strings.HasSuffix(class, "_quote")
}

func (c *quoteCutter) cut(n *html.Node, text string) bool {
	word := strings.IndexByte(text[min(quoteLead, len(text)):], ' ')
	if word < 0 && !c.isCut || c.searches == maxQuoteSearches {
		return false
	}
	if c.searches++; !bytes.Contains(c.said[max(len(c.said)-quoteReach, 0):], []byte(text)) {
		return false
	}
	if n.Data = " "; !c.isCut {
		n.Data, c.isCut = " "+text[:quoteLead+word]+" […] ", true
	}
	return true
}
