//go:build linux

package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const soakClients = 8

// soakCall is a call whose right answer is known.
type soakCall struct {
	tool string
	args args
	want string
}

// nextSoakCall picks a call that only this client's nth can have caused the answer to.
func nextSoakCall(random *rand.Rand, client, n int, site string) soakCall {
	mark := fmt.Sprintf("c%dn%d", client, n)
	switch roll := random.IntN(100); {
	case roll < 25:
		return soakCall{"read_file", args{"path": "lines.txt", "offset": n%1000 + 1, "limit": 1}, fmt.Sprintf("line %d\n", n%1000+1)}
	case roll < 45:
		return soakCall{"sqlite_query", args{"sql": "SELECT ?", "params": []string{mark}}, `[["` + mark + `"]]`}
	case roll < 70:
		return soakCall{"ext_f__search", args{"mark": mark}, `"` + mark + `"`}
	case roll < 80:
		return soakCall{"grep", args{"pattern": fmt.Sprintf("^line %d$", n%1000+1), "glob": "lines.txt"}, fmt.Sprintf(":%d:line", n%1000+1)}
	case roll < 85:
		return soakCall{"find_files", args{"pattern": "lines.*"}, "lines.txt"}
	case roll < 95:
		page := fmt.Sprintf("c%dn%d", client, n%100) // with no end of pages, the cache would still be filling
		return soakCall{"fetch_url", args{"url": site + "/" + page}, "page " + page}
	case roll < 97:
		return soakCall{"write_file", args{"path": fmt.Sprint("client", client), "content": mark}, fmt.Sprint("client", client)}
	case roll < 99:
		return soakCall{"helper", args{"task": mark}, "did " + mark}
	}
	return soakCall{"shell", args{"command": "echo " + mark}, mark + "\n"}
}

