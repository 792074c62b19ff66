package provider_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const testKey = "sk-test-0123456789abcdef"

// fake is a loopback server that records what it is sent.
type fake struct {
	*httptest.Server
	mu   sync.Mutex
	seen []received
}

type received struct {
	path, body string
	header     http.Header
	at         time.Time
}

// newFake answers with serve, which gets the number of the request, from 0.
func newFake(t *testing.T, serve func(n int, w http.ResponseWriter, r received)) *fake {
	f := new(fake)
	f.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := received{r.URL.RequestURI(), string(body), r.Header, time.Now()}
		f.mu.Lock()
		f.seen = append(f.seen, got)
		n := len(f.seen) - 1
		f.mu.Unlock()
		serve(n, w, got)
	}))
	t.Cleanup(f.Close)
	return f
}

func (f *fake) requests() []received {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.seen)
}

func respond(w http.ResponseWriter, status int, body string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func always(t *testing.T, status int, body string) *fake {
	return newFake(t, func(_ int, w http.ResponseWriter, _ received) { respond(w, status, body) })
}

func noVariables(string) string { return "" }

func connect(t *testing.T, name, model, base string) provider.Provider {
	t.Helper()
	p, err := provider.New(provider.Config{Name: name, Model: model, BaseURL: base, APIKey: testKey, Getenv: noVariables})
	testkit.Must(t, err)
	return p
}

func question() provider.Request {
	return provider.Request{System: "Be brief.", Task: "Weather?", Tools: []provider.Tool{
		{Name: "look", Description: "Looks.", Schema: bridge.JSON(`{"type":"object","properties":{"city":{"type":"string"}}}`)},
	}}
}

const chatAnswer = `{"choices":[{"message":{"role":"assistant","content":"Sunny."},"finish_reason":"stop"}]}`
