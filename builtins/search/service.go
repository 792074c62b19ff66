package search

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/outbound"
	"github.com/mcpbridge/mcpbridge/internal/redact"
	"github.com/mcpbridge/mcpbridge/internal/web/weburl"
)

const (
	attemptTime  = 12 * time.Second
	maxReply     = 8 << 20
	maxValues    = 250_000
	longestWait  = 5 * time.Second // the last engine's Retry-After is waited out up to this
	longestPause = time.Hour
)

// engine is a search service's wire format.
type engine struct {
	name       string
	variable   string // holds its key
	home, path string
	keyless    func() engine // the vendor's route for those with no key

	request func(q query, key string) message
	parse   func(body []byte) ([]hit, error)
}

// message is a request: a POST if it has a body, otherwise a GET.
type message struct {
	parameters url.Values
	header     http.Header
	body       []byte
}

func jsonMessage(body any, header http.Header) message {
	header.Set("Content-Type", "application/json")
	return message{header: header, body: jsonrpc.MustMarshal(body)}
}

var (
	errChallenge  = errors.New("it answered with a bot challenge")
	errUnexpected = errors.New("its reply was not a list of results")
)

// service is an engine as the user has set it up.
type service struct {
	engine
	endpoint *url.URL
	key      string

	mu          sync.Mutex
	pausedUntil time.Time
	pausedFor   error
}

// ask searches, unless the service has asked for a pause. One that is the last resort is waited for, briefly.
func (s *service) ask(ctx context.Context, q query, isLast bool) ([]hit, error) {
	for attempt := 0; ; attempt++ {
		s.mu.Lock()
		wait, cause := time.Until(s.pausedUntil), s.pausedFor
		s.mu.Unlock()
		if wait > 0 && (!isLast || wait > longestWait || attempt > 1) {
			return nil, fmt.Errorf("%w; it will not be asked for %s", cause, (wait + time.Second - 1).Truncate(time.Second))
		}
		if !outbound.Pause(ctx, wait) {
			return nil, ctx.Err()
		}
		hits, pause, err := s.attempt(ctx, q)
		if pause <= 0 {
			return hits, err
		}
		s.mu.Lock()
		s.pausedUntil, s.pausedFor = time.Now().Add(min(pause, longestPause)), err
		s.mu.Unlock()
	}
}

func (s *service) attempt(ctx context.Context, q query) (hits []hit, pause time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	response, body, err := s.send(ctx, s.request(q, s.key)) //nolint:bodyclose // send has read and closed it
	if err != nil && ctx.Err() != nil {
		return nil, 0, fmt.Errorf("no answer within %s", attemptTime)
	} else if err != nil {
		return nil, 0, err
	}
	if err := bounded.CheckJSON(body, maxValues, bounded.MaxDepth); err != nil {
		return nil, 0, fmt.Errorf("its reply is %w", err)
	}
	hits, err = s.parse(body)
	switch {
	case errors.Is(err, errChallenge):
		return nil, max(retryAfter(response, body), time.Minute), err // asking again at once prolongs it
	case response.StatusCode != http.StatusOK:
		return nil, retryAfter(response, body), s.refusal(response.StatusCode, body)
	}
	return hits, 0, err
}

func (s *service) send(ctx context.Context, m message) (*http.Response, []byte, error) {
	address, parameters := *s.endpoint, s.endpoint.Query()
	maps.Copy(parameters, m.parameters)
	address.RawQuery = parameters.Encode()
	method := http.MethodGet
	if m.body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(m.body))
	if err != nil {
		return nil, nil, err
	}
	request.Header = m.header
	request.Header.Set("User-Agent", weburl.UserAgent())
	response, err := outbound.Do(request, outbound.WithinOrigin)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := bounded.ReadAll(response.Body, "its reply", maxReply)
	return response, body, err
}

// refusal names the cause behind a status, with the service's own words.
func (s *service) refusal(status int, body []byte) error {
	reply, _ := jsonrpc.ParseObject(body)
	said := ""
	for _, text := range []string{
		reply.Object("error").Text("detail"), reply.Object("error").Text("message"), reply.Text("error"),
		reply.Object("detail").Text("error"), reply.Text("detail"), reply.Text("message"),
	} {
		if text != "" && said == "" {
			said = ": " + bridge.Gist(redact.Known(text), 200)
		}
	}
	cause := "it failed"
	switch {
	case status == http.StatusPaymentRequired, status == 432, status == 433, strings.Contains(said, "credits"): // 432 and 433 are Tavily's
		cause = "the quota is spent"
	case status == http.StatusTooManyRequests:
		cause = "its rate limit or quota is reached"
	case s.key != "" && (status == http.StatusUnauthorized || status == http.StatusForbidden || bytes.Contains(body, []byte("TOKEN_INVALID"))):
		cause = "it rejected the key in " + s.variable
	case status == http.StatusForbidden && s.name == "searxng":
		cause = "it refused; json must be listed under search.formats in its settings.yml"
	case status == http.StatusForbidden, status == http.StatusAccepted:
		cause = "it blocked the request as a bot's"
	}
	return fmt.Errorf("%s (HTTP %d%s)", cause, status, said)
}

func retryAfter(response *http.Response, body []byte) time.Duration {
	value := response.Header.Get("Retry-After")
	if reply, _ := jsonrpc.ParseObject(body); value == "" {
		value = string(reply.Object("error").Get("retry_after_seconds")) // Tavily's keyless route
	}
	if pause, ok := outbound.RetryAfter(value); ok {
		return pause
	}
	if response.StatusCode == http.StatusTooManyRequests {
		return time.Second // Brave counts requests by the second, and sends no Retry-After
	}
	return 0
}
