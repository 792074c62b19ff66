package mount

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// answering is a remote server of 2026-07-28 whose results come from a function. Its "" is an unknown method.
func answering(t *testing.T, name string, result func(request *jsonrpc.Message) string) Entry {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request, _ := jsonrpc.Parse(body)
		answer := result(request)
		if request.Method == "server/discover" {
			answer = `{"supportedVersions":["2026-07-28"],"capabilities":{"resources":{}}}`
		}
		if answer == "" {
			fmt.Fprint(w, scriptedReply(request, ""))
			return
		}
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, answer)
	}))
	t.Cleanup(remote.Close)
	return Entry{Name: name, URL: remote.URL}
}

func TestTwoServersWithOneURI(t *testing.T) {
	copyNamed := func(name string) Entry {
		return answering(t, name, func(request *jsonrpc.Message) string {
			return map[string]string{
				"resources/list":           `{"resources":[{"uri":"memo://notes"},{"uri":"memo://` + name + `"}]}`,
				"resources/templates/list": `{"resourceTemplates":[{"uriTemplate":"table://{name}"}]}`,
				"resources/read":           fmt.Sprintf(`{"contents":[{"uri":%q,"text":"from %s"}]}`, request.Params.Text("uri"), name),
				"tools/call":               `{"content":[{"type":"resource_link","uri":"table://users"},{"type":"resource","resource":{"uri":"memo://notes"}}]}`,
			}[request.Method]
		})
	}
	host := mounted(t, bridge.Options{}, copyNamed("live"), copyNamed("test"))
	host.ToolNames()
	testkit.Contains(t, host.Request("resources/list", nil).Line, `"memo://notes"`, `"ext:test:memo://notes"`, `"memo://live"`, `"memo://test"`)
	testkit.Contains(t, host.Request("resources/templates/list", nil).Line, `"table://{name}"`, `"ext:test:table://{name}"`)
	for uri, server := range map[string]string{
		"memo://notes": "live", "ext:test:memo://notes": "test", "memo://test": "test", "table://users": "live", "ext:test:table://users": "test",
	} {
		testkit.Contains(t, host.Request("resources/read", testkit.Args{"uri": uri}).Line, `"`+uri+`"`, "from "+server)
	}
	testkit.Lacks(t, host.Request("tools/call", testkit.Args{"name": "ext_live__say"}).Line, "ext:")
	testkit.Contains(t, host.Request("tools/call", testkit.Args{"name": "ext_test__say"}).Line, `"ext:test:table://users"`, `"ext:test:memo://notes"`)
}

func TestListsPastALimitFail(t *testing.T) {
	for _, page := range []string{
		`{"tools":[` + strings.Repeat("{},", 200_000) + `{}]}`,
		`{"tools":[{"name":"a","description":"` + strings.Repeat("x", 4<<20) + `"}],"nextCursor":"more"}`,
	} {
		entry := answering(t, "s", func(*jsonrpc.Message) string { return page })
		gateway := Mount(bridge.NewServer(bridge.Options{}), []Entry{entry}, Options{})
		testkit.Contains(t, gateway.Sync(t.Context())[0].Error, "over the limit")
		gateway.Close()
	}
}

func TestEveryAllowedRoundCounts(t *testing.T) {
	host := mounted(t, bridge.Options{}, answering(t, "s", func(request *jsonrpc.Message) string {
		done := request.Params.Text("requestState")
		if request.Method != "tools/call" || len(done) == len(request.Params.Object("arguments").Text("rounds")) {
			return ""
		}
		return `{"resultType":"input_required","requestState":"` + done + `x"}`
	})).Speak("2025-06-18", nil)
	host.Text("ext_s__say", testkit.Args{"rounds": strings.Repeat("x", maxRounds)})
	host.Fails("ext_s__say", testkit.Args{"rounds": strings.Repeat("x", maxRounds+1)}, "the limit")
}

func TestLoadToolsGivesEachDefinitionOnce(t *testing.T) {
	server := bridge.NewServer(bridge.Options{})
	t.Cleanup(Mount(server, []Entry{scripted(t, "s")}, Options{Lazy: true}).Close)
	loaded := testkit.Connect(t, server).Text("load_tools", testkit.Args{"names": []string{"ext_s__say", "ext_s__say"}})
	testkit.Equal(t, strings.Count(loaded, "ext_s__say"), 1)
}

// recorder is a transport to nowhere.
type recorder chan *jsonrpc.Message

func (r recorder) send(_ context.Context, message *jsonrpc.Message, _ map[string]string) error {
	r <- message
	return nil
}

func (recorder) close() {}

func TestAQuestionPastTheLimitIsRefused(t *testing.T) {
	sent := make(recorder)
	c := &client{transport: sent, life: t.Context(), answering: map[string]context.CancelFunc{}}
	for i := range maxQuestions {
		c.answering[fmt.Sprint(i)] = func() {}
	}
	c.receiveData([]byte(`{"jsonrpc":"2.0","id":"last","method":"elicitation/create"}`), nil)
	testkit.Contains(t, string((<-sent).Append(nil)), `"last"`, "the limit")
}

func TestNoticesForASlowHostAreBoundedInBytes(t *testing.T) {
	c := new(client)
	f := c.takeOff(nil)
	notice := &jsonrpc.Message{Method: "notifications/progress", Params: bridge.Object{{Value: make([]byte, maxQueuedSize/4)}}}
	for range 8 {
		c.enqueue(f.id, notice)
	}
	c.enqueue(f.id, &jsonrpc.Message{ID: f.id})
	testkit.Equal(t, len(f.queue), 4+1)
}

func TestAnEventPastTheLimitNamesIt(t *testing.T) {
	err := readEvents(strings.NewReader("data: "+strings.Repeat("x", jsonrpc.MaxMessage)), nil)
	testkit.Contains(t, err.Error(), "over the limit of 32 MiB")
}

func TestOnlyACallBlamesTheEntrysTimeout(t *testing.T) {
	c := &client{transport: make(recorder, 2), life: t.Context()}
	_, err := c.roundTrip(t.Context(), request{silence: time.Millisecond})
	testkit.Equal(t, err.Error(), "no answer or progress for 1ms")
}
