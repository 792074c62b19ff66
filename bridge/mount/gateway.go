// Package mount offers other MCP servers' tools, prompts and resources as a
// bridge's own, whichever revision and transport either side speaks.
//
// What a server offers is cached, so a start lists it at once and runs the
// server only when it is first used. Messages stay raw JSON on their way through.
package mount

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/outbound"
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

	changes    atomic.Int64 // of any server's tools
	publishing sync.Mutex
	published  int64 // how many of the changes hosts can see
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
		outbound.Pause(ctx, backoff(failures+1))
	}
}

func (u *upstream) sync(ctx context.Context) error {
	c, err := u.connect(ctx, nil)
	if err != nil {
		return err
	}
	return u.refresh(ctx, c, listMethods...)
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
