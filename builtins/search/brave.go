package search

import (
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

func brave() engine {
	return engine{
		name: "brave", variable: "BRAVE_API_KEY", home: "https://api.search.brave.com", path: "/res/v1/web/search",
		request: func(q query, key string) message {
			parameters := url.Values{"q": {q.withOperators()}, "count": {strconv.Itoa(q.count)}, "text_decorations": {"false"}, "result_filter": {"web"}}
			if q.recency != "" {
				parameters.Set("freshness", "p"+q.recencyLetter())
			}
			return message{parameters: parameters, header: http.Header{"Accept": {"application/json"}, "X-Subscription-Token": {key}}}
		},
		parse: parseBrave,
	}
}

func parseBrave(body []byte) (hits []hit, err error) {
	var reply struct {
		Type string   `json:"type"`
		Web  struct { // absent when nothing is found
			Results []struct {
				Title       string `json:"title"`
				URL         string `json:"url"`
				Description string `json:"description"`
				PageAge     string `json:"page_age"`
			} `json:"results"`
		} `json:"web"`
	}
	if jsonrpc.Unmarshal(body, &reply) != nil || reply.Type != "search" && reply.Web.Results == nil {
		return nil, errUnexpected
	}
	unmarked := strings.NewReplacer("<strong>", "", "</strong>", "")
	plain := func(text string) string { return html.UnescapeString(unmarked.Replace(text)) }
	for _, r := range reply.Web.Results {
		hits = append(hits, hit{plain(r.Title), r.URL, plain(r.Description), r.PageAge})
	}
	return hits, nil
}
