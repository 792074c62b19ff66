package bridge

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// Defaults of HTTPOptions.
const (
	DefaultMaxConcurrent = 2048
	DefaultRate          = 5000
)

const (
	// drainWait lets a call that has just begun reach DefaultTimeout.
	drainWait = time.Minute
	// balancerWait is how long /healthz fails before we stop accepting, if anyone polls it.
	balancerWait = 5 * time.Second
	// acceptedWait lets connections that were just accepted send their request.
	acceptedWait = 100 * time.Millisecond
	headerWait   = 10 * time.Second
	idleWait     = 2 * time.Minute
)

// HTTPOptions configure [Server.ServeHTTPOn].
type HTTPOptions struct {
	// Token is the bearer token. It may be empty only on a loopback address.
	Token string
	// Hosts are globs of the names that clients may use, beside localhost and IP addresses.
	Hosts []string
	// Origins are the web origins that may call from a browser, beside our own.
	Origins []string
	// MaxConcurrent bounds open requests and streams; default DefaultMaxConcurrent.
	MaxConcurrent int
	// Rate bounds requests a second, with bursts of twice that; default DefaultRate.
	Rate int
}

// ErrNeedsToken is the error for serving beyond loopback with no token.
var ErrNeedsToken = errors.New("serving with no token is accepted on a loopback address only")

// endpoint serves Streamable HTTP.
type endpoint struct {
	server   *Server
	sessions sessionTable
	// work is the context of calls that outlive their connection.
	work     context.Context
	draining chan struct{}
	polled   atomic.Bool
	held     atomic.Int64 // bytes of the open requests' bodies
}

// ServeHTTPOn serves Streamable HTTP at /mcp, and /healthz, until ctx ends.
// Then it lets running calls finish, for a minute at most.
func (s *Server) ServeHTTPOn(ctx context.Context, listener net.Listener, options HTTPOptions) error {
	if address, ok := listener.Addr().(*net.TCPAddr); ok && options.Token == "" && !address.IP.IsLoopback() {
		return errors.Join(ErrNeedsToken, listener.Close())
	}
	work, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	e := &endpoint{server: s, work: work, draining: make(chan struct{})}
	routes := http.NewServeMux()
	routes.Handle("/mcp", newGuard(options, e))
	routes.HandleFunc("/healthz", e.health)
	web := &http.Server{
		Handler: routes, ReadHeaderTimeout: headerWait, IdleTimeout: idleWait, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return work },
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	close(e.draining)
	if e.polled.Load() {
		time.Sleep(balancerWait)
	}
	_ = listener.Close()
	time.Sleep(acceptedWait)
	drain, cancel := context.WithTimeout(work, drainWait)
	defer cancel()
	if errors.Is(web.Shutdown(drain), context.DeadlineExceeded) {
		_ = web.Close()
	}
	return nil
}

func (e *endpoint) isDraining() bool {
	select {
	case <-e.draining:
		return true
	default:
		return false
	}
}

func (e *endpoint) health(w http.ResponseWriter, _ *http.Request) {
	e.polled.Store(true)
	if e.isDraining() {
		http.Error(w, "draining", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if e.isDraining() {
		w.Header().Set("Connection", "close")
	}
	hasSession := r.Header.Get(mcp.HeaderSessionID) != "" && !mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion))
	switch {
	case r.Method == http.MethodPost:
		e.post(w, r, hasSession)
	case r.Method == http.MethodGet && hasSession:
		e.announceTo(w, r)
	case r.Method == http.MethodDelete && hasSession:
		if session := e.sessionOf(w, r); session != nil {
			session.terminate(r.Context())
		}
	default:
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, http.StatusMethodNotAllowed, "this is an MCP endpoint (Streamable HTTP); POST JSON-RPC to it")
	}
}

