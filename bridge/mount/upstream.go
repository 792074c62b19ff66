package mount

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/outbound"
)

const (
	// startWait allows for npx downloading a package.
	startWait    = 2 * time.Minute
	firstBackoff = 250 * time.Millisecond
	lastBackoff  = time.Minute
	// maxRounds bounds how often one request is asked for more input.
	maxRounds = 32
	// relayedState marks a server's requestState, which the bridge would take for its own if that server is a bridge too.
	relayedState = "relayed."
)

var errClosed = errors.New("the bridge is shutting down")

// upstream is one mounted server, whether or not it runs.
type upstream struct {
	gateway   *Gateway
	entry     Entry // expanded
	cachePath string
	mustList  bool // it has resources or prompts, but the cached ones are not for this folder

	mu       sync.Mutex
	listing  *listing // never nil, never changed in place
	current  *client
	starting *start
	failure  error // of the last start
	failures int
	retryAt  time.Time
	watched  map[string]bool // resource URIs
	relisten context.CancelFunc

	remembering sync.Mutex    // orders changes of the listing
	stale       chan struct{} // signalled when the server says that a list changed
}

// start is one attempt to connect, shared by all who wait for it.
type start struct {
	declared bridge.JSON
	done     chan struct{}
	client   *client
	err      error
}

// connect returns the live connection, starting the server if need be. host, who wants it, may be nil.
func (u *upstream) connect(ctx context.Context, host bridge.Host) (*client, error) {
	if u.gateway.options.ManyHosts {
		host = nil
	}
	u.mu.Lock()
	switch c := u.current; {
	case c.usable():
		u.mu.Unlock()
		return c, nil
	case u.entry.Fault != nil:
		u.mu.Unlock()
		return nil, u.entry.Fault
	case u.starting == nil:
		attempt := &start{declared: declarable(host), done: make(chan struct{})}
		if !u.gateway.background(func() { u.start(attempt) }) {
			u.mu.Unlock()
			return nil, errClosed
		}
		u.starting = attempt
	}
	attempt := u.starting
	u.mu.Unlock()
	select {
	case <-attempt.done:
		return attempt.client, attempt.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// live returns the connection, or nil if the server is not running.
func (u *upstream) live() *client {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.current.usable() {
		return nil
	}
	return u.current
}

func (u *upstream) dial(ctx context.Context, sse bool) (c *client, err error) {
	c = &client{name: u.entry.Name, manyHosts: u.gateway.options.ManyHosts, announce: u.hear, answering: map[string]context.CancelFunc{}}
	c.life, c.end = context.WithCancelCause(u.gateway.life)
	switch {
	case u.entry.URL == "":
		err = startChild(u.entry, c)
	case sse:
		err = openSSE(ctx, newRemote(u.entry), c)
	default:
		c.transport = &streamable{remote: newRemote(u.entry), client: c}
	}
	if err != nil {
		c.end(err)
		return nil, err
	}
	return c, nil
}

// send makes one request, again only if the server cannot have acted on it.
func (u *upstream) send(ctx context.Context, r request) (result bridge.Object, err error) {
	for range 2 {
		var c *client
		if c, err = u.connect(ctx, r.host); err != nil {
			return nil, fmt.Errorf("the server %q is unavailable: %s", u.entry.Name, err.Error())
		}
		if !c.stateless() {
			r.params = r.params.Without("requestState", "inputResponses")
		}
		if result, err = c.roundTrip(ctx, r); !wasNotRun(err) {
			break
		}
	}
	if errors.Is(err, errSilent) {
		err = fmt.Errorf(`%w, its entry's "timeout"`, err)
	}
	switch _, isServers := errors.AsType[*bridge.Error](err); {
	case err == nil || isServers:
		return result, err
	case wasNotRun(err), errors.Is(err, errNeedsLogin):
		return nil, fmt.Errorf("the server %q is unavailable: %w", u.entry.Name, err)
	}
	return nil, fmt.Errorf("the call may or may not have run, and was not sent again, as the server %q failed: %w", u.entry.Name, err)
}

// forward sends a host's request and sees it through to its result. A host that
// can retry gets input_required as it is; for any other, we ask and retry.
func (u *upstream) forward(ctx context.Context, r request) (bridge.Object, error) {
	r.silence = u.entry.timeout()
	hostRetries := r.origin != nil && r.origin.Retries
	original := r.params
	if hostRetries {
		r.params = slices.Concat(r.params, r.origin.Params.Only("requestState", "inputResponses"))
		if state, wrapped := strings.CutPrefix(r.params.Text("requestState"), relayedState); wrapped {
			r.params = r.params.With("requestState", jsonrpc.String(state))
		}
	}
	for round := 0; ; round++ {
		result, err := u.send(ctx, r)
		if state := result.Text("requestState"); hostRetries && state != "" {
			result = result.With("requestState", jsonrpc.String(relayedState+state))
		}
		if err != nil || hostRetries {
			return result, err
		}
		if result.Text("resultType") != string(mcp.ResultTypeInputRequired) {
			return withoutServerInfo(result.Without("resultType")), nil
		}
		if round == maxRounds {
			return nil, fmt.Errorf("the server %q asked for more input over %d times, which is the limit", u.entry.Name, maxRounds)
		}
		var answers bridge.Object
		for _, wanted := range result.Object("inputRequests") {
			question, _ := jsonrpc.ParseObject(wanted.Value)
			answer, err := r.host.Ask(ctx, question.Text("method"), question.Object("params"))
			if err != nil {
				return nil, fmt.Errorf("the server %q needs %s: %s", u.entry.Name, question.Text("method"), err.Error())
			}
			answers = answers.With(wanted.Name, answer.Encode())
		}
		r.params = original.With("inputResponses", answers.Encode()).With("requestState", result.Get("requestState"))
	}
}

func withoutServerInfo(result bridge.Object) bridge.Object {
	if meta := result.Object("_meta").Without(mcp.MetaKeyServerInfo); len(meta) > 0 {
		return result.With("_meta", meta.Encode())
	}
	return result.Without("_meta")
}

// start connects, after any backoff, and then attends to the connection for as long as it lives.
func (u *upstream) start(attempt *start) {
	u.mu.Lock()
	last, pause, failure := u.listing, time.Until(u.retryAt), u.failure
	u.mu.Unlock()
	ctx, cancel := context.WithTimeoutCause(u.gateway.life, startWait, fmt.Errorf("it did not answer within %s", startWait))
	defer cancel()
	backingOff := pause > time.Second
	switch {
	case backingOff:
		attempt.err = fmt.Errorf("%w (it is tried again after %s)", failure, pause.Round(time.Second))
	case outbound.Pause(ctx, pause):
		attempt.client, attempt.err = u.negotiate(ctx, last.dialect, attempt.declared)
	default:
		attempt.err = errClosed
	}

	u.mu.Lock()
	u.starting, u.current = nil, attempt.client
	if attempt.err == nil {
		u.failure, u.failures = nil, 0
	} else if !backingOff {
		u.failure, u.retryAt = attempt.err, time.Now().Add(backoff(u.failures))
		u.failures++
	}
	u.mu.Unlock()
	close(attempt.done)
	if c := attempt.client; c != nil {
		u.attend(c)
		slog.Debug("a mounted server ended", "server", u.entry.Name, "cause", context.Cause(c.life))
	}
}

func backoff(failures int) time.Duration { return min(firstBackoff<<min(failures, 10), lastBackoff) }
