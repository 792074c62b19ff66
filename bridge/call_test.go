package bridge_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/redact"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

type args = testkit.Args

type sampleArgs struct {
	Query string `json:"query"`
	Count int64  `json:"count,omitempty" min:"1"`
	Raw   bool   `json:"raw,omitempty"`
	Wait  int    `json:"wait" default:"30" max:"60"`
	Order string `json:"order,omitempty" enum:"up,down"`
	Edits []struct {
		Old string `json:"old"`
		All bool   `json:"all,omitempty"`
	} `json:"edits,omitempty"`
	Content string `json:"content,omitempty" audit:"size"`
}

var sample = bridge.NewTool(bridge.Tool{Name: "sample", Effect: bridge.ReadOnly},
	func(_ context.Context, _ *bridge.Call, a sampleArgs) (bridge.Result, error) {
		return bridge.Textf("%q %d %t %d %v", a.Query, a.Count, a.Raw, a.Wait, a.Edits), nil
	})

func plainTool(name string, run func(context.Context, *bridge.Call) (bridge.Result, error)) bridge.Tool {
	return bridge.Tool{Name: name, Effect: bridge.ReadOnly, Handler: run}
}

func pagedTool(text func() string) bridge.Tool {
	type pagedArgs struct {
		Topic string `json:"topic,omitempty"`
		bridge.Paged
	}
	return bridge.NewTool(bridge.Tool{Name: "paged"}, func(context.Context, *bridge.Call, pagedArgs) (bridge.Result, error) {
		return bridge.Text(text()), nil
	})
}

func TestSlipsAreMended(t *testing.T) {
	host := testkit.ConnectTools(t, bridge.Options{}, sample)
	for given, want := range map[string]string{
		`{"query":"q","count":"5","raw":"true"}`:                     `"q" 5 true 30 []`,
		`{"query":"q","count":5.0,"raw":null,"order":""}`:            `"q" 5 false 30 []`,
		`{"query":"q","count":9007199254740993,"wait":0}`:            `"q" 9007199254740993 false 0 []`,
		`{"query":"q","edits":"[{\"old\":\"a\",\"all\":\"true\"}]"}`: `"q" 0 false 30 [{a true}]`,
		`{"query":"{\"a\":1}","wait_for_previous":true}`:             `"{\"a\":1}" 0 false 30 []`,
		`{"query":"cut \ud83d"}`:                                     "\"cut \ufffd\" 0 false 30 []",
		`"{\"query\":\"q\"}"`:                                        `"q" 0 false 30 []`,
	} {
		testkit.Equal(t, host.Reply(host.Request("tools/call", args{"name": "sample", "arguments": json.RawMessage(given)})).Text, want)
	}
}

func TestWrongArgumentsAreRefusedWithTheWayForward(t *testing.T) {
	ran := func(context.Context, *bridge.Call) (bridge.Result, error) { return bridge.Text("ran"), nil }
	typed := plainTool("typed", ran)
	typed.InputSchema = bridge.JSON(`{"type":"object","properties":{"code":{"type":"string","pattern":"^[A-Z]+$"},"n":{"type":"integer"}}}`)
	host := testkit.ConnectTools(t, bridge.Options{}, sample, plainTool("bare", ran), typed)
	host.Fails("sample", args{"qeury": "q"}, `unknown argument "qeury" (valid: query, count,`, `"query" is required`)
	host.Fails("sample", args{"query": nil}, `"query" must be of type string`)
	host.Fails("sample", args{"query": "q", "count": 1.5}, `"count" must be of type integer`)
	host.Fails("sample", args{"query": "q", "count": 0, "wait": 61}, "at least 1", "at most 60")
	host.Fails("sample", args{"query": "q", "order": "sideways"}, "one of up, down")
	host.Fails("sample", args{"query": "q", "edits": []args{{"new": "x"}}}, `"edits[0].new"`, `"edits[0].old" is required`)
	host.Fails("sample", args{"query": "q", "edits": make([]int, 200_001)}, "limit of 200,000")
	host.Fails("bare", args{"x": 1}, "takes none")
	host.Fails("typed", args{"code": "abc"}, "pattern")
	testkit.Equal(t, host.Text("typed", args{"code": "ABC", "n": "4"})+host.Text("bare", nil), "ranran")
}

func TestFailuresShowNoSecretStackOrOutsidePath(t *testing.T) {
	redact.Add("made-up-secret-value")
	late := plainTool("late", func(ctx context.Context, _ *bridge.Call) (bridge.Result, error) {
		<-ctx.Done()
		return bridge.Result{}, ctx.Err()
	})
	late.Timeout = time.Millisecond
	host := testkit.ConnectTools(t, bridge.Options{}, late,
		plainTool("panics", func(context.Context, *bridge.Call) (bridge.Result, error) { panic("inner detail") }),
		plainTool("leaks", func(context.Context, *bridge.Call) (bridge.Result, error) {
			_, err := os.Stat("/outside/the/roots")
			return bridge.Result{}, fmt.Errorf("made-up-secret-value at https://me:hunter2@example.com: %w", err)
		}))
	testkit.Lacks(t, host.Fails("panics", nil, "failed unexpectedly"), "inner detail", "goroutine")
	testkit.Lacks(t, host.Fails("leaks", nil, "no such file"), "made-up-secret-value", "hunter2", "/outside")
	host.Fails("late", nil, "time limit of 1ms")
}

func TestPagesJoinToTheWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "あ", "😀", "\n", "\r\n", "word ", `"`, strings.Repeat("x", 700)}
	for range 60 {
		var whole strings.Builder
		for range random.IntN(120) {
			whole.WriteString(pieces[random.IntN(len(pieces))])
		}
		budget := bridge.MinMaxOutput + random.IntN(500)
		host := testkit.ConnectTools(t, bridge.Options{MaxOutput: budget}, pagedTool(whole.String))
		testkit.Equal(t, strings.Join(host.Pages("paged", nil), ""), whole.String())
		for _, message := range host.Seen() {
			if page := host.Reply(message).Text; len(page) > budget || !utf8.ValidString(page) {
				t.Fatalf("a page of %d bytes under a budget of %d", len(page), budget)
			}
		}
	}
}

func TestACursorNeedsNoMemoryAndKnowsItsSource(t *testing.T) {
	serve := func(text string) *testkit.Host {
		return testkit.ConnectTools(t, bridge.Options{MaxOutput: 1000}, pagedTool(func() string { return text }))
	}
	text := strings.Repeat("line\n", 300)
	first, cursor := testkit.SplitPage(serve(text).Text("paged", args{"topic": "a"}))
	testkit.Equal(t, first+serve(text).Text("paged", args{"topic": "a", "cursor": cursor}), text)
	serve("x"+text).Fails("paged", args{"topic": "a", "cursor": cursor}, "source has changed")
	serve(text).Fails("paged", args{"topic": "b", "cursor": cursor}, "does not belong to this call")
	serve(text).Fails("paged", args{"topic": "a", "cursor": "2"}, "does not belong to this call")
}

func TestAToolWithNoCursorSaysWhatWasCut(t *testing.T) {
	long := plainTool("long", func(context.Context, *bridge.Call) (bridge.Result, error) {
		return bridge.Text(strings.Repeat("x", 5000)), nil
	})
	testkit.Contains(t, testkit.ConnectTools(t, bridge.Options{MaxOutput: 1000}, long).Text("long", nil), "\n[cut: 4160 more bytes; --max-output")
}

func TestTheAuditLogHasALineACallAndNoSecrets(t *testing.T) {
	var log bytes.Buffer
	host := testkit.ConnectTools(t, bridge.Options{Audit: &log}, sample)
	host.Text("sample", args{"query": "curl -H 'Authorization: Bearer made-up-1' https://example.com/?page=2&api_key=made-up-2", "content": "made-up-3"})
	host.Fails("sample", args{"password": "made-up-4", "misspelt": "made-up-5"})
	host.Request("tools/call", args{"name": "absent"})
	lines := strings.Split(strings.TrimSpace(log.String()), "\n")
	testkit.Equal(t, len(lines), 3)
	testkit.Contains(t, lines[0], `"tool":"sample"`, `"outcome":"ok"`, "page=2", `"content":"[11 bytes]"`)
	testkit.Contains(t, lines[1]+lines[2], `"outcome":"error"`, `"tool":"absent"`)
	testkit.Lacks(t, log.String(), "made-up")
}

func FuzzArguments(f *testing.F) {
	for _, seed := range []string{`{"query":"q","count":"5"}`, `{"query":"","edits":"[{\"old\":\"\"}]"}`, `{"query":"q","count":1e400}`, `"{}"`, `[`} {
		f.Add(seed)
	}
	server := bridge.NewServer(bridge.Options{})
	server.Add(sample)
	f.Fuzz(func(t *testing.T, given string) {
		result, err := server.Call(t.Context(), bridge.Request{Tool: "sample", Arguments: bridge.JSON(given)})
		if err != nil || (result.IsError && !strings.Contains(result.Text, "arguments")) || (!result.IsError && !utf8.ValidString(result.Text)) {
			t.Errorf("%+v, %v", result, err)
		}
	})
}

func FuzzCursor(f *testing.F) {
	text := strings.Repeat("あいう\n", 400)
	server := bridge.NewServer(bridge.Options{MaxOutput: 1000})
	server.Add(pagedTool(func() string { return text }))
	first, _ := server.Call(f.Context(), bridge.Request{Tool: "paged"})
	_, issued := testkit.SplitPage(first.Text)
	f.Add(issued)
	f.Add("__________8BAAAAAAAAAAA")
	f.Fuzz(func(t *testing.T, cursor string) {
		given, _ := json.Marshal(args{"cursor": cursor})
		result, err := server.Call(t.Context(), bridge.Request{Tool: "paged", Arguments: given})
		if page, _ := testkit.SplitPage(result.Text); err != nil || !strings.Contains(text, page) && !strings.Contains(result.Text, "cursor") {
			t.Errorf("%+v, %v", result, err)
		}
	})
}
