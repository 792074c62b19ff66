// Package weburl holds what fetch and search share: reading and tidying URLs, and the name that they go by.
package weburl

import (
	"net/url"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/version"
)

// UserAgent is how mcpbridge names itself to web sites, in the form that crawlers use.
func UserAgent() string { return "Mozilla/5.0 (compatible; mcpbridge/" + version.String() + ")" }

// Resolve makes reference absolute. Like a browser, it forgives line breaks and a stray percent sign.
func Resolve(base *url.URL, reference string) (*url.URL, error) {
	if resolved, err := base.Parse(reference); err == nil {
		return resolved, nil
	}
	var mended strings.Builder
	for i := range len(reference) {
		switch c := reference[i]; {
		case c < ' ':
		case c == '%' && (i+2 >= len(reference) || strings.Trim(reference[i+1:i+3], "0123456789abcdefABCDEF") != ""):
			mended.WriteString("%25")
		default:
			mended.WriteByte(c)
		}
	}
	return base.Parse(mended.String())
}

// Clean returns address without its credentials and tracking parameters. The rest of its query stays as it was written.
func Clean(address *url.URL) *url.URL {
	clean := *address
	clean.User = nil
	if clean.RawQuery != "" {
		clean.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(clean.RawQuery, "&"), isTracking), "&")
	}
	return &clean
}

func isTracking(parameter string) bool {
	name, _, _ := strings.Cut(parameter, "=")
	switch name {
	case "fbclid", "gclid", "dclid", "gbraid", "wbraid", "gad_source", "srsltid", "msclkid", "yclid", "twclid", "ttclid", "igshid",
		"mc_cid", "mc_eid", "mkt_tok", "_hsenc", "_hsmi", "_ga", "_gl", "ref_src":
		return true
	}
	return strings.HasPrefix(name, "utm_")
}
