package search

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

func searxng() engine {
	return engine{
		name: "searxng", variable: "SEARXNG_URL", path: "/search",
		request: func(q query, _ string) message {
			parameters := url.Values{"q": {q.withOperators()}, "format": {"json"}}
			if q.recency != "" {
				parameters.Set("time_range", q.recency)
			}
			// Its bot limiter wants the last header, which browsers always send.
			return message{parameters: parameters, header: http.Header{"Accept": {"application/json, text/html"}, "Accept-Language": {"en"}}}
		},
		parse: parseSearXNG,
	}
}

func parseSearXNG(body []byte) (hits []hit, err error) {
	var reply struct {
		Results []struct {
			Title   string `json:"title"`
			URL     string `json:"url"`
			Content string `json:"content"`
			Date    string `json:"publishedDate"`
		} `json:"results"`
		Unresponsive [][]string `json:"unresponsive_engines"` // each a name and a cause
	}
	if jsonrpc.Unmarshal(body, &reply) != nil || reply.Results == nil {
		return nil, errUnexpected
	}
	if len(reply.Results) == 0 && len(reply.Unresponsive) > 0 {
		return nil, fmt.Errorf("its own engines failed (%s)", oneLine(strings.Join(reply.Unresponsive[0], ": "), maxTitle))
	}
	for _, r := range reply.Results {
		hits = append(hits, hit{r.Title, r.URL, r.Content, r.Date})
	}
	return hits, nil
}
