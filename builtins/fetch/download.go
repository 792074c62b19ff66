package fetch

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/web/weburl"
)

const (
	maxBody      = 32 << 20 // after decompression
	maxImage     = 5 << 20  // the most that model providers commonly accept
	maxErrorBody = 256 << 10
	maxRedirects = 10
	reuseFor     = 2 * time.Minute
)

var errTooManyRedirects = fmt.Errorf("stopped after %d redirects", maxRedirects)

// source is what to download.
type source struct {
	url       string
	wantsHTML bool // even where the site offers Markdown
}

// download is a response, read whole. It is shared through the cache, so never changed.
type download struct {
	url         *url.URL // the final one
	contentType string
	mediaType   string
	kind        kind
	body        []byte
	freshUntil  time.Time
}

func (f *fetcher) download(ctx context.Context, from source) (*download, error) {
	limited, cancel := context.WithTimeout(ctx, f.Timeout)
	defer cancel()
	got, err := f.get(limited, from)
	if err == nil {
		return got, nil
	}
	if ctx.Err() == nil && limited.Err() != nil {
		return nil, fmt.Errorf("the download was stopped at the time limit of %s; the site is slow or unreachable", f.Timeout)
	}
	return nil, explain(err)
}

// explain drops the layers of net/http's wording around a cause.
func explain(err error) error {
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("cannot look up %s (%s); check the address", failure.Name, failure.Err)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return failure.Err
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

func (f *fetcher) get(ctx context.Context, from source) (*download, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, from.url, nil)
	if err != nil {
		return nil, err
	}
	accept := "text/markdown, text/html;q=0.9, */*;q=0.8"
	if from.wantsHTML {
		accept = "text/html, */*;q=0.8"
	}
	request.Header = http.Header{"Accept": {accept}, "Accept-Encoding": {acceptedEncodings}, "User-Agent": {f.userAgent()}}
	if err := f.checkRobots(ctx, request.URL); err != nil {
		return nil, err
	}
	jar, _ := cookiejar.New(nil) // some sites redirect until their cookie comes back; it lasts for this download only
	client := http.Client{Transport: f.Network, Jar: jar, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return errTooManyRedirects
		}
		next.Header.Del("Referer")
		return f.checkRobots(ctx, next.URL)
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return receive(ctx, response)
}

func receive(ctx context.Context, response *http.Response) (*download, error) {
	got := &download{url: weburl.Clean(response.Request.URL), contentType: response.Header.Get("Content-Type")}
	if control := response.Header.Get("Cache-Control"); !strings.Contains(control, "no-store") && !strings.Contains(control, "no-cache") {
		got.freshUntil = time.Now().Add(reuseFor)
	}
	decoded := decompress(response.Body, response.Header.Get("Content-Encoding"))
	defer decoded.Close()
	body := bufio.NewReader(decoded)
	start, err := body.Peek(sniffSize)
	got.mediaType, got.kind = classify(got.contentType, start)
	if response.StatusCode >= http.StatusMultipleChoices {
		got.body, _ = io.ReadAll(io.LimitReader(body, maxErrorBody)) // the status matters more than a broken body
		return nil, statusError(ctx, response, got)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("the download broke off: %w", err)
	}
	limit := int64(maxBody)
	switch got.kind {
	case binaryKind:
		return nil, fmt.Errorf("this is %s (%s), which cannot be shown; fetch_url reads HTML, text, PDF and images", got.mediaType, declaredSize(response))
	case imageKind:
		limit = maxImage
	}
	var whole bytes.Buffer
	if response.ContentLength <= limit {
		whole.Grow(int(max(response.ContentLength, 0)) + bytes.MinRead)
		if _, err := whole.ReadFrom(io.LimitReader(body, limit+1)); err != nil {
			return nil, fmt.Errorf("the download broke off after %d bytes: %w", whole.Len(), err)
		}
	}
	if max(response.ContentLength, int64(whole.Len())) > limit {
		return nil, fmt.Errorf("this %s is over the limit of %d MiB; look for a smaller version", got.mediaType, limit>>20)
	}
	got.body = whole.Bytes()
	return got, nil
}

func declaredSize(response *http.Response) string {
	if response.ContentLength < 0 {
		return "size not given"
	}
	return fmt.Sprintf("%d bytes", response.ContentLength)
}

// statusError gives the status, and as much of the body as is likely to explain it.
func statusError(ctx context.Context, response *http.Response, got *download) error {
	message := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode))) + " from " + got.url.String()
	if wait := response.Header.Get("Retry-After"); wait != "" {
		message += " (Retry-After: " + bridge.Abbreviate(wait, 40) + ")"
	}
	if response.Header.Get("Cf-Mitigated") == "challenge" {
		return errors.New(message + ": the site shows a bot challenge, which only a browser can pass; try another source")
	}
	if got.kind == htmlKind || got.kind == textKind {
		if doc, err := convert(ctx, got, &request{}); err == nil && doc.Text+doc.title != "" {
			message += "\n\n" + bridge.Abbreviate(strings.TrimSpace(doc.title+"\n"+doc.Text), 600)
		}
	}
	return errors.New(message)
}
