package bridge_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// transcript serves input to its end and returns the lines written.
func transcript(t *testing.T, input string, tools ...bridge.Tool) []string {
	server := bridge.NewServer(bridge.Options{})
	server.Add(tools...)
	var output bytes.Buffer
	testkit.Must(t, server.Serve(t.Context(), strings.NewReader(input), &output))
	return slices.Collect(strings.Lines(output.String()))
}

// blocker is a tool that runs until it is cancelled or released.
type blocker struct{ started, stopped, release chan struct{} }

func newBlocker() blocker {
	return blocker{make(chan struct{}, 100), make(chan struct{}, 100), make(chan struct{})}
}

func (b blocker) tool() bridge.Tool {
	return plainTool("block", func(ctx context.Context, _ *bridge.Call) (bridge.Result, error) {
		b.started <- struct{}{}
		select {
		case <-ctx.Done():
			b.stopped <- struct{}{}
		case <-b.release:
		}
		return bridge.Text("released"), nil
	})
}

var chatty = plainTool("chatty", func(_ context.Context, call *bridge.Call) (bridge.Result, error) {
	call.Host.Progress(bridge.Progress{Message: "one"})
	call.Host.Progress(bridge.Progress{Message: "two"})
	return bridge.Text("done"), nil
})

func TestEveryRevision(t *testing.T) {
	for _, revision := range mcp.ValidProtocolVersions {
		host := testkit.ConnectTools(t, bridge.Options{}, sample).Speak(revision, nil)
		testkit.Contains(t, host.Text("sample", args{"query": revision}), revision)
		list, ping := host.Request("tools/list", nil).Line, host.Request("ping", nil)
		if revision == mcp.ProtocolVersion20260728 {
			testkit.Contains(t, list, `"resultType":"complete"`, `"ttlMs":0`, `"cacheScope":"private"`, "serverInfo")
			testkit.Contains(t, ping.Line, "-32601")
			testkit.Contains(t, host.Request("server/discover", nil).Line, `"supportedVersions":["2026-07-28"`)
		} else {
			testkit.Lacks(t, list, "resultType")
			testkit.Equal(t, string(ping.Result), "{}")
		}
	}
}

func TestMCPGoClient(t *testing.T) {
	server := bridge.NewServer(bridge.Options{})
	server.Add(sample)
	server.AddResource(mcp.NewResource("note://a", "a"), func(context.Context) (string, error) { return "the note", nil })
	server.AddPrompt(mcp.NewPrompt("greet", mcp.WithArgument("name", mcp.RequiredArgument())),
		func(_ context.Context, given map[string]string) ([]mcp.PromptMessage, error) {
			return []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent("Greet "+given["name"]))}, nil
		})
	connection := server.Connect(t.Context())
	host := client.NewClient(transport.NewIO(connection, connection, io.NopCloser(strings.NewReader(""))))
	testkit.Must(t, host.Start(t.Context()))
	defer host.Close()
	_, err := host.Initialize(t.Context(), mcp.InitializeRequest{})
	testkit.Must(t, err)

	called, err := host.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "sample", Arguments: args{"query": "hello"}}})
	testkit.Must(t, err)
	testkit.Contains(t, mcp.GetTextFromContent(called.Content[0]), "hello")
	read, err := host.ReadResource(t.Context(), mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: "note://a"}})
	testkit.Must(t, err)
	testkit.Equal(t, read.Contents[0].(mcp.TextResourceContents).Text, "the note")
	prompt, err := host.GetPrompt(t.Context(), mcp.GetPromptRequest{Params: mcp.GetPromptParams{Name: "greet", Arguments: map[string]string{"name": "all"}}})
	testkit.Must(t, err)
	testkit.Equal(t, mcp.GetTextFromContent(prompt.Messages[0].Content), "Greet all")
	if _, err := host.GetPrompt(t.Context(), mcp.GetPromptRequest{Params: mcp.GetPromptParams{Name: "greet"}}); err == nil {
		t.Error("a required argument was not required")
	}
}

