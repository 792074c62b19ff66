package provider_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestFailuresSayWhatTheyAre(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
		requests   int
	}{
		{401, `{"error":{"message":"Incorrect API key provided: ` + testKey + `"}}`, "refused the key (HTTP 401: Incorrect API key provided: [redacted]); check --api-key", 1},
		{400, `[{"error":{"message":"API key not valid.","details":[{"reason":"API_KEY_INVALID"}]}}]`, "refused the key (HTTP 400: API key not valid.)", 1},
		{403, `{"message":"no access"}`, "refused the key for this request (HTTP 403: no access)", 1},
		{429, `{"error":{"message":"Pay up.","code":"insufficient_quota"}}`, "quota or credit at groq is spent", 1},
		{400, `{"error":{"message":"Your credit balance is too low"}}`, "is spent", 1},
		{402, `{"error":"empty"}`, "is spent (HTTP 402: empty)", 1},
		{200, `{"error":{"code":402,"message":"empty"}}`, "is spent", 1},
		{429, `{"error":{"message":"slow down","details":[{"retryDelay":"0.001s"}]}}`, "rate limit or quota at groq is reached (HTTP 429: slow down); tried 4 times", 4},
		{429, `{"error":{"message":"slow down","details":[{"retryDelay":"3600s"}]}}`, "asks to wait 1h0m0s", 1},
		{400, `{"error":{"message":"prompt is too long: 9 > 8"}}`, provider.ErrContextFull.Error(), 1},
		{404, `{"error":{"message":"no model m"}}`, "check --model and --base-url", 1},
		{422, `{"detail":[{"msg":"bad"}]}`, `rejected the request (HTTP 422: {"detail"`, 1},
		{200, `<html>Sign in</html>`, "It begins: <html>Sign in", 1},
		{200, `{"choices":[{"message":{"content":"a","tool_calls":[` + strings.Repeat("0,", 200_000) + `0]}}]}`, "over the limit of 200000 values", 1},
		{200, strings.Repeat(" ", 17<<20), "over the limit of 16 MiB", 1},
	} {
		server := always(t, c.status, c.body)
		_, err := connect(t, "groq", "m", server.URL+"/v1").Complete(t.Context(), question())
		testkit.Contains(t, fmt.Sprint(err), c.want)
		testkit.Lacks(t, fmt.Sprint(err), testKey)
		testkit.Equal(t, len(server.requests()), c.requests)
	}
}

func TestRetriesBackOffAndHonourRetryAfter(t *testing.T) {
	t.Parallel()
	server := newFake(t, func(n int, w http.ResponseWriter, _ received) {
		switch n {
		case 0:
			w.Header().Set("Retry-After", "1")
			respond(w, 529, `{"error":{"message":"Overloaded"}}`)
		case 1:
			panic(http.ErrAbortHandler)
		default:
			respond(w, http.StatusOK, chatAnswer)
		}
	})
	reply, err := connect(t, "groq", "m", server.URL).Complete(t.Context(), question())
	testkit.Must(t, err)
	testkit.Equal(t, reply.Text, "Sunny.")
	seen := server.requests()
	testkit.Equal(t, seen[1].at.Sub(seen[0].at) >= time.Second, true)
	testkit.Equal(t, seen[2].at.Sub(seen[1].at) >= 750*time.Millisecond, true)
}

func TestCancellingEndsAWait(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := newFake(t, func(_ int, w http.ResponseWriter, _ received) {
		w.Header().Set("Retry-After", time.Now().Add(55*time.Second).UTC().Format(http.TimeFormat))
		respond(w, http.StatusServiceUnavailable, "")
		time.AfterFunc(50*time.Millisecond, cancel)
	})
	_, err := connect(t, "groq", "m", server.URL).Complete(ctx, question())
	testkit.Equal(t, errors.Is(err, context.Canceled), true)
	testkit.Equal(t, len(server.requests()), 1)
}

func TestAKeyFollowsNoRedirect(t *testing.T) {
	elsewhere := always(t, http.StatusOK, chatAnswer)
	server := newFake(t, func(_ int, w http.ResponseWriter, _ received) {
		w.Header().Set("Location", elsewhere.URL)
		respond(w, http.StatusTemporaryRedirect, "")
	})
	_, err := connect(t, "anthropic", "m", server.URL).Complete(t.Context(), question())
	testkit.Contains(t, fmt.Sprint(err), "redirects")
	testkit.Equal(t, len(elsewhere.requests()), 0)
}

func TestTheRouteThatWorksIsKept(t *testing.T) {
	server := newFake(t, func(_ int, w http.ResponseWriter, r received) {
		if r.path != "/v1/chat/completions" {
			respond(w, http.StatusNotFound, "")
			return
		}
		respond(w, http.StatusOK, chatAnswer)
	})
	model := connect(t, "openai", "", server.URL)
	for range 2 {
		_, err := model.Complete(t.Context(), question())
		testkit.Must(t, err)
	}
	testkit.Equal(t, server.requests()[0].path, "/v1/responses")
	testkit.Equal(t, len(server.requests()), 3)
}

func TestAServerOfOnesOwnNeedsNoKeyOrModel(t *testing.T) {
	server := newFake(t, func(_ int, w http.ResponseWriter, r received) {
		if r.path == "/v1/models" {
			respond(w, http.StatusOK, `{"data":[{"id":"nomic-embed-text"},{"id":"big:cloud"},{"id":"small:8b"}]}`)
			return
		}
		respond(w, http.StatusOK, chatAnswer)
	})
	for _, name := range []string{"ollama", "lmstudio", "vllm", "llamacpp", "custom"} {
		model, err := provider.New(provider.Config{Name: name, BaseURL: server.URL, Getenv: noVariables})
		testkit.Must(t, err)
		_, err = model.Complete(t.Context(), question())
		testkit.Must(t, err)
		seen := server.requests()
		testkit.Contains(t, seen[len(seen)-1].body, `"model":"small:8b"`)
		testkit.Equal(t, seen[len(seen)-1].header.Get("Authorization"), "")
	}
}

func TestAStepThatWasChangedIsSentAsItIsNow(t *testing.T) {
	server := always(t, http.StatusOK, chatAnswer)
	model, request := connect(t, "groq", "m", server.URL), question()
	reply, err := model.Complete(t.Context(), request)
	testkit.Must(t, err)
	request.Steps = []provider.Step{{Reply: reply, Results: make([]provider.Result, 1)}}
	for i, text := range []string{"first", "first", "second"} {
		request.Steps[0].Results[0].Text = text
		_, err = model.Complete(t.Context(), request)
		testkit.Must(t, err)
		testkit.Contains(t, server.requests()[i+1].body, `"content":"`+text+`"}]}`)
	}
}
