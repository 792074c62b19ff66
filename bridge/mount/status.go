package mount

import (
	"context"
	"errors"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/redact"
)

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
