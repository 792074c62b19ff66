package mount

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/tmaxmax/go-sse"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/oauth"
	"github.com/mcpbridge/mcpbridge/internal/outbound"
	"github.com/mcpbridge/mcpbridge/internal/redact"
)

var (
	errNeedsLogin  = errors.New("it refused our credentials")
	errSessionLost = errors.New("it no longer knows our session")
)

// statusError is an HTTP response that is no success.
type statusError struct {
	status int
	body   []byte
}

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.status, bridge.Abbreviate(redact.Known(string(e.body)), 300)))
}

// remote makes the HTTP requests of both remote transports.
type remote struct {
	entry  Entry
	tokens *oauth.Tokens // nil if the entry has its own Authorization
}

func newRemote(entry Entry) remote {
	for name := range entry.Headers {
		if strings.EqualFold(name, "Authorization") {
			return remote{entry: entry}
		}
	}
	return remote{entry, oauth.TokensFor(entry.URL)}
}

// do returns a successful response, having refreshed the token once if it was refused.
func (r remote) do(ctx context.Context, method, address string, body []byte, headers map[string]string) (*http.Response, error) {
	for refused := ""; ; {
		token, err := r.tokens.Access(ctx, refused)
		if errors.Is(err, oauth.ErrLoggedOut) {
			return nil, r.needsLogin()
		} else if err != nil {
			return nil, err
		}
		response, err := r.attempt(ctx, method, address, body, headers, token)
		if err != nil || response.StatusCode < http.StatusMultipleChoices {
			return response, err
		}
		failure := &statusError{status: response.StatusCode}
		failure.body, _ = io.ReadAll(io.LimitReader(response.Body, 64<<10))
		_ = response.Body.Close()
		challenge := response.Header.Get("WWW-Authenticate")
		switch {
		case failure.status == http.StatusUnauthorized && r.tokens != nil && refused == "":
			refused = cmp.Or(token, "none") // another process may have logged in meanwhile
		case failure.status == http.StatusUnauthorized:
			return nil, r.needsLogin()
		case failure.status == http.StatusForbidden && strings.Contains(challenge, "insufficient_scope"):
			return nil, fmt.Errorf("%w --scope %q", r.needsLogin(), oauth.ChallengeParameter(challenge, "scope"))
		default:
			return nil, failure
		}
	}
}

func (r remote) needsLogin() error {
	if r.tokens == nil {
		return fmt.Errorf(`%w; check Authorization in its "headers"`, errNeedsLogin)
	}
	return fmt.Errorf(`%w; check its "headers", or run: mcpbridge mcp login %s`, errNeedsLogin, r.entry.Name)
}

func (r remote) attempt(ctx context.Context, method, address string, body []byte, headers map[string]string, token string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New(`its "url" is not a valid URL`)
	}
	request.Header.Set("Accept", "text/event-stream")
	if body != nil {
		request.Header.Set("Accept", "application/json, text/event-stream")
		request.Header.Set("Content-Type", "application/json")
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for _, set := range []map[string]string{r.entry.Headers, headers} {
		for name, value := range set {
			if value != "" || strings.HasPrefix(name, "Mcp-Param-") {
				request.Header.Set(name, value)
			}
		}
	}
	response, err := outbound.Do(request, outbound.WithinOrigin)
	if outbound.NeverConnected(err) {
		err = notRun{err}
	}
	return response, err
}

func isEventStream(response *http.Response) bool {
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	return mediaType == "text/event-stream"
}

// readEvents calls handle for each event of a stream, until it ends.
func readEvents(body io.Reader, handle func(sse.Event)) error {
	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: jsonrpc.MaxMessage}) {
		if errors.Is(err, bufio.ErrTooLong) {
			return new(jsonrpc.TooLongError)
		} else if err != nil {
			return err
		}
		handle(event)
	}
	return io.ErrUnexpectedEOF
}

func carriesMessage(event sse.Event) bool {
	return event.Data != "" && (event.Type == "" || event.Type == "message")
}
