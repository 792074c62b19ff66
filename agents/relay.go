package agents

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
)

// askingGrace is how much longer than it meant to a call waits once it has put a question.
const askingGrace = 5 * time.Second

// relay is a run's Host. The run outlives the call that began it, so its
// progress and questions go to whichever call waits for it now.
type relay struct {
	// offers carries a waiting call to a question that needs one.
	offers chan *waiter
	// floor is held for a whole question, so that the person gets one at a time.
	floor chan struct{}

	mu           sync.Mutex
	waiters      []*waiter
	capabilities bridge.Object // of the last call to wait
	doing        string
}

// waiter is one call's wait for a run.
type waiter struct {
	relay     *relay
	host      bridge.Host
	call      context.Context
	left      atomic.Bool
	cancelled context.Context // unlike call, it does not end when the call returns
	cancel    context.CancelFunc
}

func newRelay() *relay {
	return &relay{offers: make(chan *waiter), floor: make(chan struct{}, 1), doing: "starting"}
}

// join passes progress to a call from now on. Its attend must follow.
func (r *relay) join(call context.Context, host bridge.Host) *waiter {
	w := &waiter{relay: r, host: host, call: call}
	w.cancelled, w.cancel = context.WithCancel(context.Background())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiters, r.capabilities = append(r.waiters, w), host.Capabilities()
	return w
}

// attend returns when the run is done or the wait is over, and with an error when the call is cancelled.
//
// A question that is open when the wait is over stays open: the host has it on
// its screen, and the answer reaches the run without any call.
func (w *waiter) attend(done <-chan struct{}, wait time.Duration) error {
	defer w.leave()
	var over <-chan time.Time
	deadline := time.Now().Add(wait)
	extend := func() {
		if wait != bridge.NoTimeout {
			over = time.After(time.Until(deadline) + askingGrace)
		}
	}
	if wait != bridge.NoTimeout {
		over = time.After(wait)
	}
	select {
	case w.relay.offers <- w: // even a call that does not wait puts a question that does
		extend()
	default:
	}
	for {
		select {
		case w.relay.offers <- w:
			extend()
		case <-done:
			return nil
		case <-over:
			return nil
		case <-w.call.Done():
			w.cancel()
			return w.call.Err()
		}
	}
}

func (w *waiter) leave() {
	w.left.Store(true)
	w.relay.mu.Lock()
	defer w.relay.mu.Unlock()
	w.relay.waiters = slices.DeleteFunc(w.relay.waiters, func(other *waiter) bool { return other == w })
}

func (w *waiter) ask(ctx context.Context, method string, params bridge.Object) (bridge.Object, error) {
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	defer context.AfterFunc(w.cancelled, withdraw)()
	return w.host.Ask(ctx, method, params)
}

func (r *relay) Ask(ctx context.Context, method string, params bridge.Object) (bridge.Object, error) {
	select {
	case r.floor <- struct{}{}:
		defer func() { <-r.floor }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for {
		select {
		case w := <-r.offers:
			answer, err := w.ask(ctx, method, params)
			if gone := w.left.Load() || w.call.Err() != nil; err == nil || !gone || ctx.Err() != nil {
				return answer, err
			}
			// The call ended without an answer, so the next one asks.
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Progress passes on the message alone, as the counts of several tools would not grow.
func (r *relay) Progress(report bridge.Progress) {
	if report.Message == "" {
		return
	}
	r.mu.Lock()
	r.doing = report.Message
	r.mu.Unlock()
	for _, w := range r.waiting() {
		w.host.Progress(bridge.Progress{Message: report.Message})
	}
}

func (r *relay) Log(params bridge.Object) {
	for _, w := range r.waiting() {
		w.host.Log(params)
	}
}

func (r *relay) Capabilities() bridge.Object {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.capabilities
}

func (r *relay) waiting() []*waiter {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.waiters)
}

// status says in a few words what the run is doing.
func (r *relay) status() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	doing := bridge.Abbreviate(r.doing, 300)
	if len(r.floor) > 0 {
		return doing + "; it has a question for the user"
	}
	return doing
}
