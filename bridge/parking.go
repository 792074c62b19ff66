package bridge

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/warm"
)

// From 2026-07-28 on, a server asks by ending the request with input_required,
// and the host sends it again with the answer. Running a handler twice would
// repeat its side effects, so it is parked instead: it goes on waiting in Ask,
// and the retry picks it up where it stands.

const (
	statePrefix = "mcpbridge."
	questionKey = "question"
	maxParked   = 1024
)

// interaction is work that may have questions for the host.
type interaction func(ctx context.Context, origin *Origin, host Host) (Object, error)

// resumable is an interaction that can outlive the request that began it.
type resumable struct {
	current   atomic.Pointer[exchange]
	cancel    context.CancelFunc
	questions chan question
	finished  chan struct{}
	result    Object
	err       error

	asked  question // while parked
	expiry *time.Timer
}

type question struct {
	request Object
	answer  chan Object
}

func (r *resumable) Progress(report Progress) { r.current.Load().Progress(report) }
func (r *resumable) Log(params Object)        { r.current.Load().Log(params) }
func (r *resumable) Capabilities() Object     { return r.current.Load().capabilities }

func (r *resumable) Ask(ctx context.Context, method string, params Object) (Object, error) {
	if !canAnswer(r.Capabilities(), method, params) {
		return nil, ErrCannotAsk
	}
	q := question{Object{}.With("method", jsonrpc.String(method)).With("params", params.Encode()), make(chan Object, 1)}
	select {
	case r.questions <- q:
	case <-r.finished:
		return nil, ErrCannotAsk
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case answer := <-q.answer:
		return answer, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// interact runs or resumes work, as the request's revision requires.
func (x *exchange) interact(ctx context.Context, work interaction) (Object, error) {
	origin := &Origin{Params: x.Params, Retries: x.stateless}
	if state := x.Params.Text("requestState"); x.stateless && strings.HasPrefix(state, statePrefix) {
		return x.resume(ctx, state)
	}
	if !x.stateless || len(Answerable(x.capabilities)) == 0 {
		return work(ctx, origin, x)
	}
	detached, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r := &resumable{cancel: cancel, questions: make(chan question), finished: make(chan struct{})}
	r.current.Store(x)
	warm.Go(func() {
		defer cancel()
		defer close(r.finished)
		r.result, r.err = work(detached, origin, r)
	})
	return x.attend(ctx, r)
}

func (x *exchange) attend(ctx context.Context, r *resumable) (Object, error) {
	select {
	case <-r.finished:
	case r.asked = <-r.questions:
		return x.session.server.parked.park(x, r)
	case <-ctx.Done():
		r.cancel()
		<-r.finished
	}
	return r.result, r.err
}

func (x *exchange) resume(ctx context.Context, state string) (Object, error) {
	lot := &x.session.server.parked
	r := lot.take(x, state)
	if r == nil {
		return nil, jsonrpc.Errorf(mcp.INVALID_PARAMS, "this requestState is expired, already used, or from another call or replica; make the call afresh")
	}
	r.current.Store(x)
	answer := x.Params.Object("inputResponses").Object(questionKey)
	if answer == nil {
		return lot.park(x, r)
	}
	r.asked.answer <- answer
	return x.attend(ctx, r)
}

// parkingLot holds the interactions that wait for a retry. The zero value is ready.
type parkingLot struct {
	mu      sync.Mutex
	key     []byte
	waiting map[string]*resumable
}

func (l *parkingLot) park(x *exchange, r *resumable) (Object, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.waiting == nil {
		l.waiting, l.key = map[string]*resumable{}, []byte(rand.Text())
	}
	if len(l.waiting) >= maxParked {
		r.cancel()
		return nil, jsonrpc.Errorf(mcp.INTERNAL_ERROR, "%d calls wait for an answer, which is the limit", maxParked)
	}
	state := l.sign(rand.Text(), x)
	l.waiting[state] = r
	r.expiry = time.AfterFunc(answerWait, func() {
		if l.take(x, state) != nil {
			r.cancel()
		}
	})
	return Object{}.
		With("resultType", jsonrpc.String(string(mcp.ResultTypeInputRequired))).
		With("inputRequests", Object{}.With(questionKey, r.asked.request.Encode()).Encode()).
		With("requestState", jsonrpc.String(state)), nil
}

// take returns the interaction for state, once, and only to the very call that it belongs to.
func (l *parkingLot) take(x *exchange, state string) *resumable {
	ticket, _, _ := strings.Cut(strings.TrimPrefix(state, statePrefix), ".")
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.waiting[state]
	if r == nil || !hmac.Equal([]byte(state), []byte(l.sign(ticket, x))) {
		return nil
	}
	delete(l.waiting, state)
	r.expiry.Stop()
	return r
}

func (l *parkingLot) sign(ticket string, x *exchange) string {
	call := x.Params.Only("name", "uri", "arguments").With("method", jsonrpc.String(x.Method)).Encode()
	// Hosts encode the retry afresh. A value that cannot be made canonical is signed as it came.
	_ = call.Canonicalize(jsontext.CanonicalizeRawInts(false))
	mac := hmac.New(sha256.New, l.key)
	mac.Write(append(call, ticket...))
	return statePrefix + ticket + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
