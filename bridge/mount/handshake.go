package mount

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// discoverPatience is how long server/discover goes alone. Some older servers never answer it.
const discoverPatience = 500 * time.Millisecond

// declarable is what a server with sessions is told that we can answer: what the
// host can, or all if no one host is known. Roots are left out, since a server
// that is offered them may drop the folders that its own arguments name.
func declarable(host bridge.Host) bridge.JSON {
	if host == nil {
		return bridge.JSON(`{"elicitation":{"form":{},"url":{}},"sampling":{}}`)
	}
	return host.Capabilities().Only("elicitation", "sampling").Encode()
}

// dialect is how a server was last spoken to.
type dialect struct {
	Revision string `json:"revision,omitempty"`
	SSE      bool   `json:"sse,omitzero"`
}

// negotiate connects in the first way that works, beginning with the one that worked last.
func (u *upstream) negotiate(ctx context.Context, last dialect, declared bridge.JSON) (*client, error) {
	older := last.Revision != "" && last.Revision < mcp.ProtocolVersion20260728
	attempt := func(sse bool, handshake func(*client, context.Context) error) (*client, error) {
		c, err := u.dial(ctx, sse)
		if err != nil {
			return nil, err
		}
		c.declared = declared
		if err := handshake(c, ctx); err != nil {
			c.close(err)
			return nil, err
		}
		return c, nil
	}
	if last.SSE || u.entry.Type == "sse" {
		if c, err := attempt(true, (*client).initialize); !isWrongTransport(err) {
			return c, err
		}
	}
	first, second := (*client).probe, (*client).initialize // a probe can crash an older server
	if older {
		first, second = second, first // it may have been upgraded
	} else if last.Revision != "" {
		first = (*client).discover
	}
	c, err := attempt(false, first)
	if err == nil || ctx.Err() != nil || errors.Is(err, errNeedsLogin) {
		return c, err
	}
	if c, err = attempt(false, second); isWrongTransport(err) && u.entry.Type != "sse" {
		if c, sseErr := attempt(true, (*client).initialize); sseErr == nil {
			return c, nil
		}
	}
	return c, err
}

func isWrongTransport(err error) bool {
	failure, ok := errors.AsType[*statusError](err)
	return ok && slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, failure.status)
}

// probe finds out the era of a server never seen before.
func (c *client) probe(ctx context.Context) error {
	probing, cancel := context.WithCancel(ctx)
	defer cancel()
	var found bridge.Object
	discovered := make(chan error, 1)
	go func() {
		var err error
		found, err = c.roundTrip(probing, request{method: mcp.MethodServerDiscover})
		discovered <- err
	}()
	select {
	case err := <-discovered:
		if errors.Is(err, errNeedsLogin) {
			return err
		}
		if err == nil && c.adopt(found) == nil {
			return nil
		}
		return c.initialize(ctx)
	case <-time.After(discoverPatience):
	}
	// It is slow to start, or deaf to the probe. Whichever it is, it answers this.
	err := c.initialize(ctx)
	if _, refused := errors.AsType[*bridge.Error](err); refused && <-discovered == nil {
		return c.adopt(found)
	}
	return err
}

func (c *client) discover(ctx context.Context) error {
	found, err := c.roundTrip(ctx, request{method: mcp.MethodServerDiscover})
	if err != nil {
		return err
	}
	return c.adopt(found)
}

func (c *client) adopt(discovered bridge.Object) error {
	versions := discovered.Array("supportedVersions")
	if !slices.ContainsFunc(versions, func(v jsonrpc.Value) bool { return jsonrpc.Unquote(v) == mcp.ProtocolVersion20260728 }) {
		return fmt.Errorf("it speaks only %s", discovered.Get("supportedVersions"))
	}
	c.capabilities, c.instructions = discovered.Object("capabilities"), discovered.Text("instructions")
	c.revision.Store(mcp.ProtocolVersion20260728)
	return nil
}

func (c *client) initialize(ctx context.Context) error {
	result, err := c.roundTrip(ctx, request{method: mcp.MethodInitialize, params: bridge.Object{}.
		With("protocolVersion", jsonrpc.String(mcp.LATEST_LEGACY_PROTOCOL_VERSION)).
		With("capabilities", c.declared).
		With("clientInfo", clientInfo())})
	if err != nil {
		return err
	}
	c.capabilities, c.instructions = result.Object("capabilities"), result.Text("instructions")
	c.revision.Store(min(result.Text("protocolVersion"), mcp.LATEST_LEGACY_PROTOCOL_VERSION))
	return c.transport.send(ctx, &jsonrpc.Message{Method: "notifications/initialized"}, nil)
}
