package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestBuiltInAgentsUseTheirRealTools(t *testing.T) {
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "Kettles boil.") }))
	defer site.Close()
	user, _ := agentUser(t)
	testkit.WriteFile(t, filepath.Join(user.Dir, "main.go"), "package main\nfunc boil() {}\n")
	flags := []string{
		"--agents", "researcher,code-explorer,data-analyst", "--tools", "fetch,search", "--fs-root", user.Dir,
		"--allow-host", strings.TrimPrefix(site.URL, "http://"), "--search-engine", "searxng", "--search-url", site.URL,
		"--sqlite", testkit.WriteFile(t, filepath.Join(t.TempDir(), "empty.db"), ""),
	}
	testkit.Lacks(t, user.MustRun(append([]string{"agents"}, flags...)...), "lacks", "Cannot run")
	host := user.Serve(flags...)
	testkit.Contains(t, host.Text("researcher", args{"task": `call fetch_url {"url":"` + site.URL + `"}`}), "Kettles boil.")
	testkit.Contains(t, host.Text("code-explorer", args{"task": `call grep {"pattern":"boil"}`}), "main.go:2:")
	testkit.Contains(t, host.Text("code-explorer", args{"task": `call delete_file {"path":"main.go"}`}), "unknown tool")
	testkit.Contains(t, host.Text("researcher", args{"task": `call read_file {"path":"main.go"}`}), "unknown tool")
	testkit.Contains(t, host.Text("data-analyst", args{"task": `call sqlite_query {"sql":"SELECT 6*7"}`}), "[[42]]")
}

func TestAnAgentWritesOnlyWithApproval(t *testing.T) {
	t.Parallel()
	order := args{"task": `call write_file {"path":"note","content":"Hi"}`}
	for _, revision := range []string{olderRevision, newestRevision} {
		user, _ := agentUser(t)
		note := filepath.Join(user.Dir, "note")
		flags := []string{"--agents", writeAgent(t, user, "scribe", "tools: Read, Write"), "--fs-root", user.Dir}
		testkit.Contains(t, user.Serve(flags...).Speak(revision, nil).Text("scribe", order), "--approve write_file")
		_, err := os.Stat(note)
		testkit.Equal(t, os.IsNotExist(err), true)

		host := user.Serve(append(flags, "--agent-wait", "0")...).Speak(revision, func(string, json.RawMessage) args { return args{"action": "accept"} })
		for text := host.Text("scribe", order); strings.Contains(text, "[running: job="); {
			_, job, _ := strings.Cut(strings.TrimSuffix(text, "]"), "[running: job=")
			text = host.Text("agent_job", args{"job": job, "wait": 30})
		}
		testkit.Equal(t, testkit.ReadFile(t, note), "Hi")

		testkit.Must(t, os.Remove(note))
		user.Serve(append(flags, "--approve", "write_*")...).Speak(revision, nil).Text("scribe", order)
		testkit.Equal(t, testkit.ReadFile(t, note), "Hi")
	}
}
