package extract

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
)

// maxEmbedded bounds the text taken from a page's data.
const maxEmbedded = 1 << 20

// embedded collects, as HTML, the text that a page's scripts would show.
type embedded struct {
	markup strings.Builder
	seen   map[string]bool
}

// embeddedText reads schema.org data and the JSON from which applications draw themselves. It returns nil if they hold no text.
func embeddedText(document *html.Node) *html.Node {
	e := embedded{seen: map[string]bool{}}
	for n := range document.Descendants() {
		if kind := dom.Attr(n, "type"); n.DataAtom == atom.Script && n.FirstChild != nil && strings.HasSuffix(kind, "json") {
			e.read(n.FirstChild.Data, kind == "application/ld+json")
		} else if data := dom.Attr(n, "data-preloaded") + dom.Attr(n, "data-page"); data != "" { // Discourse and Inertia
			e.read(data, false)
		}
	}
	if e.markup.Len() == 0 {
		return nil
	}
	parsed, _ := html.Parse(strings.NewReader(e.markup.String()))
	return parsed
}

func (e *embedded) read(data string, isSchema bool) {
	decoder := jsontext.NewDecoder(strings.NewReader(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for key := ""; e.markup.Len() < maxEmbedded; {
		token, err := decoder.ReadToken()
		if err != nil {
			return
		}
		if token.Kind() != '"' {
			continue
		}
		switch within, count := decoder.StackIndex(decoder.StackDepth()); {
		case within == '{' && count%2 == 1:
			key = strings.ToLower(token.String())
		case strings.HasPrefix(token.String(), `{"`):
			e.read(token.String(), isSchema)
		default:
			e.add(key, token.String(), isSchema)
		}
	}
}

func (e *embedded) add(key, value string, isSchema bool) {
	switch key {
	case "articlebody", "text", "description", "body", "content", "cooked", "html", "bodyhtml", "contenthtml":
		if len(value) < proseSize && key != "cooked" || !strings.Contains(value, " ") {
			return
		}
	case "name", "headline", "price":
		if !isSchema {
			return
		}
	default:
		return
	}
	if e.seen[value] || len(value) > maxEmbedded {
		return
	}
	e.seen[value] = key != "price"
	if !strings.Contains(value, "</") {
		value = strings.ReplaceAll(html.EscapeString(html.UnescapeString(value)), "\n", "<br>")
	}
	e.markup.WriteString("<div>" + value + "</div>")
}
