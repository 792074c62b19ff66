package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	olderRevision  = "2025-06-18"
	newestRevision = "2026-07-28"
)

// fixture is one configuration of the fixture server, with its call log.
type fixture struct {
	t     *testing.T
	log   string
	flags []string
}

func newFixture(t *testing.T, flags ...string) fixture {
	log := testkit.WriteFile(t, filepath.Join(t.TempDir(), "calls"), "")
	return fixture{t, log, append([]string{"-log", log}, flags...)}
}

func (f fixture) program() string { return testkit.Build(f.t, "internal/testkit/fixture") }

func (f fixture) child() args { return args{"command": f.program(), "args": f.flags} }

// listen serves HTTP and returns the URL and a way to stop.
func (f fixture) listen(address string) (string, func()) {
	command := exec.CommandContext(f.t.Context(), f.program(), append(f.flags, "-http", address)...)
	output, err := command.StdoutPipe()
	testkit.Must(f.t, err)
	testkit.Must(f.t, command.Start())
	stop := func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}
	f.t.Cleanup(stop)
	line, err := bufio.NewReader(output).ReadString('\n')
	testkit.Must(f.t, err)
	return strings.TrimSpace(line), stop
}

func (f fixture) remote() args {
	address, _ := f.listen("127.0.0.1:0")
	return args{"url": address}
}

func (f fixture) count(line string) int { return strings.Count(testkit.ReadFile(f.t, f.log), line) }

func (f fixture) lastPID() int {
	starts := regexp.MustCompile(`start (\d+)`).FindAllStringSubmatch(testkit.ReadFile(f.t, f.log), -1)
	pid, _ := strconv.Atoi(starts[len(starts)-1][1])
	return pid
}

func encodeJSON(t *testing.T, v any) string {
	encoded, err := json.Marshal(v)
	testkit.Must(t, err)
	return string(encoded)
}

// mounting returns the flags that serve just these servers.
func mounting(t *testing.T, servers args, flags ...string) []string {
	config := testkit.WriteFile(t, filepath.Join(t.TempDir(), "mcp.json"), encodeJSON(t, args{"mcpServers": servers}))
	return append([]string{"--tools", "", "--config", config}, flags...)
}

func answerFixture(method string, _ json.RawMessage) args {
	if method == "elicitation/create" {
		return args{"action": "accept", "content": args{"name": "a guest"}}
	}
	return args{"role": "assistant", "model": "poet", "content": args{"type": "text", "text": "Roses"}}
}

func TestMountPassesEverythingThrough(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"stdio", "stdio -older", "http", "http -older", "http -sse"} {
		for _, revision := range []string{olderRevision, newestRevision} {
			t.Run(kind+" to "+revision, func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, strings.Fields(kind)[1:]...)
				entry := f.child()
				if strings.HasPrefix(kind, "http") {
					entry = f.remote() // with no "type", so SSE has to be found out
				}
				host := testkit.NewUser(t).Serve(mounting(t, args{"f": entry})...).Speak(revision, answerFixture)

				testkit.Equal(t, host.Text("ext_f__add", args{"a": 2, "b": "3"}), "5")
				exact := `{"id":9007199254740993,"region":"día 1"}`
				testkit.Contains(t, host.Reply(host.Request("tools/call", args{"name": "ext_f__search", "arguments": json.RawMessage(exact)})).Text, exact)
				failure := host.Request("tools/call", args{"name": "ext_f__fail"})
				testkit.Contains(t, failure.Line, `"code":-32603`, "fail has no result")
				if kind != "http -sse" { // mcp-go cannot ask over that transport
					testkit.Equal(t, host.Text("ext_f__ask", nil), "accept map[name:a guest] poet")
				}

				slow := host.Begin("tools/call", args{"name": "ext_f__slow", "_meta": args{"progressToken": "mine"}})
				testkit.Eventually(t, "progress arrives", func() bool { return len(host.Notifications("notifications/progress")) > 1 })
				testkit.Contains(t, host.Notifications("notifications/progress")[0], `"progressToken":"mine"`, `"progress":1`)
				host.Cancel(slow)
				testkit.Eventually(t, "the server's work stops", func() bool { return f.count("cancelled slow") == 1 })

				testkit.Contains(t, host.Request("prompts/list", nil).Line, `"ext_f__greet"`)
				testkit.Contains(t, host.Request("prompts/get", args{"name": "ext_f__greet", "arguments": args{"name": "all"}}).Line, "Greet all")
				completion := args{"ref": args{"type": "ref/prompt", "name": "ext_f__greet"}, "argument": args{"name": "name", "value": "a"}}
				testkit.Contains(t, host.Request("completion/complete", completion).Line, "a for greet")
				testkit.Contains(t, host.Request("resources/list", nil).Line, "fixture://note")
				testkit.Contains(t, host.Request("resources/templates/list", nil).Line, "fixture://items/{id}")
				testkit.Contains(t, host.Request("resources/read", args{"uri": "fixture://items/7"}).Line, "text of fixture://items/7")
				testkit.Contains(t, host.Request("resources/read", args{"uri": "other://x"}).Line, `"error"`, "not found")

				if revision == newestRevision {
					host.Begin("subscriptions/listen", args{"notifications": args{"toolsListChanged": true, "resourceSubscriptions": []string{"fixture://note"}}})
				} else {
					host.Request("resources/subscribe", args{"uri": "fixture://note"})
				}
				testkit.Eventually(t, "changes are announced", func() bool {
					host.Text("ext_f__grow", nil)
					updated := kind == "http" || len(host.Notifications("notifications/resources/updated")) > 0 // mcp-go sends none there
					return updated &&
						len(host.Notifications("notifications/tools/list_changed")) > 0 && slices.Contains(host.ToolNames(), "ext_f__grown")
				})
				testkit.Equal(t, f.count("start"), 1)
			})
		}
	}
}

