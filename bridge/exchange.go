package bridge

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

var logLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// exchange is one request from a host, and the way back to it. It is the Host
// of a call in the older revisions, where a server can send requests of its own.
type exchange struct {
	*jsonrpc.Message
	session *session
	send    func(*jsonrpc.Message) error

	meta         Object
	stateless    bool // 2026-07-28: the request itself says what the session used to
	capabilities Object
	logLevel     string

	cancelled <-chan struct{}

	mu       sync.Mutex
	answered bool
	reported bool
	progress float64
}

// readRevision finds out which revision the request is in and what its host can do.
func (x *exchange) readRevision() *Error {
	x.meta = x.Params.Object("_meta")
	version := x.meta.Text(mcp.MetaKeyProtocolVersion)
	switch {
	case version != "" && !mcp.IsValidProtocolVersion(version):
		return unsupportedVersion(version)
	case version >= mcp.ProtocolVersion20260728:
		x.stateless, x.logLevel = true, x.meta.Text(mcp.MetaKeyLogLevel)
		if x.capabilities = x.meta.Object(mcp.MetaKeyClientCapabilities); x.capabilities == nil {
			return jsonrpc.Errorf(mcp.INVALID_PARAMS, "_meta lacks %s", mcp.MetaKeyClientCapabilities)
		}
	default:
		state := x.session.snapshot()
		x.capabilities, x.logLevel = state.capabilities, state.logLevel
	}
	return nil
}

func unsupportedVersion(version string) *Error {
	return &Error{
		Code: mcp.UNSUPPORTED_PROTOCOL_VERSION, Message: "unsupported protocol version",
		Data: Object{}.With("supported", stringArray(mcp.ValidProtocolVersions)).With("requested", jsonrpc.String(version)).Encode(),
	}
}

// tell sends a message that belongs to the request, unless that has ended.
func (x *exchange) tell(message *jsonrpc.Message) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.open() && x.send(message) == nil
}

func (x *exchange) end() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.answered = true
}

// open reports, with mu held, whether the host still waits.
func (x *exchange) open() bool {
	select {
	case <-x.cancelled:
		return false
	default:
		return !x.answered
	}
}

func (x *exchange) Progress(report Progress) {
	token := x.meta.Get("progressToken")
	if token == nil || token.Kind() == 'n' {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.reported && report.Done == 0 && report.Total == 0 {
		report.Done = x.progress + 1
	}
	if !x.open() || (x.reported && report.Done <= x.progress) {
		return
	}
	x.reported, x.progress = true, report.Done
	if encoded, err := jsonrpc.Marshal(report); err == nil {
		params, _ := jsonrpc.ParseObject(encoded)
		_ = x.send(&jsonrpc.Message{Method: "notifications/progress", Params: params.With("progressToken", token)})
	}
}

func (x *exchange) Log(params Object) {
	if wanted := slices.Index(logLevels, x.logLevel); wanted >= 0 && slices.Index(logLevels, params.Text("level")) >= wanted {
		x.tell(&jsonrpc.Message{Method: "notifications/message", Params: params})
	}
}

func (x *exchange) Capabilities() Object { return x.capabilities }

func (x *exchange) Ask(ctx context.Context, method string, params Object) (Object, error) {
	if x.stateless || !canAnswer(x.capabilities, method, params) {
		return nil, ErrCannotAsk
	}
	// Over HTTP any client could post the answer, so the ID must not be guessable.
	id := jsonrpc.String(rand.Text())
	answered, forget := x.session.server.questions.Expect(id)
	defer forget()
	if !x.tell(&jsonrpc.Message{ID: id, Method: method, Params: params}) {
		return nil, ErrCannotAsk
	}
	select {
	case answer := <-answered:
		if answer.Error != nil {
			return nil, answer.Error
		}
		return answer.Result, nil
	case <-x.session.closing:
		return nil, errors.New("the connection is closing")
	case <-ctx.Done():
		_ = x.send(&jsonrpc.Message{Method: "notifications/cancelled", Params: Object{}.With("requestId", id)})
		return nil, ctx.Err()
	}
}
