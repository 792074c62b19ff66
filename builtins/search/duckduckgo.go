package search

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"

	"github.com/PuerkitoBio/goquery"
)

// duckDuckGo reads the page that the engine serves to browsers without JavaScript.
func duckDuckGo() engine {
	return engine{
		name: "duckduckgo", home: "https://html.duckduckgo.com", path: "/html/",
		request: func(q query, _ string) message {
			form := url.Values{"q": {q.withOperators()}, "b": {""}, "kl": {"wt-wt"}, "df": {q.recencyLetter()}}
			return message{
				header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Accept": {"text/html"}},
				body:   []byte(form.Encode()),
			}
		},
		parse: parseDuckDuckGo,
	}
}

func parseDuckDuckGo(body []byte) (hits []hit, err error) {
	page, err := goquery.NewDocumentFromReader(bytes.NewReader(body))
	if err != nil {
		return nil, errUnexpected
	}
	if page.Find("#challenge-form, .anomaly-modal__modal").Length() > 0 {
		return nil, errChallenge
	}
	if page.Find(".result__a, .no-results, .result--no-result").Length() == 0 {
		return nil, errUnexpected
	}
	results := page.Find(".result:not(.result--ad)")
	const most = 40 // over a real page's; in unclosed tags, each costs a pass over all the rest
	for _, result := range results.Slice(0, min(results.Length(), most)).EachIter() {
		link := result.Find(".result__a").First()
		address, err := url.Parse(link.AttrOr("href", ""))
		if err == nil && address.Path == "/l/" && address.Query().Has("uddg") {
			address, err = url.Parse(address.Query().Get("uddg"))
		}
		if err != nil || strings.HasSuffix(address.Host, "duckduckgo.com") && address.Path == "/y.js" { // an ad
			continue
		}
		hits = append(hits, hit{title: link.Text(), url: address.String(), snippet: result.Find(".result__snippet").Text()})
	}
	return hits, nil
}
