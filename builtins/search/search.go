// Package search provides web_search, which asks search engines in turn until one answers.
package search

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

const fetchTool = "fetch_url"

const maxQuery = 2000

type arguments struct {
	Query      string `json:"query" desc:"Words to search for, or a URL to read"`
	MaxResults int    `json:"max_results,omitempty" default:"8" min:"1" max:"20" desc:"1 to 20"`
	Site       string `json:"site,omitempty" desc:"Only this domain"`
	Recency    string `json:"recency,omitempty" enum:"day,week,month,year"`
	// Cursor is fetch_url's and is passed on, so it is not bridge.Paged.
	Cursor string `json:"cursor,omitempty" desc:"For the next page of a URL"`
}

// query is what an engine is asked.
type query struct {
	words   string
	count   int
	site    string // a host, perhaps with a path
	recency string
}

// withOperators is the query for an engine that has no parameter for the site.
func (q query) withOperators() string {
	if q.site == "" {
		return q.words
	}
	return q.words + " site:" + q.site
}

// recencyLetter is d, w, m, y or "", as several engines spell it.
func (q query) recencyLetter() string { return q.recency[:min(len(q.recency), 1)] }

// sites is the filter of an engine that takes a list.
func (q query) sites() []string { return strings.Fields(q.site) }

type searcher struct{ services func() ([]*service, error) }

// Tools returns web_search. If [Options.Check] would fail, so does each search.
func Tools(options Options) []bridge.Tool {
	s := &searcher{sync.OnceValues(options.services)}
	return []bridge.Tool{s.tool()}
}

func (s *searcher) tool() bridge.Tool {
	return bridge.NewTool(bridge.Tool{
		Name:        "web_search",
		Description: "Search the web. Returns titles, URLs and snippets.",
		Effect:      bridge.ReadOnly,
		OpenWorld:   true,
	}, s.search)
}

func (s *searcher) search(ctx context.Context, call *bridge.Call, args arguments) (bridge.Result, error) {
	if isURL(args.Query) {
		return fetch(ctx, call, args)
	}
	q, err := parseQuery(args)
	if err != nil {
		return bridge.Result{}, err
	}
	services, err := s.services()
	if err != nil {
		return bridge.Result{}, err
	}
	var failures []string
	for i, service := range services {
		hits, err := service.ask(ctx, q, i == len(services)-1)
		if err == nil {
			return bridge.Text(format(tidy(hits, q), service.name, failures, call.Budget())), nil
		}
		if ctx.Err() != nil {
			return bridge.Result{}, ctx.Err()
		}
		failures = append(failures, service.name+": "+err.Error())
	}
	return bridge.Result{}, fmt.Errorf("no search engine answered:\n%s\nTry again later; the user can choose other engines with --search-engine", strings.Join(failures, "\n"))
}

func parseQuery(args arguments) (query, error) {
	q := query{words: strings.Join(strings.Fields(args.Query), " "), count: args.MaxResults, recency: args.Recency}
	switch {
	case q.words == "":
		return q, errors.New("query is empty; give some words to search for")
	case len(q.words) > maxQuery:
		return q, fmt.Errorf("query is over the limit of %d bytes; use fewer words", maxQuery)
	case args.Cursor != "":
		return q, errors.New("cursor is only for a query that is a URL; raise max_results for more results")
	}
	if site := strings.TrimPrefix(strings.TrimSpace(args.Site), "site:"); site != "" {
		_, rest, hasScheme := strings.Cut(site, "://")
		if !hasScheme {
			rest = site
		}
		parsed, err := url.Parse("//" + strings.TrimLeft(rest, "*."))
		if err != nil || parsed.Hostname() == "" || len(site) > maxQuery || strings.ContainsAny(site, " \t\n\",") {
			return q, errors.New("site must be one domain, such as go.dev")
		}
		q.site = strings.ToLower(parsed.Hostname()) + strings.TrimSuffix(parsed.EscapedPath(), "/")
	}
	return q, nil
}

func isURL(text string) bool {
	text = strings.ToLower(strings.TrimSpace(text))
	return (strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://")) && !strings.ContainsAny(text, " \t\r\n")
}

// fetch reads a URL through fetch_url, with its rules. The cursor that comes back suits either tool.
func fetch(ctx context.Context, call *bridge.Call, args arguments) (bridge.Result, error) {
	if !call.CanInvoke(fetchTool) {
		// It is not searched for either: a URL can hold what no engine should see.
		return bridge.Result{}, errors.New("this query is a URL, and fetch_url is not available here (see --tools); search for words instead")
	}
	forwarded := bridge.Object{}.With("url", jsonrpc.String(args.Query))
	if args.Cursor != "" {
		forwarded = forwarded.With("cursor", jsonrpc.String(args.Cursor))
	}
	return call.Invoke(ctx, bridge.Request{Tool: fetchTool, Arguments: forwarded.Encode()})
}
