package provider

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/outbound"
	"github.com/mcpbridge/mcpbridge/internal/redact"
)

const maxExcerpt = 400

// failure is an error that the client may be able to get past.
type failure struct {
	error
	passing    bool
	retryAfter time.Duration
	wrongRoute bool
}

func (f *failure) Unwrap() error { return f.error }

// complaint is what an error body says, in any of the shapes in use.
type complaint struct {
	found   bool
	message string
	details bridge.Object
}

func readComplaint(body []byte) complaint {
	if items, _ := jsonrpc.ParseArray(body); len(items) > 0 {
		body = items[0]
	}
	outer, _ := jsonrpc.ParseObject(body)
	if choices := outer.Array("choices"); len(choices) > 0 && outer.Get("error") == nil {
		outer, _ = jsonrpc.ParseObject(choices[0])
	}
	inner := outer.Object("error")
	message := cmp.Or(inner.Text("message"), outer.Text("message"), outer.Text("error"), outer.Text("detail"))
	return complaint{found: message != "", message: message, details: inner}
}

// status is the one that the complaint would have had as a response of its own.
func (c complaint) status() int {
	if code, err := strconv.Atoi(string(c.details.Get("code"))); err == nil {
		return code
	}
	switch c.details.Text("code") {
	case "server_error":
		return http.StatusInternalServerError
	case "rate_limit_exceeded":
		return http.StatusTooManyRequests
	}
	return http.StatusOK
}

// explain says what a refusal means. Providers give the same fault different
// statuses, so their words are read too.
func (c *client) explain(status int, header http.Header, body []byte) error {
	complaint := readComplaint(body)
	lowered := strings.ToLower(string(body))
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lowered, phrase) })
	}
	said := fmt.Sprintf("HTTP %d: %s", status, c.excerpt(cmp.Or(complaint.message, string(body), http.StatusText(status))))
	failed := &failure{retryAfter: retryAfter(header, complaint)}
	switch {
	case status == http.StatusPaymentRequired,
		says("insufficient_quota", "credit balance", "insufficient balance", "spending limit", "usage limits", "perday"):
		failed.error = fmt.Errorf("the quota or credit at %s is spent (%s); add to it, or choose another --provider", c.name, said)
	case c.key == "" && (status == http.StatusUnauthorized || status == http.StatusForbidden):
		failed.error = fmt.Errorf("%s wants a key (%s); set %s or pass --api-key", c.name, said, c.keySource)
	case status == http.StatusUnauthorized, says("api_key_invalid", "api key not valid", "incorrect api key", "invalid api key"):
		failed.error = fmt.Errorf("%s refused the key (%s); check %s", c.name, said, c.keySource)
	case status == http.StatusForbidden:
		failed.error = fmt.Errorf("%s refused the key for this request (%s); check %s and --model", c.name, said, c.keySource)
	case status == http.StatusTooManyRequests:
		failed.error, failed.passing = fmt.Errorf("the rate limit or quota at %s is reached (%s)", c.name, said), true
	case status == http.StatusRequestEntityTooLarge,
		says("context_length", "context length", "context window", "context size", "prompt is too long", "input token count", "maximum prompt length"):
		failed.error = fmt.Errorf("%w (%s); give it less, or choose another --model", ErrContextFull, said)
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status == http.StatusNotImplemented:
		failed.error, failed.wrongRoute = fmt.Errorf("%s at %s has no such model or endpoint (%s); check --model and --base-url", c.name, c.host, said), true
	case status >= http.StatusInternalServerError, status == http.StatusRequestTimeout, status == http.StatusConflict:
		failed.error, failed.passing = fmt.Errorf("%s is failing or overloaded (%s)", c.name, said), true
	case status/100 == 3:
		failed.error = fmt.Errorf("%s at %s redirects (HTTP %d), and a key is sent nowhere else; give the final address as --base-url", c.name, c.host, status)
	default:
		failed.error = fmt.Errorf("%s rejected the request (%s)", c.name, said)
	}
	return failed
}

// excerpt makes a server's words fit for one line of an error.
func (c *client) excerpt(text string) string {
	words := strings.Fields(bridge.FirstPage(redact.Known(text), 2*maxExcerpt))
	for i, word := range words {
		if c.key != "" && strings.Trim(word, `"'.,:;()`) == c.key { // a key too short for redact
			words[i] = redact.Mask
		}
	}
	return bridge.Abbreviate(strings.Join(words, " "), maxExcerpt)
}

func retryAfter(header http.Header, complaint complaint) time.Duration {
	if pause, err := time.ParseDuration(header.Get("Retry-After-Ms") + "ms"); err == nil {
		return pause
	}
	if pause, ok := outbound.RetryAfter(header.Get("Retry-After")); ok {
		return pause
	}
	for _, item := range complaint.details.Array("details") { // Gemini's way
		detail, _ := jsonrpc.ParseObject(item)
		if pause, err := time.ParseDuration(detail.Text("retryDelay")); err == nil {
			return pause
		}
	}
	return 0
}
