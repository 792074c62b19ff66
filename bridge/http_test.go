package bridge_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	testToken  = "made-up-token"
	pingBody   = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	blockBody  = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"block"}}`
	newestMeta = `"_meta":{"progressToken":1,"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
)

type replica struct {
	t       *testing.T
	url     string
	stop    context.CancelFunc
	stopped chan error
}

func serveHTTP(t *testing.T, options bridge.HTTPOptions, tools ...bridge.Tool) replica {
	server := bridge.NewServer(bridge.Options{})
	server.Add(tools...)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	r := replica{t, "http://" + listener.Addr().String(), stop, make(chan error, 1)}
	options.Token = testToken
	go func() { r.stopped <- server.ServeHTTPOn(ctx, listener, options) }()
	return r
}

type response struct {
	status int
	header http.Header
	body   string
}

// do sends a request with headers given as name, value, name, value.
func (r replica) do(ctx context.Context, method, path, body string, headers ...string) response {
	request, err := http.NewRequestWithContext(ctx, method, r.url+path, strings.NewReader(body))
	testkit.Must(r.t, err)
	headers = append([]string{"Authorization", "Bearer " + testToken, "Content-Type", "application/json", "Accept", "application/json, text/event-stream"}, headers...)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	got, err := http.DefaultClient.Do(request)
	if err != nil {
		return response{body: err.Error()}
	}
	defer got.Body.Close()
	text, _ := io.ReadAll(got.Body)
	return response{got.StatusCode, got.Header, string(text)}
}

func (r replica) post(body string, headers ...string) response {
	return r.do(r.t.Context(), http.MethodPost, "/mcp", body, headers...)
}

func newestCall(tool string) (body string, headers []string) {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `",` + newestMeta + `}}`,
		[]string{"MCP-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", tool}
}

func TestHTTPGuards(t *testing.T) {
	r := serveHTTP(t, bridge.HTTPOptions{Hosts: []string{"*.team.example"}, Origins: []string{"https://app.example"}})
	for _, c := range []struct {
		header, value string
		status        int
		says          string
	}{
		{"Authorization", "", 401, "MCPBRIDGE_TOKEN"},
		{"Authorization", "Bearer wrong", 401, "MCPBRIDGE_TOKEN"},
		{"Host", "evil.example", 403, "--http-host"},
		{"Host", "MCP.team.example:443", 200, "result"},
		{"Origin", "https://evil.example", 403, "--http-origin"},
		{"Origin", "null", 403, "--http-origin"},
		{"Origin", "https://app.example", 200, "result"},
		{"Content-Type", "text/plain", 415, "application/json"},
		{"MCP-Protocol-Version", "1999-01-01", 400, "-32022"},
		{"Mcp-Session-Id", "invented", 404, "initialize"},
	} {
		got := r.post(pingBody, c.header, c.value)
		testkit.Equal(t, got.status, c.status)
		testkit.Contains(t, got.body, c.says)
	}
	testkit.Equal(t, r.do(t.Context(), http.MethodGet, "/healthz", "", "Authorization", "").body, "ok\n")
	testkit.Equal(t, r.post("{").status, 400)
	testkit.Equal(t, r.post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`).status, 202)
	testkit.Equal(t, r.do(t.Context(), http.MethodGet, "/mcp", "").status, 405)
	testkit.Equal(t, r.post(strings.Repeat(" ", 33<<20), "Expect", "100-continue").status, 413)
	testkit.Contains(t, r.post("["+pingBody+"]").body, `[{"jsonrpc":"2.0","id":1,"result":{}}]`)
}

func TestHTTPLimits(t *testing.T) {
	b := newBlocker()
	r := serveHTTP(t, bridge.HTTPOptions{MaxConcurrent: 1}, b.tool())
	var blocked sync.WaitGroup
	blocked.Go(func() { testkit.Contains(t, r.post(blockBody).body, "released") })
	<-b.started
	testkit.Contains(t, r.post(pingBody).body, "--http-concurrency")
	close(b.release)
	blocked.Wait()

	r = serveHTTP(t, bridge.HTTPOptions{Rate: 1})
	testkit.Eventually(t, "the rate is refused", func() bool { return r.post(pingBody).status == http.StatusTooManyRequests })
}

func TestHTTPStreamsProgressAndCancelsOnDisconnect(t *testing.T) {
	b := newBlocker()
	r := serveHTTP(t, bridge.HTTPOptions{}, chatty, b.tool())
	body, headers := newestCall("chatty")
	got := r.post(body, headers...)
	testkit.Equal(t, got.header.Get("Content-Type"), "text/event-stream")
	testkit.Equal(t, strings.Count(got.body, "data: "), 3)
	testkit.Contains(t, r.post(body, append(headers, "Mcp-Name", "block")...).body, "-32020")

	ctx, leave := context.WithCancel(t.Context())
	body, headers = newestCall("block")
	go r.do(ctx, http.MethodPost, "/mcp", body, headers...)
	<-b.started
	leave()
	<-b.stopped
}

func TestASessionMovesBetweenReplicas(t *testing.T) {
	capabilities := plainTool("capabilities", func(_ context.Context, call *bridge.Call) (bridge.Result, error) {
		return bridge.Text(string(call.Host.Capabilities().Encode())), nil
	})
	first, second := serveHTTP(t, bridge.HTTPOptions{}), serveHTTP(t, bridge.HTTPOptions{}, capabilities)
	session := first.post(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{"elicitation":{}}}}`).
		header.Get("Mcp-Session-Id")
	const call = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"capabilities"}}`
	testkit.Contains(t, second.post(call, "Mcp-Session-Id", session).body, "elicitation")
	testkit.Equal(t, second.do(t.Context(), http.MethodDelete, "/mcp", "", "Mcp-Session-Id", session).status, 200)
	testkit.Equal(t, second.post(call, "Mcp-Session-Id", session).status, 404)
}

func TestHTTPDrains(t *testing.T) {
	b := newBlocker()
	r := serveHTTP(t, bridge.HTTPOptions{}, b.tool())
	answer := make(chan response)
	go func() { answer <- r.post(blockBody) }()
	<-b.started
	r.stop()
	testkit.Eventually(t, "new requests are refused", func() bool { return r.post(pingBody).status == 0 })
	close(b.release)
	testkit.Contains(t, (<-answer).body, "released")
	testkit.Must(t, <-r.stopped)
}
