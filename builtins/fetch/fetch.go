// Package fetch provides fetch_url, which reads a web page, PDF or other document for a model.
//
// A call downloads (download.go), converts by type (convert.go, page.go) and
// then chooses what to show (view.go).
package fetch

import (
	"cmp"
	"context"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/recent"
	"github.com/mcpbridge/mcpbridge/internal/web/weburl"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

// Options configure fetch_url. With none, it reaches public addresses only.
type Options struct {
	// Network decides which hosts can be reached.
	Network *sandbox.Network
	// UserAgent replaces the default User-Agent header.
	UserAgent string
	// RespectRobots refuses what a site's robots.txt disallows.
	RespectRobots bool
	// Timeout bounds one download with its redirects. Zero means 30 seconds.
	Timeout time.Duration
}

type arguments struct {
	URL      string `json:"url" desc:"http or https; a #fragment starts at that section"`
	Raw      bool   `json:"raw,omitempty" desc:"Return the source, unconverted"`
	Selector string `json:"selector,omitempty" desc:"CSS selector of the parts to return; body for the whole page"`
	Find     string `json:"find,omitempty" desc:"Return only the sections that best match these words"`
	bridge.Paged
}

type fetcher struct {
	Options

	downloads recent.Cache[source, *download] // for find and fragments, which read on in a page
	texts     recent.Cache[arguments, string] // for cursors
	robots    recent.Cache[string, robotRules]
}

// Tools returns fetch_url.
func Tools(options Options) []bridge.Tool {
	f := &fetcher{
		Options:   options,
		downloads: recent.Cache[source, *download]{MaxBytes: 16 << 20, Lifetime: 5 * time.Minute},
		texts:     recent.Cache[arguments, string]{MaxBytes: 64 << 20, Lifetime: 10 * time.Minute},
		robots:    recent.Cache[string, robotRules]{MaxBytes: 4 << 20, Lifetime: 10 * time.Minute},
	}
	f.Network = cmp.Or(f.Network, new(sandbox.Network))
	f.Timeout = cmp.Or(f.Timeout, 30*time.Second)
	return []bridge.Tool{bridge.NewTool(bridge.Tool{
		Name: "fetch_url",
		Description: "Read a URL: a page's main content as Markdown, a PDF's text, JSON, text or an image. " +
			"Runs no scripts. Up to 32 MiB; long results are paged, so prefer find.",
		Effect:    bridge.ReadOnly,
		OpenWorld: true,
	}, f.fetch)}
}

func (f *fetcher) userAgent() string {
	return cmp.Or(f.UserAgent, weburl.UserAgent())
}

func (f *fetcher) fetch(ctx context.Context, call *bridge.Call, args arguments) (bridge.Result, error) {
	if call.Arguments.Text("cursor") != "" {
		if text, found := f.texts.Get(args); found {
			return bridge.Text(text), nil
		}
	}
	request, err := parseRequest(args)
	if err != nil {
		return bridge.Result{}, err
	}
	doc, err := f.read(ctx, request)
	if err != nil {
		return bridge.Result{}, err
	}
	text := doc.view(request, call.Budget())
	if len(text) > call.Budget() {
		f.texts.Put(args, text, len(text))
	}
	return bridge.Result{Text: text, Images: doc.images}, nil
}

// read downloads and converts, following <meta> refreshes.
func (f *fetcher) read(ctx context.Context, request *request) (*document, error) {
	for range maxRedirects {
		got, err := f.obtain(ctx, request)
		if err != nil {
			return nil, err
		}
		request.fragment = cmp.Or(got.url.Fragment, request.fragment)
		doc, err := convert(ctx, got, request)
		if err != nil || doc.refresh == nil {
			return doc, err
		}
		request.aimAt(doc.refresh)
	}
	return nil, errTooManyRedirects
}

// obtain reuses a recent download only to read on in it. Any other call sees the page as it is now.
func (f *fetcher) obtain(ctx context.Context, request *request) (*download, error) {
	from := source{request.url.String(), request.raw || request.selector != nil}
	if request.selector == nil && (request.find != "" || request.fragment != "") {
		if got, found := f.downloads.Get(from); found && time.Now().Before(got.freshUntil) {
			return got, nil
		}
	}
	got, err := f.download(ctx, from)
	switch {
	case err != nil:
	case got.freshUntil.IsZero(): // the site asks that it not be kept, so it only displaces an older copy
		f.downloads.Put(from, new(download), 0)
	default:
		f.downloads.Put(from, got, cap(got.body))
	}
	return got, err
}
