package bridge

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/redact"
)

// Limits on what one host can have under way.
const (
	maxInFlight = 4096
	maxBatch    = 1024
)

// session is one host's connection: its running requests and, in the older
// revisions, what it said in initialize.
type session struct {
	server *Server
	// closing is closed when the host will send no more, which ends whatever waits on it.
	closing <-chan struct{}
	// interests are the announcements that an initialized host receives.
	interests *listener
	running   atomic.Int64

	mu       sync.Mutex
	state    sessionState
	inFlight map[string]context.CancelFunc
}

type sessionState struct {
	version      string
	capabilities Object
	logLevel     string
}

func (s *Server) newSession(closing <-chan struct{}) *session {
	return &session{
		server: s, closing: closing, interests: newListener(),
		state:    sessionState{logLevel: "info"},
		inFlight: map[string]context.CancelFunc{},
	}
}

func (s *session) snapshot() sessionState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

func (s *session) change(change func(*sessionState)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
}

// work finishes a request and, unless that was cancelled, passes on its response.
// The request counts as running until then, so a host that does not read meets the limit.
type work func(respond func(*jsonrpc.Message))

// accept does the part of a message that must happen in the order of arrival.
// It returns a response, or work to run beside other requests, or neither.
func (s *session) accept(ctx context.Context, message *jsonrpc.Message, fault *Error, send func(*jsonrpc.Message) error) (*jsonrpc.Message, work) {
	switch {
	case fault != nil && fault.Code == mcp.INVALID_PARAMS && message.ID == nil:
		return nil, nil // a notification is never answered
	case fault != nil:
		return &jsonrpc.Message{ID: message.ID, Error: fault}, nil
	case message.Method == "":
		s.server.questions.Deliver(message)
		return nil, nil
	case message.ID == nil:
		if message.Method == "notifications/cancelled" {
			s.cancel(message.Params.Get("requestId"))
		}
		return nil, nil
	}
	x := &exchange{Message: message, session: s, send: send}
	if fault := x.readRevision(); fault != nil {
		return &jsonrpc.Message{ID: message.ID, Error: fault}, nil
	}
	if message.Method == string(mcp.MethodInitialize) {
		return x.respond(ctx), nil // now, since the next request may rely on it
	}
	ctx, cancel := context.WithCancel(ctx)
	if fault := s.begin(message.ID, cancel); fault != nil {
		cancel()
		return &jsonrpc.Message{ID: message.ID, Error: fault}, nil
	}
	x.cancelled = ctx.Done()
	return nil, func(respond func(*jsonrpc.Message)) {
		defer s.running.Add(-1)
		defer cancel()
		response := x.respond(ctx)
		s.release(message.ID) // first, as the host may use the ID again at once
		if ctx.Err() == nil {
			respond(response)
		}
	}
}

// acceptBatch is accept for an array of messages, which only 2025-03-26 has.
// Its result runs them all at once and returns their responses.
func (s *session) acceptBatch(ctx context.Context, data []byte, send func(*jsonrpc.Message) error) (func() []*jsonrpc.Message, *Error) {
	items, err := jsonrpc.ParseArray(data)
	switch version := s.snapshot().version; {
	case err != nil:
		return nil, jsonrpc.Errorf(mcp.PARSE_ERROR, "parse error: %v", err)
	case version > mcp.ProtocolVersion20250326:
		return nil, jsonrpc.Errorf(mcp.INVALID_REQUEST, "protocol version %s has no batches", version)
	case len(items) == 0 || len(items) > maxBatch:
		return nil, jsonrpc.Errorf(mcp.INVALID_REQUEST, "a batch holds 1 to %d messages", maxBatch)
	}
	var pending []work
	responses := make([]*jsonrpc.Message, len(items))
	for i, item := range items {
		message, fault := jsonrpc.Parse(item)
		var rest work
		responses[i], rest = s.accept(ctx, message, fault, send)
		pending = append(pending, rest)
	}
	return func() []*jsonrpc.Message {
		var running sync.WaitGroup
		for i, rest := range pending {
			if rest != nil {
				running.Go(func() { rest(func(response *jsonrpc.Message) { responses[i] = response }) })
			}
		}
		running.Wait()
		return slices.DeleteFunc(responses, func(response *jsonrpc.Message) bool { return response == nil })
	}, nil
}

func (s *session) begin(id JSON, cancel context.CancelFunc) *Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.inFlight[string(id)] != nil:
		return jsonrpc.Errorf(mcp.INVALID_REQUEST, "the id %s belongs to a request that is still running", id)
	case s.running.Load() >= maxInFlight:
		return jsonrpc.Errorf(mcp.INTERNAL_ERROR, "%d requests are running, which is the limit", maxInFlight)
	}
	s.inFlight[string(id)] = cancel
	s.running.Add(1)
	return nil
}

func (s *session) release(id JSON) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.inFlight, string(id))
}

func (s *session) cancel(id JSON) {
	s.mu.Lock()
	cancel := s.inFlight[string(id)]
	s.mu.Unlock()
	if cancel != nil {
		cancel()
	}
}

// protocolError returns err as a host may see it.
func protocolError(err error) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return &Error{Code: failure.Code, Message: redact.Known(failure.Message), Data: failure.Data}
	}
	return &Error{Code: mcp.INTERNAL_ERROR, Message: sanitise(err)}
}
