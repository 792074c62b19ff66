package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/PuerkitoBio/goquery"
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/sync/semaphore"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/web/dom"
	"github.com/mcpbridge/mcpbridge/internal/web/extract"
	"github.com/mcpbridge/mcpbridge/internal/web/markdown"
	"github.com/mcpbridge/mcpbridge/internal/web/weburl"
)

// maxBase bounds a <base> address, which is paid for again with every link.
const maxBase = 2000

// page is parsed HTML.
type page struct {
	*goquery.Document
	base      *url.URL
	title     string
	refresh   *html.Node
	hasScript bool
}

// pageRoom is how much HTML is converted at once. A page's tree takes some thirty times its size.
var pageRoom = semaphore.NewWeighted(maxBody)

func freeRoom(size int64) {
	if size < maxBody/4 {
		pageRoom.Release(size)
		return
	}
	go func() {
		runtime.GC() // or the next tree would be built beside this one
		pageRoom.Release(size)
	}()
}

func (d *document) readPage(ctx context.Context, r *request) error {
	size := int64(len(d.from.body))
	if err := pageRoom.Acquire(ctx, size); err != nil {
		return err
	}
	defer freeRoom(size)
	p, err := parsePage(ctx, d.from)
	if err != nil {
		return err
	}
	d.title, d.isMarkdown = p.title, !r.raw
	if r.selector != nil {
		err = d.readSelection(ctx, p, r)
	} else {
		d.readMain(p, r.fragment)
	}
	if d.refresh = p.destination(len(d.Text)); d.refresh != nil {
		return nil
	}
	if len(d.Text) > markdown.MaxSize {
		return fmt.Errorf("as Markdown this page is over the limit of %d MiB; use selector or raw", markdown.MaxSize>>20)
	}
	return err
}

func (d *document) readMain(p *page, fragment string) {
	content := extract.Main(p.Get(0), p.Url, fragment)
	d.Document = markdown.Convert(content.Nodes, p.Url, p.base)
	switch {
	case content.IsFromData:
		d.notes = append(d.notes, "this page needs JavaScript, which fetch_url does not run; this is the text in the data that it carries, and may be incomplete")
	case p.hasScript && content.IsShell:
		d.notes = append(d.notes, "this page seems to need JavaScript, which fetch_url does not run, so there is little to read; "+
			"raw=true may show data in its source, or try the site's API or another source")
	case content.IsWholePage:
		d.notes = append(d.notes, "no main content stood out, so this is the whole page")
	case content.LacksComments:
		d.notes = append(d.notes, "readers' comments or reviews are left out; selector=body gives the whole page")
	}
}

func (d *document) readSelection(ctx context.Context, p *page, r *request) error {
	matches := outermost(ctx, p.Get(0), r.selector, nil)
	if len(matches) == 0 || ctx.Err() != nil {
		return errors.New("selector matches nothing on this page; leave it out, or use raw=true to see the markup")
	}
	if !r.raw {
		if d.Document = markdown.Convert(matches, p.Url, p.base); d.Text != "" {
			return nil
		}
		d.notes = append(d.notes, "what selector matches has no readable text, so this is its source")
	}
	var source strings.Builder
	for _, n := range matches {
		if err := html.Render(&source, n); err != nil {
			return err
		}
		source.WriteByte('\n')
	}
	d.Text, d.isMarkdown = source.String(), false
	return nil
}

// outermost appends the matches under n that are inside no other, so that no text comes twice.
func outermost(ctx context.Context, n *html.Node, selector cascadia.Selector, matches []*html.Node) []*html.Node {
	for child := n.FirstChild; child != nil && ctx.Err() == nil; child = child.NextSibling {
		if child.Type == html.ElementNode && selector.Match(child) {
			matches = append(matches, child)
		} else {
			matches = outermost(ctx, child, selector, matches)
		}
	}
	return matches
}

func parsePage(ctx context.Context, got *download) (*page, error) {
	root, err := parseHTML(ctx, got.utf8Body(), got.mediaType == "application/xhtml+xml")
	if err != nil {
		return nil, err
	}
	p := &page{Document: goquery.NewDocumentFromNode(root)}
	p.Url = got.url
	p.survey(root)
	if p.base == nil {
		p.base = got.url
	}
	return p, nil
}

// survey notes what belongs in the head, wherever sloppy markup has pushed it.
func (p *page) survey(root *html.Node) {
	dom.Find(root, func(n *html.Node) bool {
		switch n.DataAtom {
		case atom.Title:
			if p.title == "" && n.Namespace == "" {
				p.title = bridge.Abbreviate(dom.Text(n, 400), 300)
			}
		case atom.Base:
			if href := strings.TrimSpace(dom.Attr(n, "href")); href != "" && len(href) <= maxBase && p.base == nil {
				p.base, _ = weburl.Resolve(p.Url, href)
			}
		case atom.Meta:
			if p.refresh == nil && strings.EqualFold(dom.Attr(n, "http-equiv"), "refresh") {
				p.refresh = n
			}
		case atom.Script:
			p.hasScript = true
		}
		return false
	})
}

// destination returns where a <meta> refresh leads, if the page is only there to send its reader on.
func (p *page) destination(textSize int) *url.URL {
	if p.refresh == nil {
		return nil
	}
	content := strings.TrimSpace(dom.Attr(p.refresh, "content"))
	reference := strings.TrimLeft(content, "0123456789.")
	delay, _ := strconv.ParseFloat(content[:len(content)-len(reference)], 64)
	reference = strings.TrimLeft(reference, ";, \t")
	if name, value, found := strings.Cut(reference, "="); found && strings.EqualFold(strings.TrimSpace(name), "url") {
		reference = value
	}
	target, err := weburl.Resolve(p.base, strings.Trim(reference, `'" `))
	isStub := textSize < 1000 && delay <= 10
	isImmediate := delay == 0 && p.refresh.Parent.DataAtom != atom.Noscript
	if err != nil || reference == "" || !isStub && !isImmediate || !slices.Contains([]string{"http", "https"}, target.Scheme) ||
		target.Host == p.Url.Host && target.Scheme == p.Url.Scheme && target.RequestURI() == p.Url.RequestURI() {
		return nil
	}
	return target
}
