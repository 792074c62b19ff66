package mount

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/outbound"
)

// refreshPause keeps a server that announces changes without end from keeping us busy.
const refreshPause = 50 * time.Millisecond

var errNothingToHear = errors.New("the server announces nothing")

// attend keeps the listing and subscriptions current until the connection ends.
func (u *upstream) attend(c *client) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	helpers.Go(func() { u.keepListening(c) })
	helpers.Go(func() { u.restoreSession(c) })
	helpers.Go(func() {
		for {
			if err := u.refresh(c.life, c, listMethods...); err != nil && c.life.Err() == nil {
				slog.Warn("cannot list what a mounted server offers", "server", u.entry.Name, "error", err)
			}
			outbound.Pause(c.life, refreshPause)
			select {
			case <-u.stale:
			case <-c.life.Done():
				return
			}
		}
	})
	<-c.life.Done()
	c.close(nil)
}

// hear takes a notification that belongs to no request.
func (u *upstream) hear(message *jsonrpc.Message) {
	switch {
	// Until a subscription was acknowledged, a change may have gone unannounced.
	case strings.HasSuffix(message.Method, "/list_changed"), message.Method == mcp.MethodNotificationSubscriptionsAcknowledged:
		select {
		case u.stale <- struct{}{}:
		default:
		}
	case message.Method == mcp.MethodNotificationResourceUpdated:
		// A host may have subscribed by either name.
		own := message.Params.Text("uri")
		for _, uri := range slices.Compact([]string{own, u.hostURI(own)}) {
			u.gateway.server.Announce(message.Method, message.Params.Without("_meta").With("uri", jsonrpc.String(uri)))
		}
	case message.Method == string(mcp.MethodNotificationElicitationComplete) && !u.gateway.options.ManyHosts:
		u.gateway.server.Announce(message.Method, message.Params.Without("_meta"))
	}
}

// restoreSession tells a server with sessions what its last one knew.
func (u *upstream) restoreSession(c *client) {
	if c.stateless() {
		return
	}
	if c.capabilities.Get("logging") != nil {
		// Each host's own level is applied on the way to it.
		_, _ = c.roundTrip(c.life, request{method: mcp.MethodSetLogLevel, params: bridge.Object{}.With("level", jsonrpc.String("debug"))})
	}
	for _, uri := range u.watchedURIs() {
		_, _ = c.roundTrip(c.life, request{method: mcp.MethodResourcesSubscribe, params: bridge.Object{}.With("uri", jsonrpc.String(uri))})
	}
}

func (u *upstream) watchedURIs() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Sorted(maps.Keys(u.watched))
}

// keepListening holds open the stream of announcements, where that takes a request.
func (u *upstream) keepListening(c *client) {
	for failures := 0; c.life.Err() == nil; failures++ {
		ctx, cancel := context.WithCancel(c.life)
		u.mu.Lock()
		u.relisten = cancel
		u.mu.Unlock()
		began := time.Now()
		if err := u.listen(ctx, c); errors.Is(err, errNothingToHear) {
			<-ctx.Done()
		}
		if time.Since(began) > lastBackoff {
			failures = 0
		}
		outbound.Pause(ctx, backoff(failures))
		cancel()
	}
}

func (u *upstream) listen(ctx context.Context, c *client) error {
	if !c.stateless() {
		if overHTTP, ok := c.transport.(*streamable); ok {
			return overHTTP.listen(ctx)
		}
		return errNothingToHear
	}
	var filter bridge.Object
	for _, kind := range []string{"tools", "prompts", "resources"} {
		if c.capabilities.Object(kind).Bool("listChanged") {
			filter = filter.With(kind+"ListChanged", jsonrpc.Bool(true))
		}
	}
	if uris := u.watchedURIs(); uris != nil {
		filter = filter.With("resourceSubscriptions", jsonrpc.MustMarshal(uris))
	}
	if filter == nil {
		return errNothingToHear
	}
	_, err := c.roundTrip(ctx, request{method: mcp.MethodSubscriptionsListen, params: bridge.Object{}.With("notifications", filter.Encode())})
	if _, refused := errors.AsType[*bridge.Error](err); refused {
		return errNothingToHear
	}
	return err
}

// setWatched subscribes to a resource, or unsubscribes.
func (u *upstream) setWatched(ctx context.Context, method mcp.MCPMethod, params bridge.Object) (bridge.Object, error) {
	c, err := u.connect(ctx, nil)
	if err == nil && !c.stateless() {
		_, err = u.send(ctx, request{method: method, params: params, silence: u.entry.timeout()})
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if delete(u.watched, params.Text("uri")); err == nil && method == mcp.MethodResourcesSubscribe {
		u.watched[params.Text("uri")] = true
	}
	if err == nil && c.stateless() && u.relisten != nil {
		u.relisten()
	}
	return nil, err
}