func TestMountedNamesAreUniqueStableAndPlain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "-awkward")
	user := testkit.NewUser(t)
	host := user.Serve(mounting(t, args{"one": f.child(), "two.example": f.child()})...)
	names := host.ToolNames()
	testkit.Equal(t, len(slices.Compact(slices.Sorted(slices.Values(names)))), 1+2*13)
	reached := map[string]bool{}
	for _, name := range names {
		if !regexp.MustCompile(`^[A-Za-z0-9_-]{1,50}$`).MatchString(name) {
			t.Errorf("hosts reject the name %q", name)
		}
		if strings.Contains(name, "long") || strings.Contains(name, "files") {
			reached[host.Text(name, nil)] = true
		}
	}
	testkit.Equal(t, len(reached), 4)
	for _, name := range user.Serve(mounting(t, args{"two.example": f.child()})...).ToolNames() {
		testkit.Equal(t, slices.Contains(names, name), true)
	}

	list := host.Request("tools/list", nil).Line
	testkit.Lacks(t, list, "bad_input", "outputSchema")
	testkit.Equal(t, host.Text("ext_one__bad_output", nil), "[1,2]")
}

func TestUnprefixedServersYieldToEarlierNames(t *testing.T) {
	t.Parallel()
	entry := newFixture(t).child()
	entry["prefix"], entry["excludeTools"] = false, []string{"crash"}
	names := strings.Join(testkit.NewUser(t).Serve(mounting(t, args{"a": entry, "b": entry})...).ToolNames(), " ")
	testkit.Contains(t, names, " add ", "ext_b__add")
	testkit.Lacks(t, names, "ext_a__add", "crash")
}

func TestABadServerAffectsOnlyItself(t *testing.T) {
	t.Parallel()
	good, hung := newFixture(t, "-noisy"), newFixture(t, "-hang")
	flags := mounting(t, args{
		"good": good.child(), "hung": hung.child(), "missing": args{"command": "no-such-program"},
		"keyless": args{"command": "x", "env": args{"KEY": "${SOME_UNSET_KEY}"}}, "typo": args{"comand": "x"},
	})
	user := testkit.NewUser(t)
	host := user.Serve(flags...)
	testkit.Eventually(t, "the good one is listed", func() bool { return slices.Contains(host.ToolNames(), "ext_good__add") })
	testkit.Contains(t, host.Text("list_mcp_tools", nil), "good: running", "hung: failed: it did not answer", `"no-such-program" was not found`,
		"SOME_UNSET_KEY is not set", `typo: failed: it needs a "command"`)
	testkit.Must(t, host.Close())

	// The wait for the hung one would end by writing its failure again.
	cached, err := filepath.Glob(filepath.Join(user.Home, ".cache", "mcpbridge", "servers", "*"))
	testkit.Must(t, err)
	for _, path := range cached {
		testkit.WriteFile(t, path, strings.Replace(testkit.ReadFile(t, path), "it did not answer", "remembered", 1))
	}
	host = user.Serve(flags...)
	testkit.Contains(t, host.Text("list_mcp_tools", nil), "good: idle", "hung: failed: remembered", "ext_good__add")
	testkit.Equal(t, good.count("start"), 1)
	testkit.Equal(t, host.Text("ext_good__add", args{"a": 1, "b": 1}), "2")
	testkit.Equal(t, good.count("start"), 2)
}

