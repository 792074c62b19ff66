// Package mount offers other MCP servers' tools, prompts and resources as a
// bridge's own, whichever revision and transport either side speaks.
//
// What a server offers is cached, so a start lists it at once and runs the
// server only when it is first used. Messages stay raw JSON on their way through.
package mount

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/redact"
)

// How long a first tools/list waits for a server never seen before, and for one that failed to start last time.
const (
	firstListWait = 5 * time.Second
	laterListWait = 250 * time.Millisecond
)

// Options configure a Gateway. The zero value is usable.
type Options struct {
	// Getenv fills in the entries' variables; default os.Getenv.
	Getenv func(name string) string
	// Lazy offers tools through list_mcp_tools, load_tools and call_tool, but
	// for those of the servers that Preload names.
	Lazy    bool
	Preload []string
	// ManyHosts says that calls may come from different people, as over HTTP.
	ManyHosts bool
}

// Gateway supervises mounted servers.
type Gateway struct {
	server    *bridge.Server
	options   Options
	upstreams []*upstream

	life    context.Context
	end     context.CancelCauseFunc
	closing sync.Mutex
	running sync.WaitGroup

	publishing sync.Mutex
}

// Mount adds the entries' servers to server, and returns without waiting for any.
func Mount(server *bridge.Server, entries []Entry, options Options) *Gateway {
	if options.Getenv == nil {
		options.Getenv = os.Getenv
	}
	g := &Gateway{server: server, options: options, upstreams: make([]*upstream, len(entries))}
	g.life, g.end = context.WithCancelCause(context.Background())
	var loading sync.WaitGroup
	for i, written := range entries {
		loading.Go(func() { g.upstreams[i] = g.load(written) })
	}
	loading.Wait()
	server.Add(g.ownTools()...)
	server.AddCatalog(catalog{g})
	g.publish()
	for _, u := range g.upstreams {
		if known := u.offered(); known.Items == nil && u.entry.Fault == nil {
			wait := firstListWait
			if known.Failure != "" {
				wait = laterListWait
			}
			ready := make(chan struct{})
			server.Await(ready)
			g.background(func() { u.discover(ready, wait) })
		}
	}
	return g
}

func (g *Gateway) load(written Entry) *upstream {
	u := &upstream{gateway: g, listing: new(listing), watched: map[string]bool{}, stale: make(chan struct{}, 1)}
	var fault error
	if u.entry, fault = written.Expand(g.options.Getenv); fault != nil {
		slog.Warn("a server cannot be mounted", "server", written.Name, "reason", fault)
		u.entry.Fault, u.failure = fault, fault
		return u
	}
	if !written.expanded {
		u.cachePath = cachePathFor(u.entry)
		u.listing = loadListing(u.cachePath)
		u.forgetOtherFolder()
	}
	return u
}

