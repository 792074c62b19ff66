package provider

import (
	"errors"
	"net/http"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// format is one way of writing a conversation on the wire.
type format interface {
	// path follows the API's versioned root.
	path(model string) string
	authorize(header http.Header, key string)
	// opening is a request without its steps. Its last field is the conversation.
	opening(model string, request Request) any
	// items are what a step adds to the conversation.
	items(step Step) []any
	decode(body []byte) (Reply, error)
}

var errNoTurn = errors.New("it holds no turn of the model's")

// bearer authorizes as OpenAI and its imitators do.
type bearer struct{}

func (bearer) authorize(header http.Header, key string) {
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
}

// callArguments reads arguments that came as an object, as JSON in a string, or not at all.
func callArguments(given bridge.JSON) bridge.JSON {
	if given.Kind() == '{' {
		return given
	}
	text := strings.TrimSpace(jsonrpc.Unquote(given))
	switch inner := bridge.JSON(text); {
	case given == nil, given.Kind() == 'n', given.Kind() == '"' && text == "":
		return bridge.JSON("{}")
	case inner.IsValid():
		return inner
	}
	return given
}

// flagged is a result's text for the formats that have no field for failure.
func (r Result) flagged() string {
	if r.IsError {
		return "Error: " + r.Text
	}
	return r.Text
}