func TestALateServerIsAnnounced(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	address, stop := f.listen("127.0.0.1:0")
	stop()
	host := testkit.NewUser(t).Serve(mounting(t, args{"late": args{"url": address}})...).Speak(olderRevision, nil)
	testkit.Equal(t, len(host.ToolNames()), 1)
	f.listen(hostOf(t, address))
	testkit.Eventually(t, "it is announced", func() bool { return len(host.Notifications("notifications/tools/list_changed")) > 0 })
	testkit.Equal(t, host.Text("ext_late__add", args{"a": 1, "b": 1}), "2")
}

func hostOf(t *testing.T, address string) string {
	parsed, err := url.Parse(address)
	testkit.Must(t, err)
	return parsed.Host
}

func TestACrashedServerComesBackAndNoCallIsRepeated(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	host := testkit.NewUser(t).Serve(mounting(t, args{"f": f.child()})...)
	host.Fails("ext_f__crash", nil, "may or may not have run", "code 3", "out of cheese")
	testkit.Equal(t, host.Text("ext_f__add", args{"a": 1, "b": 2}), "3")
	testkit.Equal(t, f.count("call crash"), 1)
}

func TestARestartedHTTPServerWorksAtOnce(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{nil, {"-older"}, {"-sse"}} {
		f := newFixture(t, flags...)
		address, stop := f.listen("127.0.0.1:0")
		host := testkit.NewUser(t).Serve(mounting(t, args{"f": args{"url": address}})...)
		testkit.Equal(t, host.Text("ext_f__add", args{"a": 1, "b": 2}), "3")
		stop()
		f.listen(hostOf(t, address))
		testkit.Equal(t, host.Text("ext_f__add", args{"a": 2, "b": 2}), "4")
		testkit.Equal(t, f.count("call add"), 2)
	}
}

func TestASilentCallTimesOut(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	entry := f.child()
	entry["timeout"] = 0.2
	testkit.NewUser(t).Serve(mounting(t, args{"f": entry})...).Fails("ext_f__slow", nil, "no answer or progress for 200ms")
	testkit.Eventually(t, "the server's work stops", func() bool { return f.count("cancelled slow") == 1 })
}

func TestAChildGetsOnlyItsOwnEnvironment(t *testing.T) {
	t.Parallel()
	entry := newFixture(t).child()
	entry["env"] = args{"FROM_SHELL": "${GIVEN}", "FROM_STORE": "${env:STORED_KEY}", "FALLBACK": "${UNSET:-plan b}", "PRICE": "$5", "PORT": 80}
	user := testkit.NewUser(t, "OPENAI_API_KEY=sk-made-up-1", "GIVEN=${STORED_KEY}", "HTTPS_PROXY=http://me:made-up@127.0.0.1:1")
	user.MustRun("env", "set", "STORED_KEY=made-up-2")
	user.MustRun("env", "set", "OTHER_KEY=made-up-3")
	environment := user.Serve(mounting(t, args{"f": entry})...).Text("ext_f__environment", nil)
	testkit.Contains(t, environment, "FROM_SHELL=${STORED_KEY}", "FROM_STORE=made-up-2", "FALLBACK=plan b", "PRICE=$5", "PORT=80", "HOME="+user.Home)
	testkit.Lacks(t, environment, "made-up-1", "made-up-3", "GIVEN=", "me:made-up")
}

