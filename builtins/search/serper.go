package search

import (
	"net/http"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

func serper() engine {
	return engine{
		name: "serper", variable: "SERPER_API_KEY", home: "https://google.serper.dev", path: "/search",
		request: func(q query, key string) message {
			body := struct {
				Query  string `json:"q"`
				Count  int    `json:"num"`
				Period string `json:"tbs,omitempty"`
			}{Query: q.withOperators(), Count: q.count}
			if q.recency != "" {
				body.Period = "qdr:" + q.recencyLetter()
			}
			return jsonMessage(body, http.Header{"X-Api-Key": {key}})
		},
		parse: parseSerper,
	}
}

func parseSerper(body []byte) (hits []hit, err error) {
	var reply struct {
		Organic []struct {
			Title   string `json:"title"`
			Link    string `json:"link"`
			Snippet string `json:"snippet"`
			Date    string `json:"date"`
		} `json:"organic"`
	}
	if jsonrpc.Unmarshal(body, &reply) != nil || reply.Organic == nil {
		return nil, errUnexpected
	}
	for _, r := range reply.Organic {
		hits = append(hits, hit{r.Title, r.Link, r.Snippet, r.Date})
	}
	return hits, nil
}
