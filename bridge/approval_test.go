package bridge_test

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// approvalHost serves "write", which counts its runs, and "twice", which calls it twice.
func approvalHost(t *testing.T, options bridge.Options) (*testkit.Host, *atomic.Int32) {
	type writeArgs struct {
		Path string `json:"path"`
	}
	writes := new(atomic.Int32)
	write := bridge.NewTool(bridge.Tool{Name: "write"}, func(context.Context, *bridge.Call, writeArgs) (bridge.Result, error) {
		return bridge.Textf("write %d", writes.Add(1)), nil
	})
	twice := plainTool("twice", func(ctx context.Context, call *bridge.Call) (bridge.Result, error) {
		request := bridge.Request{Tool: "write", Arguments: bridge.JSON(`{"path":"notes.txt"}`)}
		if first, err := call.Invoke(ctx, request); err != nil || first.IsError {
			return first, err
		}
		return call.Invoke(ctx, request)
	})
	itself := plainTool("itself", func(ctx context.Context, call *bridge.Call) (bridge.Result, error) {
		return call.Invoke(ctx, bridge.Request{Tool: "itself"})
	})
	return testkit.ConnectTools(t, options, write, twice, itself), writes
}

func answering(action string, asked *[]string) func(string, json.RawMessage) args {
	return func(_ string, params json.RawMessage) args {
		*asked = append(*asked, string(params))
		return args{"action": action}
	}
}

func TestUnseenWritesAskEachTimeAndRunOnce(t *testing.T) {
	for _, revision := range []string{"2025-06-18", "2026-07-28"} {
		var asked []string
		host, writes := approvalHost(t, bridge.Options{})
		host.Speak(revision, answering("accept", &asked))
		testkit.Equal(t, host.Text("twice", nil), "write 2")
		testkit.Equal(t, host.Text("write", args{"path": "seen"}), "write 3")
		testkit.Equal(t, len(asked), 2)
		testkit.Contains(t, asked[0], "tool write of the server mcpbridge, for twice", "notes.txt", `"properties":{}`)
		testkit.Equal(t, writes.Load(), 3)

		host, writes = approvalHost(t, bridge.Options{Ask: []string{"wr*"}})
		host.Speak(revision, answering("decline", &asked)).Fails("write", args{"path": "p"}, "did not approve")
		testkit.Equal(t, writes.Load(), 0)

		host, writes = approvalHost(t, bridge.Options{})
		host.Speak(revision, nil).Fails("twice", nil, "--approve write")
		testkit.Equal(t, writes.Load(), 0)

		host, _ = approvalHost(t, bridge.Options{Approve: []string{"write"}})
		testkit.Equal(t, host.Speak(revision, nil).Text("twice", nil), "write 2")
		testkit.Contains(t, host.Request("tools/call", args{"name": "itself"}).Line, "unknown tool")
	}
}

func TestRetryStateIsSignedBoundAndUsedOnce(t *testing.T) {
	host, writes := approvalHost(t, bridge.Options{Ask: []string{"write"}})
	host.Speak("2026-07-28", answering("accept", new([]string)))
	yes := args{"question": args{"action": "accept"}}
	send := func(path, state string, answers args) (line, nextState string) {
		reply := host.Await(host.Begin("tools/call", args{"name": "write", "arguments": args{"path": path}, "requestState": state, "inputResponses": answers}))
		var result struct{ RequestState string }
		_ = json.Unmarshal(reply.Result, &result)
		return reply.Line, result.RequestState
	}
	line, state := send("a", "", yes) // an answer to a question never asked
	testkit.Contains(t, line, "input_required")
	for path, forged := range map[string]string{"another": state, "a": state + "x"} {
		line, _ = send(path, forged, yes)
		testkit.Contains(t, line, "-32602")
	}
	line, state = send("a", state, nil)
	testkit.Contains(t, line, "input_required")
	testkit.Equal(t, writes.Load(), 0)

	line, _ = send("a", state, yes)
	testkit.Contains(t, line, "write 1")
	line, _ = send("a", state, yes)
	testkit.Contains(t, line, "already used")
	testkit.Equal(t, writes.Load(), 1)
}