func TestAChildDoesNotOutliveOurSIGKILL(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/proc/self"); err != nil {
		t.Skip("needs /proc")
	}
	f := newFixture(t, "-hang")
	host := testkit.NewUser(t).Serve(mounting(t, args{"f": f.child()})...)
	testkit.Eventually(t, "the child runs", func() bool { return f.count("start") == 1 })
	testkit.Must(t, host.Process.Process.Kill())
	testkit.Eventually(t, "the child is gone", func() bool {
		_, err := os.Stat(fmt.Sprintf("/proc/%d/exe", f.lastPID()))
		return err != nil
	})
}

func TestHeadersGoOnlyToTheirServer(t *testing.T) {
	t.Parallel()
	var strayRequests atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayRequests.Add(1) }))
	defer other.Close()
	redirecting := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer redirecting.Close()
	pointing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "event: endpoint\ndata: "+other.URL+"\n\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer pointing.Close()
	headers := args{"X-Key": "${FIXTURE_KEY}"}
	guarded := newFixture(t, "-header", "X-Key:made-up-key").remote()
	host := testkit.NewUser(t, "FIXTURE_KEY=made-up-key").Serve(mounting(t, args{
		"with": args{"url": guarded["url"], "headers": headers}, "without": guarded,
		"redirecting": args{"url": redirecting.URL, "headers": headers}, "pointing": args{"type": "sse", "url": pointing.URL, "headers": headers},
	})...)
	testkit.Contains(t, host.Text("list_mcp_tools", nil), "with: running", "without: failed: HTTP 403 missing X-Key",
		"redirecting: failed: it redirects", "pointing: failed: it names an endpoint on another server")
	testkit.Must(t, host.Close())
	testkit.Equal(t, strayRequests.Load(), 0)
}

func TestLazyOffersFiveHundredToolsInTwoKilobytes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "-tools", "500")
	user := testkit.NewUser(t)
	flags := mounting(t, args{"f": f.child()}, "--lazy")
	var questions []string
	host := user.Serve(flags...).Speak(newestRevision, func(_ string, params json.RawMessage) args {
		questions = append(questions, string(params))
		return args{"action": "accept"}
	})
	if list := host.Request("tools/list", nil).Result; len(list) > 2000 {
		t.Errorf("the definitions take %d bytes", len(list))
	}
	testkit.Contains(t, host.Text("list_mcp_tools", args{"query": "delete invoices"}), "match:\next_f__delete_invoice_")
	testkit.Equal(t, strings.Count(strings.Join(host.Pages("list_mcp_tools", nil), ""), "\next_f__"), 508)
	testkit.Contains(t, host.Text("load_tools", args{"names": []string{"ext_f__add"}}), `"required":["a","b"]`)
	testkit.Contains(t, host.Request("tools/call", args{"name": "ext_f__add"}).Line, "unknown tool")

	sum := args{"name": "ext_f__add", "arguments": args{"a": 1, "b": 2}}
	testkit.Equal(t, host.Text("call_tool", sum)+host.Text("call_tool", sum), "33")
	testkit.Equal(t, len(questions), 2)
	testkit.Contains(t, questions[0], "ext_f__add of the server f", `\"a\": 1`)
	testkit.Equal(t, f.count("call add"), 2)

	user.Serve(flags...).Fails("call_tool", sum, "--approve ext_f__add")
	testkit.Equal(t, user.Serve(append(flags, "--approve", "ext_f__*")...).Text("call_tool", sum), "3")
	user.Serve(append(flags, "--approve", "*", "--deny-tool", "ext_f__add")...).Fails("call_tool", sum, "no mounted tool")
	testkit.Equal(t, len(user.Serve(append(flags, "--preload", "f")...).ToolNames()), 511)
}

func TestCallOutlastsAnEarlierFailure(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	entry := args{"command": "sh", "args": []string{"-c", `test -e ready && sleep 0.5 && exec "$0"`, newFixture(t).program()}}
	call := append(mounting(t, args{"f": entry}), "call", "ext_f__add", "a=1", "b=2")
	testkit.Contains(t, user.Run(call...).Stderr, "f: failed: it exited with code 1")
	testkit.WriteFile(t, filepath.Join(user.Dir, "ready"), "")
	testkit.Equal(t, user.MustRun(call...), "3\n")
}