func (e *endpoint) post(w http.ResponseWriter, r *http.Request, hasSession bool) {
	counted := &countedBody{ReadCloser: r.Body, held: &e.held}
	defer counted.release()
	body, ok := readBody(w, r, counted)
	if !ok {
		return
	}
	var session *session
	ctx := r.Context()
	if hasSession {
		known := e.sessionOf(w, r)
		if known == nil {
			return
		}
		// In the revisions with sessions, a lost connection is no cancellation.
		session, ctx = known.session, e.work
	} else {
		session = e.server.newSession(e.draining)
		defer e.server.unwatchAll(ctx, session.interests)
	}
	reply := newHTTPReply(w, r)
	defer reply.close()
	if JSON(body).Kind() == '[' {
		if rest, fault := session.acceptBatch(ctx, body, reply.send); fault != nil {
			reply.finish(http.StatusBadRequest, &jsonrpc.Message{Error: fault})
		} else {
			reply.finishBatch(rest())
		}
		return
	}

	message, fault := jsonrpc.Parse(body)
	stateless := false
	if fault == nil && message.IsRequest() {
		stateless, fault = e.checkHeaders(ctx, r.Header, message)
	}
	finish := func(response *jsonrpc.Message) {
		reply.finish(statusOf(response, stateless || fault != nil), response)
	}
	switch response, rest := session.accept(ctx, message, fault, reply.send); {
	case rest != nil:
		rest(finish)
	case response != nil:
		if message.Method == string(mcp.MethodInitialize) && response.Error == nil {
			w.Header().Set(mcp.HeaderSessionID, newSessionID(session.snapshot()))
		}
		finish(response)
	case fault != nil:
		finish(&jsonrpc.Message{Error: fault})
	}
}

// checkHeaders holds a request to the headers that repeat its body for proxies,
// and reports whether it is of the stateless revision.
func (e *endpoint) checkHeaders(ctx context.Context, header http.Header, request *jsonrpc.Message) (bool, *Error) {
	inHeader := header.Get(mcp.HeaderProtocolVersion)
	inBody := request.Params.Object("_meta").Text(mcp.MetaKeyProtocolVersion)
	switch {
	case !mcp.IsModernProtocol(inHeader) && !mcp.IsModernProtocol(inBody):
		if inHeader != "" && !mcp.IsValidProtocolVersion(inHeader) {
			return false, unsupportedVersion(inHeader)
		}
		return false, nil
	case inBody == "":
		return true, jsonrpc.Errorf(mcp.INVALID_PARAMS, "_meta lacks %s", mcp.MetaKeyProtocolVersion)
	case inHeader != inBody:
		return true, jsonrpc.Errorf(mcp.HEADER_MISMATCH, "the %s header must be %q, as in _meta", mcp.HeaderProtocolVersion, inBody)
	case !mcp.IsValidProtocolVersion(inBody):
		return true, unsupportedVersion(inBody)
	}
	method := mcp.MCPMethod(request.Method)
	err := mcp.ValidateStandardHeadersFunc(header.Get, inBody, method, func() (string, bool) {
		return request.Params.Text(selectorOf(method)), true
	})
	if err == nil && method == mcp.MethodToolsCall {
		if tool := e.server.await(ctx, request.Params.Text("name")); tool != nil && tool.paramHeaders() != nil {
			lookUp := func(name string) (string, bool) { return header.Get(name), header.Values(name) != nil }
			err = mcp.ValidateParamHeadersWithBindings(lookUp, tool.paramHeaders(), []byte(request.Params.Encode()))
		}
	}
	if err != nil {
		return true, jsonrpc.Errorf(mcp.HEADER_MISMATCH, "%v", err)
	}
	return true, nil
}

// statusOf returns a response's HTTP status. Older clients read any but 200 as a failed transport.
func statusOf(response *jsonrpc.Message, showsErrors bool) int {
	if response.Error == nil || !showsErrors {
		return http.StatusOK
	}
	switch response.Error.Code {
	case mcp.METHOD_NOT_FOUND:
		return http.StatusNotFound
	case mcp.PARSE_ERROR, mcp.INVALID_REQUEST, mcp.INVALID_PARAMS, mcp.HEADER_MISMATCH,
		mcp.MISSING_REQUIRED_CLIENT_CAPABILITY, mcp.UNSUPPORTED_PROTOCOL_VERSION:
		return http.StatusBadRequest
	}
	return http.StatusOK
}
