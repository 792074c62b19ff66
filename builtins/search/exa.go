package search

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// exaQuery is what Exa's API and its MCP tool have in common.
type exaQuery struct {
	Query   string   `json:"query"`
	Count   int      `json:"numResults"`
	Domains []string `json:"includeDomains,omitempty"`
	Since   string   `json:"startPublishedDate,omitempty"`
}

func newExaQuery(q query) exaQuery {
	e := exaQuery{Query: q.words, Count: q.count, Domains: q.sites()}
	if days := map[string]int{"day": 1, "week": 7, "month": 31, "year": 366}[q.recency]; days > 0 {
		e.Since = time.Now().UTC().AddDate(0, 0, -days).Format(time.RFC3339)
	}
	return e
}

func exa() engine {
	return engine{
		name: "exa", variable: "EXA_API_KEY", home: "https://api.exa.ai", path: "/search", keyless: keylessExa,
		request: func(q query, key string) message {
			var body struct {
				exaQuery
				Contents struct {
					Highlights struct {
						Size int `json:"maxCharacters"`
					} `json:"highlights"`
				} `json:"contents"`
			}
			body.exaQuery, body.Contents.Highlights.Size = newExaQuery(q), maxSnippet
			return jsonMessage(body, http.Header{"X-Api-Key": {key}})
		},
		parse: parseExa,
	}
}

func parseExa(body []byte) (hits []hit, err error) {
	var reply struct {
		Results []struct {
			Title      string   `json:"title"`
			URL        string   `json:"url"`
			Date       string   `json:"publishedDate"`
			Text       string   `json:"text"`
			Highlights []string `json:"highlights"`
		} `json:"results"`
		RequestID string `json:"requestId"`
	}
	if jsonrpc.Unmarshal(body, &reply) != nil || reply.Results == nil && reply.RequestID == "" {
		return nil, errUnexpected
	}
	for _, r := range reply.Results {
		hits = append(hits, hit{r.Title, r.URL, cmp.Or(strings.Join(r.Highlights, " "), r.Text), r.Date})
	}
	return hits, nil
}

// keylessExa calls a tool of Exa's hosted MCP server, which needs no session. That tool returns the API's JSON as text.
func keylessExa() engine {
	const tool = "web_search_advanced_exa"
	return engine{
		name: "exa", home: "https://mcp.exa.ai", path: "/mcp",
		request: func(q query, _ string) message {
			arguments := jsonrpc.MustMarshal(struct {
				exaQuery
				TextSize      int  `json:"textMaxCharacters"`
				Highlights    bool `json:"enableHighlights"`
				HighlightSize int  `json:"highlightsMaxCharacters"`
			}{newExaQuery(q), maxSnippet, true, maxSnippet})
			return message{
				parameters: url.Values{"tools": {tool}},
				header:     http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}},
				body:       fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments),
			}
		},
		parse: parseExaCall,
	}
}

func parseExaCall(body []byte) ([]hit, error) {
	for line := range bytes.Lines(body) { // of an event stream, the response is the last event
		if data, isEvent := bytes.CutPrefix(line, []byte("data:")); isEvent {
			body = data
		}
	}
	var reply struct {
		Result struct {
			IsError bool `json:"isError"`
			Content []struct {
				Text string `json:"text"`
			} `json:"content"`
		} `json:"result"`
	}
	if jsonrpc.Unmarshal(body, &reply) != nil || len(reply.Result.Content) == 0 {
		return nil, errUnexpected
	}
	text := reply.Result.Content[0].Text
	if reply.Result.IsError {
		return nil, fmt.Errorf("it failed (%s)", oneLine(text, maxTitle))
	}
	return parseExa([]byte(text))
}
