package provider

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/outbound"
	"github.com/mcpbridge/mcpbridge/internal/redact"
)

const (
	maxAttempts    = 4
	firstBackoff   = 500 * time.Millisecond
	maxRetryAfter  = time.Minute
	requestTimeout = 10 * time.Minute
	maxReply       = 16 << 20
	maxReplyValues = 200_000
	// Shorter keys are the likes of "not-needed", which an answer may well contain.
	shortestRealKey = 16
)

// client is a Provider over HTTP.
type client struct {
	name, host     string
	key, keySource string
	model          string
	asksForModel   bool
	routes         []route

	// settled is what first worked. It stays, as a turn can go back only to the format and model that made it.
	settled atomic.Pointer[target]
}

type target struct {
	route
	model string
}

func (c *client) Complete(ctx context.Context, request Request) (Reply, error) {
	if settled := c.settled.Load(); settled != nil {
		return c.persist(ctx, settled, request)
	}
	model, err := c.chooseModel(ctx)
	if err != nil {
		return Reply{}, err
	}
	var first error
	for _, r := range c.routes {
		candidate := &target{r, model}
		reply, err := c.persist(ctx, candidate, request)
		if err == nil {
			c.settled.CompareAndSwap(nil, candidate)
		}
		if failed, ok := errors.AsType[*failure](err); !ok || !failed.wrongRoute {
			return reply, err
		}
		first = cmp.Or(first, err)
	}
	return Reply{}, first
}

// chooseModel asks a server of the user's own what it has, where no model was named.
func (c *client) chooseModel(ctx context.Context) (string, error) {
	if !c.asksForModel {
		return c.model, nil
	}
	body, err := c.send(ctx, c.routes[0], http.MethodGet, "/models", nil)
	if failed, ok := errors.AsType[*failure](err); err != nil && (!ok || !failed.wrongRoute) {
		return "", err
	}
	list, _ := jsonrpc.ParseObject(body)
	for _, item := range list.Array("data") {
		model, _ := jsonrpc.ParseObject(item)
		// Ollama lists models that run on its own servers too, which is not to be chosen for someone.
		if id := model.Text("id"); id != "" && !strings.Contains(id, "embed") && !strings.HasSuffix(id, "cloud") {
			slog.InfoContext(ctx, "using the server's first model; --model chooses another", "provider", c.name, "model", id)
			return id, nil
		}
	}
	if c.model == "" {
		return "", fmt.Errorf("%s at %s lists no model; load one, or name one with --model", c.name, c.host)
	}
	return c.model, nil
}

// persist tries again after the failures that pass.
func (c *client) persist(ctx context.Context, to *target, request Request) (Reply, error) {
	body, err := encode(to.format, to.model, request)
	if err != nil {
		return Reply{}, fmt.Errorf("encoding the request: %w", err)
	}
	for attempt := 1; ; attempt++ {
		reply, err := c.attempt(ctx, to, body)
		failed, ok := errors.AsType[*failure](err)
		switch {
		case !ok || !failed.passing:
			return reply, err
		case failed.retryAfter > maxRetryAfter:
			return reply, fmt.Errorf("%w; it asks to wait %s", err, failed.retryAfter.Round(time.Second))
		case attempt == maxAttempts:
			return reply, fmt.Errorf("%w; tried %d times", err, attempt)
		}
		pause := failed.retryAfter
		if pause <= 0 {
			pause = firstBackoff << (attempt - 1)
			pause -= rand.N(pause / 4)
		}
		slog.DebugContext(ctx, "retrying the model", "in", pause, "error", err)
		if !outbound.Pause(ctx, pause) {
			return Reply{}, ctx.Err()
		}
	}
}

func (c *client) attempt(ctx context.Context, to *target, request []byte) (Reply, error) {
	body, err := c.send(ctx, to.route, http.MethodPost, to.format.path(to.model), request)
	if err != nil {
		return Reply{}, err
	}
	reply, err := to.format.decode(body)
	if err == nil {
		reply.sent = new(atomic.Pointer[sentStep])
		return reply, nil
	}
	// Gateways that have already sent their 200 report a failure in the body.
	if complaint := readComplaint(body); complaint.found {
		return Reply{}, c.explain(complaint.status(), nil, body)
	}
	return Reply{}, fmt.Errorf("the reply of %s at %s cannot be read (%w); check --base-url and --provider. It begins: %s", c.name, c.host, err, c.excerpt(string(body)))
}

// send returns the body of a successful response.
func (c *client) send(ctx context.Context, to route, method, path string, payload []byte) ([]byte, error) {
	timed, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(timed, method, to.address(path), bytes.NewReader(payload))
	if err != nil {
		return nil, fmt.Errorf("the address of %s is not a valid URL; check --base-url and --model", c.name)
	}
	request.Header.Set("Content-Type", "application/json")
	to.format.authorize(request.Header, c.key)
	response, err := outbound.Do(request, outbound.Nowhere)
	if err != nil {
		return nil, c.unreachable(ctx, err)
	}
	defer response.Body.Close()
	body, err := bounded.ReadAll(response.Body, "the reply of "+c.name, maxReply)
	if errors.Is(err, bounded.ErrTooLarge) {
		return nil, err
	} else if err != nil {
		return nil, c.unreachable(ctx, err)
	}
	if err := bounded.CheckJSON(body, maxReplyValues, bounded.MaxDepth); err != nil {
		return nil, fmt.Errorf("the reply of %s is %w", c.name, err)
	}
	if key := []byte(c.key); len(key) >= shortestRealKey && bytes.Contains(body, key) {
		body = bytes.ReplaceAll(body, key, []byte(redact.Mask))
	}
	if response.StatusCode/100 != 2 {
		return nil, c.explain(response.StatusCode, response.Header, body)
	}
	return body, nil
}

func (c *client) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if outbound.NeverConnected(err) {
		return fmt.Errorf("cannot reach %s at %s: %w; check the network, that the server runs, and --base-url", c.name, c.host, err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		// The model may have done the work, which a retry would pay for again.
		return fmt.Errorf("%s at %s gave no answer within %s; ask for less at a time", c.name, c.host, requestTimeout)
	}
	return &failure{error: fmt.Errorf("the request to %s at %s failed: %w", c.name, c.host, err), passing: true}
}
