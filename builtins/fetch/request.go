package fetch

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/andybalholm/cascadia"

	"github.com/mcpbridge/mcpbridge/internal/web/weburl"
)

// Limits of the arguments, in bytes.
const (
	maxURL   = 16 << 10
	maxQuery = 1000 // find and selector
)

// request is a call's arguments, checked.
type request struct {
	url      *url.URL // without its fragment
	fragment string
	raw      bool
	selector cascadia.Selector
	find     string
}

func parseRequest(args arguments) (*request, error) {
	if len(args.URL) > maxURL || len(args.Find) > maxQuery || len(args.Selector) > maxQuery {
		return nil, fmt.Errorf("url takes up to %d bytes, and find and selector up to %d", maxURL, maxQuery)
	}
	target, err := parseURL(args.URL)
	if err != nil {
		return nil, err
	}
	r := &request{raw: args.Raw, find: strings.TrimSpace(args.Find)}
	r.aimAt(target)
	if strings.TrimSpace(args.Selector) != "" {
		if r.selector, err = cascadia.Compile(args.Selector); err != nil {
			return nil, fmt.Errorf("selector is not valid CSS: %w", err)
		}
	}
	return r, nil
}

func parseURL(text string) (*url.URL, error) {
	text = strings.Trim(text, " \t\r\n<>")
	if text == "" {
		return nil, errors.New("url is empty; give one such as https://example.com/page")
	}
	if !strings.Contains(text[:strings.IndexAny(text+"?", "?#")], "://") {
		text = likelyScheme(text) + strings.TrimPrefix(text, "//")
	}
	target, err := weburl.Resolve(new(url.URL), text)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Hostname() == "" {
		return nil, errors.New("url must be an http or https address, such as https://example.com/page")
	}
	target.RawQuery = strings.ReplaceAll(target.RawQuery, " ", "%20")
	return target, nil
}

// likelyScheme completes an address typed without one, as a browser's address bar does.
func likelyScheme(text string) string {
	parsed, err := url.Parse("//" + strings.TrimPrefix(text, "//"))
	if err != nil || parsed.User != nil || strings.HasSuffix(parsed.Host, ":") { // such as mailto:a@example.com or file:/a
		return ""
	}
	if _, err := netip.ParseAddr(parsed.Hostname()); err == nil || parsed.Hostname() == "localhost" {
		return "http://"
	}
	return "https://"
}

func (r *request) aimAt(target *url.URL) {
	r.url, r.fragment = weburl.Clean(target), cmp.Or(target.Fragment, r.fragment)
	r.url.User, r.url.Fragment, r.url.RawFragment = target.User, "", ""
	if r.selector == nil {
		r.url = rawFile(r.url)
	}
}

// rawFile turns the address of GitHub's view of a file into that of the file itself.
func rawFile(target *url.URL) *url.URL {
	parts := strings.SplitN(target.Path, "/", 5) // "", owner, repository, "blob", ref and path
	if strings.TrimPrefix(strings.ToLower(target.Host), "www.") != "github.com" || len(parts) < 5 || parts[3] != "blob" {
		return target
	}
	return &url.URL{Scheme: "https", Host: "raw.githubusercontent.com", Path: "/" + parts[1] + "/" + parts[2] + "/" + parts[4]}
}
