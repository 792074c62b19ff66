package bridge

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// A session's ID spells out what its host said in initialize, so any replica
// can take the next request. What a replica remembers beyond that (running
// calls, the log level, subscriptions) it can afford to forget.

const (
	maxSessions  = 10000
	maxSessionID = 1024
)

func newSessionID(state sessionState) string {
	capabilities := Answerable(state.capabilities).Encode()
	if len(capabilities) > maxSessionID/2 {
		capabilities = JSON("{}")
	}
	return rand.Text() + "." + state.version + "." + base64.RawURLEncoding.EncodeToString(capabilities)
}

func parseSessionID(id string) (version string, capabilities Object, ok bool) {
	parts := strings.SplitN(id, ".", 3)
	if len(id) > maxSessionID || len(parts) != 3 || !mcp.IsValidProtocolVersion(parts[1]) {
		return "", nil, false
	}
	encoded, _ := base64.RawURLEncoding.DecodeString(parts[2])
	capabilities, err := jsonrpc.ParseObject(encoded)
	return parts[1], capabilities, err == nil
}

type httpSession struct {
	*session
	lastUsed   int64 // by the table's clock
	listening  atomic.Int64
	terminated context.Context
	end        context.CancelFunc
}

type sessionTable struct {
	mu    sync.Mutex
	byID  map[string]*httpSession
	clock int64
}

// sessionOf returns the request's session, or answers that there is none.
func (e *endpoint) sessionOf(w http.ResponseWriter, r *http.Request) *httpSession {
	found := e.findSession(r.Header.Get(mcp.HeaderSessionID))
	if found == nil || found.terminated.Err() != nil {
		refuse(w, http.StatusNotFound, "unknown session; send initialize again")
		return nil
	}
	return found
}

func (e *endpoint) findSession(id string) *httpSession {
	t := &e.sessions
	t.mu.Lock()
	defer t.mu.Unlock()
	found := t.byID[id]
	if found == nil {
		version, capabilities, ok := parseSessionID(id)
		if !ok {
			return nil
		}
		found = &httpSession{session: e.server.newSession(e.draining)}
		found.state.version, found.state.capabilities = version, capabilities
		found.terminated, found.end = context.WithCancel(context.Background())
		t.makeRoom(e.work)
		t.byID[id] = found
	}
	t.clock++
	found.lastUsed = t.clock
	return found
}

// makeRoom forgets, in a full table, the idle sessions of its older half.
func (t *sessionTable) makeRoom(ctx context.Context) {
	if t.byID == nil {
		t.byID = map[string]*httpSession{}
	}
	if len(t.byID) < maxSessions {
		return
	}
	for id, s := range t.byID {
		if s.lastUsed < t.clock-maxSessions/2 && s.running.Load() == 0 && s.listening.Load() == 0 {
			delete(t.byID, id)
			go s.server.unwatchAll(ctx, s.interests)
		}
	}
}

func (s *httpSession) terminate(ctx context.Context) {
	s.end()
	s.mu.Lock()
	for _, cancel := range s.inFlight {
		cancel()
	}
	s.mu.Unlock()
	s.server.unwatchAll(ctx, s.interests)
}

// announceTo serves the GET stream, on which a host with a session hears of changes.
func (e *endpoint) announceTo(w http.ResponseWriter, r *http.Request) {
	session := e.sessionOf(w, r)
	if session == nil {
		return
	}
	reply := newHTTPReply(w, r)
	defer reply.close()
	if !reply.canStream {
		reply.finish(http.StatusNotAcceptable, &jsonrpc.Message{Error: jsonrpc.Errorf(mcp.INVALID_REQUEST, "Accept must include text/event-stream")})
		return
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(session.terminated, cancel)()
	session.listening.Add(1)
	defer session.listening.Add(-1)
	defer e.server.attach(session.interests)()
	reply.ping()
	session.forward(ctx, session.interests, func(announcement *jsonrpc.Message) { _ = reply.send(announcement) })
}