// soakSite is both the web and the model.
func soakSite(w http.ResponseWriter, r *http.Request) {
	if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
		fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"did %s"}}]}`, regexp.MustCompile(`c\d+n\d+`).Find(body))
		return
	}
	w.Header().Set("Content-Type", "text/html")
	fmt.Fprintf(w, "<main><p>The page %s</p></main>", r.URL.Path[1:])
}

// kill ends the fixture's process, if its last one still runs.
func (f fixture) kill() bool {
	pid := f.lastPID()
	program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return program == f.program() && syscall.Kill(pid, syscall.SIGKILL) == nil
}

// footprint is what must not grow with the number of calls.
type footprint struct{ residentKB, descriptors, processes int }

func footprintOf(t *testing.T, pid int) footprint {
	descriptors, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	return footprint{memoryKB(t, pid, "VmRSS"), len(descriptors), descendantCount(pid)}
}

func descendantCount(pid int) (count int) {
	statuses, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range statuses {
		if other, _ := strconv.Atoi(filepath.Base(path)); statusField(other, "PPid") == pid {
			count += 1 + descendantCount(other)
		}
	}
	return count
}

func TestSoak(t *testing.T) {
	calls := testkit.Count("MCPBRIDGE_TEST_CALLS", 2000)
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) { soak(t, calls/2, transport == "http") })
	}
}

func soak(t *testing.T, calls int, overHTTP bool) {
	site := httptest.NewServer(http.HandlerFunc(soakSite))
	defer site.Close()
	f, root, user := newFixture(t), t.TempDir(), testkit.NewUser(t)
	var lines strings.Builder
	for i := range 1000 {
		fmt.Fprintln(&lines, "line", i+1)
	}
	testkit.WriteFile(t, filepath.Join(root, "lines.txt"), lines.String())
	flags := mounting(t, args{"f": f.child()}, "--tools", "fetch", "--allow-host", hostOf(t, site.URL), "--fs-root", root, "--allow-shell",
		"--sqlite", testkit.WriteFile(t, filepath.Join(user.Dir, "empty.db"), ""), "--audit-log", os.DevNull,
		"--agents", testkit.WriteFile(t, filepath.Join(user.Dir, "helper.md"), "---\ndescription: Helps.\n---\nHelp."), "--provider", "vllm", "--model", "m", "--base-url", site.URL)
	if overHTTP {
		flags = append(flags, "--http", "127.0.0.1:0", "--no-auth", "--http-rate", "1000000")
	}
	host := user.Serve(flags...)
	send := func(call soakCall, patience time.Duration) (testkit.Reply, bool) {
		id := host.Begin("tools/call", args{"name": call.tool, "arguments": call.args})
		if patience > 0 {
			time.Sleep(patience)
			host.Cancel(id)
			return testkit.Reply{}, false
		}
		return host.Reply(host.Await(id)), true
	}
	if overHTTP {
		send = httpSender(t, host)
	}

	var killed, lostToKills atomic.Int64
	run := func(first, count int) footprint {
		var clients sync.WaitGroup
		for client := range soakClients {
			clients.Go(func() {
				random := rand.New(rand.NewPCG(uint64(client), uint64(first)))
				for n := first; n < first+count && !t.Failed(); n++ {
					var patience time.Duration
					if random.IntN(20) == 0 {
						patience = time.Duration(1+random.IntN(500)) * time.Microsecond
					}
					if client == 0 && n%100 == 50 && f.kill() {
						killed.Add(1)
						host.Stall(20 * time.Millisecond)
					}
					call := nextSoakCall(random, client, n, site.URL)
					switch reply, awaited := send(call, patience); {
					case !awaited, !reply.IsError && strings.Contains(reply.Text, call.want):
					case call.tool == "ext_f__search" && reply.IsError && strings.Contains(reply.Text, `the server "f"`):
						lostToKills.Add(1)
					default:
						t.Errorf("%s %v gave %q", call.tool, call.args, reply.Text)
					}
				}
			})
		}
		clients.Wait()
		testkit.Eventually(t, "the mounted server is back", func() bool {
			reply, _ := send(soakCall{tool: "ext_f__search"}, 0)
			return !reply.IsError
		})
		return footprintOf(t, host.Process.Process.Pid)
	}
	half := calls / soakClients / 2
	midway := run(0, half)
	end := run(half, half)
	testkit.Eventually(t, "descriptors and processes settle", func() bool {
		end = footprintOf(t, host.Process.Process.Pid)
		return end.descriptors <= midway.descriptors+3*soakClients && end.processes <= midway.processes
	})
	if end.residentKB > midway.residentKB+(10<<10) && calls >= 20000 { // a short run is still warming up
		t.Errorf("memory grew from %d to %d KB", midway.residentKB, end.residentKB)
	}
	answered := map[string]bool{}
	for _, message := range host.Seen() {
		if id := string(message.ID); message.Method == "" && answered[id] {
			t.Errorf("request %s was answered twice", id)
		}
		answered[string(message.ID)] = true
	}

	testkit.Must(t, host.Process.Process.Signal(syscall.SIGQUIT)) // prints every goroutine
	_ = host.Wait()
	goroutines := strings.Count(host.Stderr(), "\ngoroutine ")
	if goroutines == 0 || goroutines > 100 {
		t.Errorf("%d goroutines remain", goroutines)
	}
	t.Logf("%d calls; %d kills failed %d mounted calls; midway %+v; at the end %+v and %d goroutines", calls, killed.Load(), lostToKills.Load(), midway, end, goroutines)
}

// httpSender calls in the newest revision, where leaving is how a client cancels.
func httpSender(t *testing.T, server *testkit.Host) func(soakCall, time.Duration) (testkit.Reply, bool) {
	testkit.Eventually(t, "it listens", func() bool { return strings.Contains(server.Stderr(), "/mcp\n") })
	address := regexp.MustCompile(`http://\S+/mcp`).FindString(server.Stderr())
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: soakClients}}
	meta := args{"io.modelcontextprotocol/protocolVersion": newestRevision, "io.modelcontextprotocol/clientCapabilities": args{"elicitation": args{}}}
	return func(call soakCall, patience time.Duration) (testkit.Reply, bool) {
		ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(patience, testkit.Patience))
		defer cancel()
		body, _ := json.Marshal(args{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": args{"name": call.tool, "arguments": call.args, "_meta": meta}})
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
		request.Header = http.Header{"Content-Type": {"application/json"}, "Mcp-Protocol-Version": {newestRevision}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {call.tool}}
		var message testkit.Message
		response, err := client.Do(request)
		if err == nil {
			defer response.Body.Close()
			err = json.NewDecoder(response.Body).Decode(&message)
		}
		if err != nil {
			return testkit.Reply{Text: err.Error(), IsError: true}, patience == 0
		}
		return server.Reply(message), true
	}
}

func TestKillsNeverTearTheStores(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	random := rand.New(rand.NewPCG(3, 4))
	padding := strings.Repeat("x", 20000)
	var kept []string
	started := time.Now()
	user.MustRun("env", "set", "FIRST="+padding)
	usual := time.Since(started)
	interrupted := 0
	for n := 0; interrupted < testkit.Count("MCPBRIDGE_TEST_KILLS", 10); n++ {
		name := fmt.Sprint("N", n, "_")
		command := user.Command("env", "set", name+"=value")
		if n%2 == 0 {
			command = user.Command("mcp", "add", "--no-sync", `{"`+name+`": {"command": "x"}}`)
		}
		started = time.Now()
		testkit.Must(t, command.Start())
		kill := time.AfterFunc(usual/4+time.Duration(random.Int64N(int64(usual))), func() { _ = command.Process.Kill() })
		if command.Wait() == nil {
			kept, usual = append(kept, name), time.Since(started)
		} else {
			interrupted++
		}
		kill.Stop()
		testkit.Contains(t, user.MustRun("env", "list")+user.MustRun("mcp", "list"), kept...)
	}
	t.Logf("%d commands were killed, and %d finished", interrupted, len(kept))
}
