package markdown

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/mcpbridge/mcpbridge/internal/web/dom"
	"github.com/mcpbridge/mcpbridge/internal/web/weburl"
)

// maxTarget is the length past which a link costs more than it can be worth.
const maxTarget = 2000

// iconSize is the width in pixels up to which an image is decoration.
const iconSize = 48

// nearby is the distance in bytes within which a link is not given again, as a shop's entry would with each of its parts.
const nearby = 40

// written is a link or image in the output.
type written struct {
	target, alt string
	end         int
}

// links makes a page's link targets absolute.
type links struct {
	base *url.URL
	page string // without its fragment
}

func newLinks(page, base *url.URL) links {
	address, _, _ := strings.Cut(weburl.Clean(page).String(), "#")
	return links{base, address}
}

// resolve returns a target fit for Markdown, or "" for one that leads nowhere.
func (l links) resolve(reference string) string {
	reference = strings.TrimSpace(reference)
	if reference == "" || reference == "#" || len(reference) > maxTarget {
		return ""
	}
	parsed, err := weburl.Resolve(l.base, reference)
	if err != nil || !slices.Contains([]string{"http", "https", "mailto", "tel", "ftp"}, parsed.Scheme) {
		return ""
	}
	target := weburl.Clean(parsed).String()
	if fragment, isHere := strings.CutPrefix(target, l.page); isHere && strings.HasPrefix(fragment, "#") {
		target = fragment
	}
	if len(target) > maxTarget {
		return ""
	}
	if strings.Count(target, "(") != strings.Count(target, ")") {
		target = strings.ReplaceAll(strings.ReplaceAll(target, "(", "%28"), ")", "%29")
	}
	return strings.ReplaceAll(strings.ReplaceAll(target, " ", "%20"), "|", "%7C")
}

func (w *writer) link(n *html.Node) {
	target := w.links.resolve(dom.Attr(n, "href"))
	isLocal := strings.HasPrefix(target, "#")
	switch {
	case isLocal && isPermalinkMark(dom.Text(n, 40)):
		for inner := range n.Descendants() {
			w.noteAnchor(inner)
		}
	case target == "", w.inLink, dom.Text(n, len(target)+1) == target, !w.inCell && !w.oneLine && w.lastLink.target == target && len(w.out)-w.lastLink.end < nearby, isLocal && w.oneLine && !w.inCell:
		w.children(n)
	default:
		w.space = w.space || followsElement(n) && n.PrevSibling.DataAtom == atom.A
		w.inLink, w.linkHasText = true, dom.Text(n, 4) != ""
		start := len(w.out)
		if w.spanned(n, "[", "]("+target+")"); len(w.out) > start && !isLocal {
			w.lastLink = written{target: target, end: len(w.out)}
		}
		w.inLink, w.linkHasText = false, false
	}
}

// isPermalinkMark recognises the text of the link that generators put beside a heading or after a footnote.
func isPermalinkMark(text string) bool {
	lower := strings.ToLower(text)
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }) ||
		slices.ContainsFunc([]string{"permalink", "link to this", "direct link to", "section titled", "anchor link", "copy link"},
			func(start string) bool { return strings.HasPrefix(lower, start) })
}

func (w *writer) image(n *html.Node) {
	alt, hasAlt := dom.LookUp(n, "alt")
	alt = strings.Join(strings.Fields(alt), " ")
	width, err := strconv.Atoi(dom.Attr(n, "width"))
	if err == nil && width <= iconSize || strings.Contains(dom.Attr(n, "class"), "emoji") {
		// An icon is the only content of many a comparison table's cells.
		if w.inCell || !strings.ContainsFunc(alt, unicode.IsLetter) {
			w.text(alt)
		}
		return
	}
	if w.linkHasText || alt == "" && (w.inLink || w.oneLine || hasAlt && (n.Parent == nil || n.Parent.DataAtom != atom.Figure)) {
		return
	}
	source := w.links.resolve(cmp.Or(dom.Attr(n, "data-src"), dom.Attr(n, "data-lazy-src"), dom.Attr(n, "src")))
	// Lazy loaders repeat an image in <noscript>, and galleries have one description for a run of them.
	if last := w.lastImage; source == "" || !w.inCell && (source == last.target || alt != "" && alt == last.alt && len(w.out) == last.end) {
		return
	}
	w.markup("![" + strings.ReplaceAll(strings.ReplaceAll(alt, "[", "("), "]", ")") + "](" + source + ")")
	w.lastImage = written{source, alt, len(w.out)}
}
