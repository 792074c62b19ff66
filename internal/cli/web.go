package cli

import (
	"context"

	"golang.org/x/net/http/httpguts"

	"github.com/mcpbridge/mcpbridge/builtins/fetch"
	"github.com/mcpbridge/mcpbridge/builtins/search"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

type webFlags struct {
	AllowHost     []string `placeholder:"HOST[:PORT]" help:"Let fetch reach this host, even a private or loopback one."`
	DenyHost      []string `placeholder:"GLOB" help:"Keep fetch from these hosts; '*' leaves only the allowed ones."`
	UserAgent     string   `placeholder:"TEXT" help:"The User-Agent header that fetch sends."`
	RespectRobots bool     `help:"Have fetch obey robots.txt."`
	SearchEngine  []string `placeholder:"NAME" help:"Engines in the order to try, from duckduckgo, brave, serper, tavily, exa and searxng. Default: those with a key set, else duckduckgo,tavily,exa with no key."`
	SearchURL     string   `placeholder:"URL" help:"The first engine's endpoint. With no engine named and no key set, a SearXNG instance."`
}

func (a *app) addWeb(context.Context) error {
	f := a.flags.Web
	if a.flags.names("fetch") {
		network, err := sandbox.NewNetwork(cleanList(f.AllowHost), cleanList(f.DenyHost))
		if err != nil {
			return usageError{err}
		}
		if !httpguts.ValidHeaderFieldValue(f.UserAgent) {
			return usageErrorf("--user-agent must be one line of text")
		}
		a.server.Add(fetch.Tools(fetch.Options{Network: network, UserAgent: f.UserAgent, RespectRobots: f.RespectRobots})...)
	}
	if a.flags.names("search") {
		options := a.searchOptions()
		if err := options.Check(); err != nil {
			return usageError{err}
		}
		a.server.Add(search.Tools(options)...)
	}
	return nil
}

func (a *app) searchOptions() search.Options {
	return search.Options{Engines: cleanList(a.flags.Web.SearchEngine), URL: a.flags.Web.SearchURL, Getenv: a.getenv}
}
