package search

import (
	"net/http"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

func tavily() engine {
	return engine{
		name: "tavily", variable: "TAVILY_API_KEY", home: "https://api.tavily.com", path: "/search", keyless: tavily,
		request: func(q query, key string) message {
			header := http.Header{"Authorization": {"Bearer " + key}}
			if key == "" {
				header = http.Header{"X-Tavily-Access-Mode": {"keyless"}}
			}
			return jsonMessage(struct {
				Query   string   `json:"query"`
				Count   int      `json:"max_results"`
				Domains []string `json:"include_domains,omitempty"`
				Period  string   `json:"time_range,omitempty"`
			}{q.words, q.count, q.sites(), q.recency}, header)
		},
		parse: parseTavily,
	}
}

func parseTavily(body []byte) (hits []hit, err error) {
	var reply struct {
		Results []struct {
			Title   string `json:"title"`
			URL     string `json:"url"`
			Content string `json:"content"`
		} `json:"results"`
	}
	if jsonrpc.Unmarshal(body, &reply) != nil || reply.Results == nil {
		return nil, errUnexpected
	}
	for _, r := range reply.Results {
		hits = append(hits, hit{title: r.Title, url: r.URL, snippet: r.Content})
	}
	return hits, nil
}