func TestInvalidMessagesGetTheSpecifiedErrors(t *testing.T) {
	const call = `{"jsonrpc":"2.0","id":1,"method":`
	for message, want := range map[string]string{
		`{"jsonrpc":`:                  `"id":null,"error":{"code":-32700`,
		call + `"ping"} trailing`:      `"id":null,"error":{"code":-32700`,
		strings.Repeat("[", 1<<20):     `"code":-32700`,
		`42`:                           `"id":null,"error":{"code":-32600`,
		`[]`:                           `"id":null,"error":{"code":-32600`,
		`{"id":"a","method":"ping"}`:   `"id":"a","error":{"code":-32600`,
		call + `7}`:                    `"id":1,"error":{"code":-32600`,
		call + `"ping","params":"x"}`:  `"id":1,"error":{"code":-32600`,
		call + `"nope"}`:               `"code":-32601`,
		call + `"ping","params":[]}`:   `"code":-32602`,
		call + `"initialize"}`:         `"code":-32602`,
		call + `"tools/call"}`:         `"code":-32602`,
		call + `"resources/read"}`:     `"code":-32602`,
		call + `"ping","params":null}`: `"result":{}`,

		`{"jsonrpc":"2.0","id":null,"method":"ping"}`:                                                      `"id":null,"error":{"code":-32600`,
		`{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}`:                                          `"id":9007199254740993,"result"`,
		call + `"tools/call","params":{"name":"absent"}}`:                                                  `"code":-32602`,
		call + `"tools/call","params":{"name":"sample","arguments":[1]}}`:                                  `"code":-32602`,
		call + `"tools/list","params":{"cursor":"x"}}`:                                                     `"code":-32602`,
		call + `"resources/read","params":{"uri":"a://b"}}`:                                                `"code":-32002`,
		call + `"initialize","params":{"protocolVersion":"1999-01-01"}}`:                                   `"protocolVersion":"2025-11-25"`,
		call + `"tools/list","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2099-01-01"}}}`: `"code":-32022`,
		call + `"tools/list","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}}`: `"code":-32602`,
	} {
		testkit.Contains(t, strings.Join(transcript(t, message, sample), ""), want)
	}
	testkit.Equal(t, len(transcript(t, `{"jsonrpc":"2.0","method":"nope"}`+"\n"+`{"jsonrpc":"2.0","id":5,"result":{}}`)), 0)
}

func TestBatchesOnlyWhereTheRevisionHasThem(t *testing.T) {
	const batch = `[{"jsonrpc":"2.0","id":2,"method":"ping"},{"jsonrpc":"2.0","method":"notifications/initialized"},7]`
	after := func(revision string) string {
		return transcript(t, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"`+revision+`"}}`+"\n"+batch)[1]
	}
	testkit.Contains(t, after("2025-03-26"), `[{"jsonrpc":"2.0","id":2,"result":{}},{"jsonrpc":"2.0","id":null,"error"`)
	testkit.Contains(t, after("2025-06-18"), "has no batches")
}

func TestAQuickCallDoesNotWaitForSlowOnes(t *testing.T) {
	b := newBlocker()
	host := testkit.ConnectTools(t, bridge.Options{}, b.tool(), sample)
	var slow []int
	for range 20 {
		slow = append(slow, host.Begin("tools/call", args{"name": "block"}))
		<-b.started
	}
	host.Text("sample", args{"query": "quick"})
	close(b.release)
	for _, id := range slow {
		testkit.Equal(t, host.Reply(host.Await(id)).Text, "released")
	}
}

func TestACancelledCallStopsAndIsNotAnswered(t *testing.T) {
	b := newBlocker()
	const input = `{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"block"}}
{"jsonrpc":"2.0","id":"a","method":"ping"}
{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"a"}}
{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"long over"}}`
	lines := transcript(t, input, b.tool())
	testkit.Equal(t, len(b.stopped), 1)
	testkit.Equal(t, len(lines), 1)
	testkit.Contains(t, lines[0], "still running")
}

func TestProgressComesBeforeItsResult(t *testing.T) {
	for range 100 {
		lines := transcript(t, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"chatty","_meta":{"progressToken":7}}}`, chatty)
		testkit.Equal(t, len(lines), 3)
		testkit.Contains(t, lines[1], `"progress":1`, `"progressToken":7`, "two")
		testkit.Contains(t, lines[2], "done")
	}
	testkit.Equal(t, len(transcript(t, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"chatty"}}`, chatty)), 1)
}

func FuzzFraming(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"sample","arguments":{"query":"q"},"_meta":{"progressToken":1}}}`)
	f.Add("\ufeff[{\"jsonrpc\":\"2.0\",\"id\":\"\\u0061\",\"method\":\"initialize\",\"params\":{\"protocolVersion\":\"2025-03-26\"}}]\r\n\n{")
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"resourceSubscriptions":["a"]},` +
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"roots":{}}}}}`)
	f.Fuzz(func(t *testing.T, input string) {
		lines := transcript(t, input+"\n"+`{"jsonrpc":"2.0","id":"the last","method":"ping"}`, sample)
		for _, line := range lines {
			if !json.Valid([]byte(line)) {
				t.Errorf("wrote %q", line)
			}
		}
		testkit.Contains(t, strings.Join(lines, ""), `"id":"the last"`)
	})
}
