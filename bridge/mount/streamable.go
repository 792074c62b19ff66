package mount

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tmaxmax/go-sse"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/outbound"
)

const (
	// resumeWait is the pause before a stream that the server closed is opened again.
	resumeWait = time.Second
	// lingerWait lets an answered stream reach its end, so that its connection can be used again.
	lingerWait = time.Second
)

// streamable is the Streamable HTTP transport.
type streamable struct {
	remote
	client  *client
	session atomic.Value // string
}

// mirrorHeaders repeats in headers what 2026-07-28 wants proxies to see.
func mirrorHeaders(r request) map[string]string {
	headers := map[string]string{}
	maps.Copy(headers, mcp.StandardHeaders(mcp.ProtocolVersion20260728, r.method, []byte(r.params.Only("name", "uri").Encode())))
	if r.tool != nil {
		maps.Copy(headers, mcp.GenerateParamHeaders(r.tool, []byte(r.params.Encode())))
	}
	headers[mcp.HeaderProtocolVersion] = mcp.ProtocolVersion20260728
	return headers
}

func (t *streamable) sessionHeaders() map[string]string {
	session, _ := t.session.Load().(string)
	return map[string]string{mcp.HeaderSessionID: session, mcp.HeaderProtocolVersion: t.client.speaks()}
}

func (t *streamable) send(ctx context.Context, message *jsonrpc.Message, headers map[string]string) error {
	if t.client.stateless() && !message.IsRequest() {
		return nil // there, closing the response is the cancellation
	}
	if headers == nil {
		headers = t.sessionHeaders()
	}
	reading, stop := context.WithCancel(t.client.life)
	abort := context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), errAnswered) {
			outbound.Pause(reading, lingerWait)
		}
		stop()
	})
	response, err := t.do(reading, http.MethodPost, t.entry.URL, message.Append(nil), headers) //nolint:bodyclose // closed below
	if err != nil {
		abort()
		stop()
		return t.explain(err, headers[mcp.HeaderSessionID] != "")
	}
	if message.Method == string(mcp.MethodInitialize) {
		t.session.Store(response.Header.Get(mcp.HeaderSessionID))
	}
	go func() {
		defer stop()
		defer abort()
		err := t.readResponse(reading, response, message.ID)
		if message.IsRequest() {
			t.client.breakFlight(message.ID, fmt.Errorf("its response ended with no answer: %w", err))
		}
	}()
	return nil
}

// explain finds in a failed response a lost session or the server's own error.
func (t *streamable) explain(err error, hadSession bool) error {
	failure, ok := errors.AsType[*statusError](err)
	if !ok {
		return err
	}
	// The specification says 404 for an unknown session; many servers say 400, and why.
	reason := strings.ToLower(string(failure.body))
	aboutSession := failure.status == http.StatusBadRequest && (strings.Contains(reason, "session") || strings.Contains(reason, "not initialized"))
	if hadSession && (failure.status == http.StatusNotFound || aboutSession) {
		t.client.retire(errSessionLost)
		return notRun{err}
	}
	if message, fault := jsonrpc.Parse(failure.body); fault == nil && message.Error != nil && t.client.speaks() != "" {
		return message.Error
	}
	return err
}

// readResponse hands over all that a response holds, and returns why it ended.
func (t *streamable) readResponse(ctx context.Context, response *http.Response, id jsonrpc.Value) error {
	if !isEventStream(response) {
		defer response.Body.Close()
		body, err := bounded.ReadAll(response.Body, "the message", jsonrpc.MaxMessage)
		if err != nil {
			return err
		}
		if len(body) > 0 {
			t.client.receiveData(body, id)
		}
		return fmt.Errorf("HTTP %d, %s", response.StatusCode, response.Header.Get("Content-Type"))
	}
	for lastEvent := ""; ; {
		err := readEvents(response.Body, func(event sse.Event) {
			if lastEvent = event.LastEventID; carriesMessage(event) {
				t.client.receiveData([]byte(event.Data), id)
			}
		})
		_ = response.Body.Close()
		if _, tooLong := errors.AsType[*jsonrpc.TooLongError](err); tooLong {
			return err // resuming would bring the same event
		}
		// Before 2026-07-28 a server may close a stream and expect us back for the rest.
		if lastEvent == "" || t.client.stateless() || !outbound.Pause(ctx, resumeWait) || !t.client.awaits(id) {
			return err
		}
		headers := t.sessionHeaders()
		headers[mcp.HeaderLastEventID] = lastEvent
		if response, err = t.do(ctx, http.MethodGet, t.entry.URL, nil, headers); err != nil {
			return err
		}
	}
}

// listen reads the stream on which a server with sessions announces changes, if it has one.
func (t *streamable) listen(ctx context.Context) error {
	response, err := t.do(ctx, http.MethodGet, t.entry.URL, nil, t.sessionHeaders())
	if _, refused := errors.AsType[*statusError](err); refused {
		return errNothingToHear
	} else if err != nil {
		return err
	}
	return t.readResponse(ctx, response, nil)
}

func (t *streamable) close() {
	if headers := t.sessionHeaders(); headers[mcp.HeaderSessionID] != "" {
		ctx, cancel := context.WithTimeout(context.Background(), exitWait)
		defer cancel()
		if response, err := t.do(ctx, http.MethodDelete, t.entry.URL, nil, headers); err == nil {
			_ = response.Body.Close()
		}
	}
}
