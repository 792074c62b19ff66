package mount

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/version"
)

const (
	// So many notifications of one call, or bytes of them, wait for a slow host before further ones are dropped.
	maxQueued     = 10000
	maxQueuedSize = jsonrpc.MaxMessage
	// noticeWait bounds the sending of a message that has no answer.
	noticeWait = 5 * time.Second
)

// notRun marks a failure before the server could act, so that sending again is safe.
type notRun struct{ error }

func (e notRun) Unwrap() error { return e.error }

func wasNotRun(err error) bool {
	_, is := errors.AsType[notRun](err)
	return is
}

// errAnswered is why the context of a request ends when all went well.
var errAnswered = errors.New("answered")

var errSilent = errors.New("no answer or progress")

// transport carries messages to a server, and hands what comes back to its client.
type transport interface {
	send(ctx context.Context, message *jsonrpc.Message, headers map[string]string) error
	close()
}

// client is one connection to a server.
type client struct {
	name      string
	transport transport
	// announce receives notifications that belong to no request.
	announce func(*jsonrpc.Message)
	// manyHosts means that two requests may come from different people.
	manyHosts bool
	declared  bridge.JSON // our capabilities, for initialize

	// These are settled by the handshake.
	revision     atomic.Value // string
	capabilities bridge.Object
	instructions string

	life context.Context // its cause says why the connection ended
	end  context.CancelCauseFunc

	refusing atomic.Int32 // questions

	mu        sync.Mutex
	retired   error // why it takes no more requests
	lastID    int
	flights   []*flight                     // oldest first
	answering map[string]context.CancelFunc // the server's questions, by ID
}

// request is what a client is asked to send.
type request struct {
	method mcp.MCPMethod
	params bridge.Object
	// host receives the progress, logs and questions that the request causes. It may be nil.
	host bridge.Host
	// origin is set if a host sent this very request.
	origin *bridge.Origin
	// tool is the definition whose x-mcp-header arguments go into headers.
	tool *mcp.Tool
	// silence is how long the server may say nothing; zero is for ever.
	silence time.Duration
}

// flight is a request that awaits its response.
type flight struct {
	id     jsonrpc.Value
	host   bridge.Host
	asking atomic.Int32
	signal chan struct{}
	queue  []*jsonrpc.Message // guarded by client.mu
	queued int                // its bytes; likewise
	broken error              // likewise
}

var clientInfo = sync.OnceValue(func() jsonrpc.Value {
	return bridge.Object{}.With("name", jsonrpc.String("mcpbridge")).With("version", jsonrpc.String(version.String())).Encode()
})

func (c *client) speaks() string {
	revision, _ := c.revision.Load().(string)
	return revision
}

func (c *client) stateless() bool { return c.speaks() >= mcp.ProtocolVersion20260728 }

func (c *client) close(cause error) {
	c.end(cause)
	c.transport.close()
}

// retire ends the connection once the requests under way have met their own fate.
func (c *client) retire(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.retired = cause; len(c.flights) == 0 {
		c.end(cause)
	}
}

func (c *client) usable() bool {
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.retired == nil && c.life.Err() == nil
}

// roundTrip sends a request once and returns its result.
func (c *client) roundTrip(ctx context.Context, r request) (bridge.Object, error) {
	if c.life.Err() != nil {
		return nil, notRun{context.Cause(c.life)}
	}
	f := c.takeOff(r.host)
	defer c.land(f)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	heard, stopWatching := f.watch(r.silence, cancel)
	defer stopWatching()
	message, headers := c.compose(f.id, r)
	err := c.transport.send(ctx, message, headers)
	for err == nil {
		select {
		case <-f.signal:
			heard()
		case <-ctx.Done():
			err = ctx.Err()
		case <-c.life.Done():
			err = context.Cause(c.life)
		}
		// Even after the end: a server may answer and exit.
		response, broken := c.relayQueued(f)
		if response != nil {
			if cancel(errAnswered); response.Error != nil {
				return nil, response.Error
			}
			return response.Result, nil
		}
		err = cmp.Or(err, broken)
	}
	if ctx.Err() == nil {
		return nil, err
	}
	if c.life.Err() == nil && r.method != mcp.MethodInitialize && r.method != mcp.MethodServerDiscover {
		go c.notify(&jsonrpc.Message{Method: "notifications/cancelled", Params: bridge.Object{}.With("requestId", f.id)})
	}
	return nil, context.Cause(ctx)
}

