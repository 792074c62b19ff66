package search

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/idna"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/web/weburl"
)

const (
	maxTitle   = 200
	maxSnippet = 400
)

// hit is one search result.
type hit struct{ title, url, snippet, date string }

// tidy keeps the first q.count hits that are web pages, on the site asked for, and no repeat of an earlier one.
func tidy(hits []hit, q query) (kept []hit) {
	site, _, _ := strings.Cut(q.site, "/")
	seen := map[string]bool{}
	for _, h := range hits {
		address, err := weburl.Resolve(new(url.URL), strings.TrimSpace(h.url))
		if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			continue
		}
		address = weburl.Clean(address)
		identity := bareHost(address.Host) + strings.TrimSuffix(address.Path, "/") + "?" + address.RawQuery
		if seen[identity] || site != "" && !strings.HasSuffix("."+bareHost(address.Hostname()), "."+bareHost(site)) {
			continue
		}
		seen[identity], h.url = true, address.String()
		if kept = append(kept, h); len(kept) == q.count {
			break
		}
	}
	return kept
}

func bareHost(host string) string {
	ascii, _ := idna.ToASCII(strings.ToLower(host))
	return strings.TrimPrefix(ascii, "www.")
}

// format writes the hits, shortening snippets as far as the budget needs.
func format(hits []hit, engine string, failures []string, budget int) string {
	ending := "Engine: " + engine
	if len(failures) > 0 {
		ending += " (after " + strings.Join(failures, "; ") + ")"
	}
	if len(hits) == 0 {
		return "No results; try other words or fewer filters.\n\n" + ending
	}
	for snippetSize := maxSnippet; ; snippetSize /= 2 {
		var text strings.Builder
		for i, h := range hits {
			fmt.Fprintf(&text, "[%d] %s\n%s\n", i+1, oneLine(cmp.Or(h.title, "(no title)"), maxTitle), h.url)
			if snippet := oneLine(h.snippet, snippetSize); snippet != "" {
				if day, _, _ := strings.Cut(h.date, "T"); day != "" {
					snippet = oneLine(day, 30) + ": " + snippet
				}
				text.WriteString(snippet + "\n")
			}
			text.WriteByte('\n')
		}
		if text.WriteString(ending); text.Len() <= budget || snippetSize <= 50 {
			return text.String()
		}
	}
}

func oneLine(text string, size int) string {
	return bridge.Gist(text, size)
}