// discover lists a server that has never answered, trying until it does.
func (u *upstream) discover(ready chan struct{}, wait time.Duration) {
	ctx := u.gateway.life
	release := sync.OnceFunc(func() { close(ready) })
	defer release()
	defer time.AfterFunc(wait, func() {
		if u.offered().Failure == "" {
			u.rememberFailure(fmt.Errorf("it did not answer within %s", wait))
		}
		release()
	}).Stop()
	for failures := 0; ; failures++ {
		err := u.sync(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		if failures == 0 {
			slog.Warn("a mounted server is unavailable", "server", u.entry.Name, "error", err)
			u.rememberFailure(err)
			release()
		}
		sleep(ctx, backoff(failures+1))
	}
}

func (u *upstream) sync(ctx context.Context) error {
	c, err := u.connect(ctx, nil)
	if err != nil {
		return err
	}
	return u.refresh(ctx, c, listMethods...)
}

// Sync connects to every server and refreshes what it offers, until ctx ends.
func (g *Gateway) Sync(ctx context.Context) []Status { return g.sync(ctx, true) }

// Warm is Sync for just the servers whose tools are not cached.
func (g *Gateway) Warm(ctx context.Context) []Status { return g.sync(ctx, false) }

func (g *Gateway) sync(ctx context.Context, cachedToo bool) []Status {
	statuses := g.Statuses()
	var syncing sync.WaitGroup
	for i, u := range g.upstreams {
		if !cachedToo && u.offered().Items != nil {
			continue
		}
		syncing.Go(func() {
			err := u.sync(ctx)
			if errors.Is(err, context.DeadlineExceeded) {
				err = errors.New("it did not answer in time")
			}
			if statuses[i] = u.status(); err != nil && !errors.Is(err, context.Canceled) {
				u.rememberFailure(err)
				statuses[i].State, statuses[i].Error = "failed", redact.Likely(err.Error())
			}
		})
	}
	syncing.Wait()
	return statuses
}

// Status is how one server stands.
type Status struct {
	Name     string `json:"name"`
	State    string `json:"state"` // running, idle (starts on first use), starting or failed
	Revision string `json:"revision,omitempty"`
	Tools    int    `json:"tools"`
	Error    string `json:"error,omitempty"`
}

// Statuses says how the servers stand, without starting any.
func (g *Gateway) Statuses() []Status {
	statuses := make([]Status, len(g.upstreams))
	for i, u := range g.upstreams {
		statuses[i] = u.status()
	}
	return statuses
}

func (u *upstream) status() Status {
	u.mu.Lock()
	defer u.mu.Unlock()
	status := Status{Name: u.entry.Name, State: "idle", Revision: u.listing.Revision, Tools: len(u.listing.Items[mcp.MethodToolsList])}
	switch {
	case u.failure != nil:
		status.State, status.Error = "failed", redact.Likely(u.failure.Error())
	case u.listing.Failure != "":
		status.State, status.Error = "failed", u.listing.Failure
	case u.current.usable():
		status.State = "running"
	case u.starting != nil:
		status.State = "starting"
	}
	return status
}

// background runs work that Close waits for, unless Close has begun.
func (g *Gateway) background(work func()) bool {
	g.closing.Lock()
	defer g.closing.Unlock()
	if g.life.Err() == nil {
		g.running.Go(work)
	}
	return g.life.Err() == nil
}

// Close stops every server.
func (g *Gateway) Close() {
	g.closing.Lock()
	g.end(errClosed)
	g.closing.Unlock()
	g.running.Wait()
}

// item is a tool or prompt under the name that hosts see.
type item struct {
	upstream   *upstream
	name       string
	definition bridge.Object
}

// named gives every server's tools or prompts their names. One that is to keep
// its own takes the prefix after all where that name is taken.
func (g *Gateway) named(method mcp.MCPMethod) (items []item) {
	taken := map[string]bool{}
	for _, u := range g.upstreams {
		for _, encoded := range u.offered().Items[method] {
			definition, _ := jsonrpc.ParseObject(encoded)
			name := exposedName(u.entry.Name, definition.Text("name"), u.entry.Prefix == nil || *u.entry.Prefix)
			if own, exists := g.server.Tool(name); taken[name] || (method == mcp.MethodToolsList && exists && own.Mounted == nil) {
				name = exposedName(u.entry.Name, definition.Text("name"), true)
			}
			taken[name] = true
			items = append(items, item{u, name, definition})
		}
	}
	return items
}

func (g *Gateway) publish() {
	g.publishing.Lock()
	defer g.publishing.Unlock()
	items := g.named(mcp.MethodToolsList)
	tools := make([]bridge.Tool, len(items))
	for i, item := range items {
		tools[i] = item.tool()
		tools[i].Unlisted = g.options.Lazy && !slices.Contains(g.options.Preload, item.upstream.entry.Name)
	}
	g.server.Replace("mounted", tools)
}

func (i item) tool() bridge.Tool {
	server := i.upstream.entry.Name
	tool := bridge.Tool{
		Name: i.name, Description: i.definition.Text("description"), InputSchema: i.definition.Get("inputSchema"),
		Timeout: bridge.NoTimeout,
		Mounted: &bridge.Mounted{Server: server, FullName: prefixed(server, i.definition.Text("name")), Definition: i.definition},
	}
	if i.definition.Object("annotations").Bool("readOnlyHint") {
		tool.Effect = bridge.ReadOnly
	}
	tool.Handler = func(ctx context.Context, call *bridge.Call) (bridge.Result, error) {
		r := request{
			method: mcp.MethodToolsCall, host: call.Host, origin: call.Origin,
			params: i.definition.Only("name").With("arguments", call.Arguments.Encode()),
		}
		if bytes.Contains(tool.InputSchema, []byte("x-mcp-header")) {
			r.tool = &mcp.Tool{RawInputSchema: []byte(tool.InputSchema)}
		}
		result, err := i.upstream.forward(ctx, r)
		if err != nil {
			return bridge.Result{}, err
		}
		if call.Origin == nil || !call.Origin.Retries {
			result = fitResult(result)
		}
		return bridge.Result{Relayed: append(bridge.Object{}, result...), IsError: result.Bool("isError")}, nil
	}
	return tool
}