// watch cancels a flight of which nothing is heard, unless it waits for a person.
func (f *flight) watch(silence time.Duration, cancel context.CancelCauseFunc) (heard, stop func()) {
	if silence == 0 {
		return func() {}, func() {}
	}
	timer := time.AfterFunc(silence, func() {
		if f.asking.Load() == 0 {
			cancel(fmt.Errorf("%w for %s", errSilent, silence))
		}
	})
	return func() { timer.Reset(silence) }, func() { timer.Stop() }
}

// compose puts a request into the server's revision.
func (c *client) compose(id jsonrpc.Value, r request) (*jsonrpc.Message, map[string]string) {
	var hostMeta bridge.Object
	if r.origin != nil {
		hostMeta = r.origin.Params.Object("_meta")
	}
	meta := hostMeta.Without("progressToken", mcp.MetaKeyProtocolVersion, mcp.MetaKeyClientInfo, mcp.MetaKeyClientCapabilities, mcp.MetaKeyLogLevel)
	if r.host != nil && (r.origin == nil || hostMeta.Get("progressToken") != nil) {
		meta = meta.With("progressToken", id)
	}
	var headers map[string]string
	if c.stateless() || r.method == mcp.MethodServerDiscover {
		var capabilities bridge.Object
		logLevel := hostMeta.Get(mcp.MetaKeyLogLevel)
		if r.host != nil {
			capabilities = bridge.Answerable(r.host.Capabilities())
			if hostMeta.Get(mcp.MetaKeyProtocolVersion) == nil {
				logLevel = jsonrpc.String("debug") // an older host's level is applied on the way back
			}
		}
		meta = meta.
			With(mcp.MetaKeyProtocolVersion, jsonrpc.String(mcp.ProtocolVersion20260728)).
			With(mcp.MetaKeyClientInfo, clientInfo()).
			With(mcp.MetaKeyClientCapabilities, capabilities.Encode()).
			With(mcp.MetaKeyLogLevel, logLevel)
		if _, overHTTP := c.transport.(*streamable); overHTTP {
			headers = mirrorHeaders(r)
		}
	}
	params := r.params
	if len(meta) > 0 {
		params = params.With("_meta", meta.Encode())
	}
	return &jsonrpc.Message{ID: id, Method: string(r.method), Params: params}, headers
}

func (c *client) takeOff(host bridge.Host) *flight {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	f := &flight{id: jsonrpc.Int(c.lastID), host: host, signal: make(chan struct{}, 1)}
	c.flights = append(c.flights, f)
	return f
}

func (c *client) land(f *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flights = slices.DeleteFunc(c.flights, func(other *flight) bool { return other == f })
	if c.retired != nil && len(c.flights) == 0 {
		c.end(c.retired)
	}
}

// relayQueued passes a flight's notifications to its host, in the caller's
// goroutine so that a slow host holds up no other, and returns any response.
func (c *client) relayQueued(f *flight) (response *jsonrpc.Message, broken error) {
	c.mu.Lock()
	queue, broken := f.queue, f.broken
	f.queue, f.queued = nil, 0
	c.mu.Unlock()
	for _, message := range queue {
		var progress bridge.Progress
		switch {
		case message.Method == "":
			return message, nil
		case f.host == nil:
		case message.Method == "notifications/message":
			f.host.Log(message.Params)
		case jsonrpc.Unmarshal(message.Params.Encode(), &progress) == nil:
			f.host.Progress(progress)
		}
	}
	return nil, broken
}

// notify sends a message that has no answer, at best effort.
func (c *client) notify(message *jsonrpc.Message) {
	ctx, cancel := context.WithTimeout(c.life, noticeWait)
	defer cancel()
	if err := c.transport.send(ctx, message, nil); err != nil {
		slog.Debug("cannot notify a mounted server", "server", c.name, "method", message.Method, "error", err)
	}
}
