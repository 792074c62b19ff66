package mount

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// These servers are scripted, as no library would behave so.

const scriptedVariable = "RUN_AS_SCRIPTED_SERVER"

func TestMain(m *testing.M) {
	if os.Getenv(scriptedVariable) == "" {
		m.Run()
		return
	}
	var capabilities string
	for lines := bufio.NewReader(os.Stdin); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		request, _ := jsonrpc.Parse(line)
		if request.Method == "initialize" {
			capabilities = string(request.Params.Get("capabilities"))
		}
		if request.Params.Text("name") == "busy" {
			time.Sleep(time.Second)
		}
		if request.IsRequest() {
			fmt.Println(scriptedReply(request, capabilities))
		}
	}
}

func scriptedReply(request *jsonrpc.Message, text string) string {
	folder, _ := os.Getwd()
	result := map[string]string{
		"initialize":     `{"protocolVersion":"2025-06-18","capabilities":{"resources":{}},"instructions":"Be brief."}`,
		"tools/list":     `{"tools":[{"name":"say"},{"name":"busy"},{"name":"bad"},{"name":"nan"},{"name":"twice","title":"a","title":"b"}]}`,
		"resources/list": fmt.Sprintf(`{"resources":[{"uri":%q}]}`, folder),
		"tools/call":     fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, text),
		"tools/callnan":  `{"content":[],"structuredContent":{"n":NaN}}`,
	}
	for _, key := range []string{request.Method + request.Params.Text("name"), request.Method} {
		if result[key] != "" {
			return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result[key])
		}
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no"}}`, request.ID)
}

func scripted(t *testing.T, name string) Entry {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	self, err := os.Executable()
	testkit.Must(t, err)
	return Entry{Name: name, Command: self, Env: map[string]string{scriptedVariable: "1"}}
}

func mounted(t *testing.T, options bridge.Options, entries ...Entry) *testkit.Host {
	server := bridge.NewServer(options)
	t.Cleanup(Mount(server, entries, Options{}).Close)
	return testkit.Connect(t, server)
}

func TestOddRepliesFailOnlyTheirOwnCall(t *testing.T) {
	host := mounted(t, bridge.Options{}, scripted(t, "s"))
	host.Fails("ext_s__nan", nil, "not valid JSON-RPC")
	host.Text("ext_s__twice", nil)
	testkit.Contains(t, host.Text("list_mcp_tools", testkit.Args{"server": "s"}), "Be brief.")
}

func TestABusyServerKeepsItsWork(t *testing.T) {
	host := mounted(t, bridge.Options{}, scripted(t, "s"))
	host.ToolNames()
	busy := host.Begin("tools/call", testkit.Args{"name": "ext_s__busy"})
	large := testkit.Args{"text": strings.Repeat("x", 1<<20)}
	host.Cancel(host.Begin("tools/call", testkit.Args{"name": "ext_s__say", "arguments": large}))
	host.Text("ext_s__say", large)
	testkit.Equal(t, host.Reply(host.Await(busy)).IsError, false)
}

func TestACachedServerStartsForItsHostAndFolder(t *testing.T) {
	entry := scripted(t, "s")
	testkit.Contains(t, mounted(t, bridge.Options{}, entry).Text("ext_s__say", nil), "elicitation")
	testkit.Equal(t, mounted(t, bridge.Options{}, entry).Speak("2025-06-18", nil).Text("ext_s__say", nil), "{}")
	other := t.TempDir()
	t.Chdir(other)
	host := mounted(t, bridge.Options{}, entry)
	testkit.Eventually(t, "this folder's resources are listed", func() bool {
		list := host.Request("resources/list", nil).Line
		testkit.Lacks(t, list, "bridge/mount")
		return strings.Contains(list, other)
	})
}

func TestGlobsMatchAShortenedName(t *testing.T) {
	const name = "a.server/with a name far too long for any host"
	testkit.Equal(t, len(mounted(t, bridge.Options{DenyTools: []string{"ext_" + name + "__*"}}, scripted(t, name)).ToolNames()), 1)
}

func TestOnlyALostSessionIsSentAgain(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	var session, badCalls atomic.Int32
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request, _ := jsonrpc.Parse(body)
		switch current := fmt.Sprint(session.Load()); {
		case !request.IsRequest():
			w.WriteHeader(http.StatusAccepted)
		case request.Method != "initialize" && r.Header.Get("Mcp-Session-Id") != current:
			http.Error(w, "No valid session ID", http.StatusBadRequest)
		case request.Params.Text("name") == "bad":
			badCalls.Add(1)
			http.Error(w, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32602,"message":"wrong"}}`, request.ID), http.StatusBadRequest)
		default:
			w.Header().Set("Mcp-Session-Id", current)
			fmt.Fprint(w, scriptedReply(request, current))
		}
	}))
	t.Cleanup(remote.Close)
	host := mounted(t, bridge.Options{}, Entry{Name: "s", URL: remote.URL})
	testkit.Contains(t, host.Request("tools/call", testkit.Args{"name": "ext_s__bad"}).Line, "-32602")
	testkit.Equal(t, badCalls.Load(), 1)

	session.Add(1)
	var calling sync.WaitGroup
	for range 8 {
		calling.Go(func() { testkit.Equal(t, host.Text("ext_s__say", nil), "1") })
	}
	calling.Wait()
}

func TestApprovalThroughAMountedBridge(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	inner := bridge.NewServer(bridge.Options{Ask: []string{"*"}})
	inner.Add(bridge.Tool{Name: "say", Handler: func(context.Context, *bridge.Call) (bridge.Result, error) { return bridge.Text("said"), nil }})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	go func() { _ = inner.ServeHTTPOn(t.Context(), listener, bridge.HTTPOptions{}) }()
	for _, revision := range []string{"2025-06-18", "2026-07-28"} {
		host := mounted(t, bridge.Options{}, Entry{Name: "team", URL: "http://" + listener.Addr().String() + "/mcp"})
		host.Speak(revision, func(string, json.RawMessage) testkit.Args { return testkit.Args{"action": "accept"} })
		testkit.Equal(t, host.Text("ext_team__say", nil), "said")
	}
}
