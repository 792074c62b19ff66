package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/outbound"
	"github.com/mcpbridge/mcpbridge/internal/redact"
)

const (
	requestWait = 30 * time.Second
	maxReply    = 1 << 20
)

var errNoAnswer = errors.New("no answer")

// isFinal tells a fault of the server from the lack of a document, which another address may have.
func isFinal(err error) bool {
	return errors.Is(err, errNoAnswer) || errors.Is(err, bounded.ErrTooLarge)
}

// endpointError is a refusal by an OAuth endpoint.
type endpointError struct {
	status int
	reason string
}

func (e *endpointError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %.300s", e.status, redact.Known(e.reason)))
}

// exchangeJSON sends a request and decodes its answer into reply.
func exchangeJSON(request *http.Request, reply any) error {
	ctx, cancel := context.WithTimeoutCause(request.Context(), requestWait, fmt.Errorf("%w within %s", errNoAnswer, requestWait))
	defer cancel()
	request.Header.Set("Accept", "application/json")
	response, err := outbound.Do(request.WithContext(ctx), outbound.WithinOrigin)
	if err != nil {
		return fmt.Errorf("%s: %w", request.URL.Host, err)
	}
	defer response.Body.Close()
	body, err := bounded.ReadAll(response.Body, "the answer of "+request.URL.Host, maxReply)
	if response.StatusCode >= http.StatusMultipleChoices {
		refusal, _ := jsonrpc.ParseObject(body) // the status alone will do
		return &endpointError{response.StatusCode, refusal.Text("error") + " " + refusal.Text("error_description")}
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(body, reply)
}
