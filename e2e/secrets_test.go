//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var plantedKey = regexp.MustCompile(`planted-\w+-key`)

// careless is a service that refuses every request and repeats all of it in the refusal.
type careless struct {
	*httptest.Server
	mu       sync.Mutex
	received string
}

func newCareless(t *testing.T) *careless {
	c := new(careless)
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		request := fmt.Sprint(plantedKey.FindAllString(fmt.Sprint(r.URL, r.Header, password), -1))
		c.mu.Lock()
		c.received += request
		c.mu.Unlock()
		w.WriteHeader(http.StatusUnprocessableEntity)
		_ = json.NewEncoder(w).Encode(args{"error": args{"message": "you sent " + request}})
	}))
	t.Cleanup(c.Close)
	return c
}

// got fails unless the service received just these keys.
func (c *careless) got(t *testing.T, keys ...string) {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	testkit.Contains(t, c.received, keys...)
	for _, key := range plantedKey.FindAllString(c.received, -1) {
		testkit.Contains(t, strings.Join(keys, " "), key)
	}
}

func TestNoKeyGoesWhereItWasNotMeantTo(t *testing.T) {
	t.Parallel()
	model, engine, remote, site, registry := newCareless(t), newCareless(t), newCareless(t), newCareless(t), newCareless(t)
	user := testkit.NewUser(t, "BRAVE_API_KEY=planted-brave-key", "OPENAI_API_KEY=planted-unused-key", "MCPBRIDGE_TOKEN=planted-http-key",
		"FOR_REMOTE=planted-variable-key", "NPM_TOKEN=planted-shell-key")
	user.MustRun("env", "set", "FOR_CHILD=planted-child-key")
	user.MustRun("env", "set", "SERPER_API_KEY=planted-stored-key")
	child := newFixture(t).child()
	child["env"] = args{"SERVICE": "${FOR_CHILD}"}
	user.MustRun("mcp", "add", "--no-sync", encodeJSON(t, args{
		"child":  child,
		"remote": args{"url": remote.URL + "/mcp?apiKey=planted-query-key", "headers": args{"X-Custom": "${FOR_REMOTE}", "Authorization": "Bearer planted-header-key"}},
		"dies":   args{"command": "sh", "args": []string{"-c", `echo "bad: $0 $1 $TOKEN" >&2`, "--password", "planted-argument-key"}, "env": args{"TOKEN": "planted-entry-key"}},
	}))
	flags := []string{
		"--verbose", "--audit-log", "audit.jsonl", "--servers", "all", "--fs-root", t.TempDir(), "--allow-shell", "--shell-env", "NPM_TOKEN",
		"--search-engine", "brave", "--search-url", engine.URL, "--allow-host", hostOf(t, site.URL),
		"--agents", "researcher,some-agent", "--registry", strings.Replace(registry.URL, "//", "//me:planted-registry-key@", 1),
		"--provider", "anthropic", "--base-url", model.URL, "--api-key", "planted-flag-key",
	}
	host := user.Serve(flags...)
	shown := host.Request("tools/list", nil).Line +
		host.Fails("researcher", args{"task": "x"}) + host.Fails("web_search", args{"query": "x"}) +
		host.Fails("fetch_url", args{"url": site.URL}) + host.Text("list_mcp_tools", nil) +
		host.Call("read_file", args{"path": filepath.Join(user.Home, ".config", "mcpbridge", "env.json")}).Text
	only := func(text, key string) {
		t.Helper()
		testkit.Contains(t, text, key)
		shown += strings.ReplaceAll(text, key, "")
	}
	only(host.Text("ext_child__environment", nil), "planted-child-key")
	only(host.Call("shell", args{"command": "env; cat /proc/*/environ /proc/*/cmdline " + user.Home + "/.config/mcpbridge/*"}).Text, "planted-shell-key")
	testkit.Must(t, host.Close())

	shown += host.Stderr() + testkit.ReadFile(t, filepath.Join(user.Dir, "audit.jsonl"))
	var printed []string
	for _, command := range []string{"doctor", "doctor --json", "tools", "agents", "mcp list", "mcp list --json", "mcp sync", "env list", "install cursor --print", "--help", "--max-steps 0"} {
		outcome := user.Run(append(flags, strings.Fields(command)...)...)
		printed = append(printed, outcome.Stdout, outcome.Stderr)
	}
	testkit.Must(t, filepath.WalkDir(filepath.Join(user.Home, ".cache"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			shown += testkit.ReadFile(t, path)
		}
		return err
	}))
	for line := range strings.Lines(shown + strings.Join(printed, "")) {
		if plantedKey.MatchString(line) {
			t.Errorf("a key shows in: %.400s", line)
		}
	}
	model.got(t, "planted-flag-key")
	engine.got(t, "planted-brave-key")
	remote.got(t, "planted-query-key", "planted-variable-key", "planted-header-key")
	registry.got(t, "planted-registry-key")
	site.got(t)
}

func TestAKeyInAnAddressIsMasked(t *testing.T) {
	t.Parallel()
	service, user := newCareless(t), testkit.NewUser(t)
	host := user.Serve("--agents", "researcher", "--provider", "custom", "--model", "m",
		"--base-url", service.URL+"/v1?key=planted-model-key", "--search-url", service.URL+"/?token=planted-engine-key")
	shown := host.Fails("researcher", args{"task": "x"}, "you sent") + host.Fails("web_search", args{"query": "x"}, "you sent")
	testkit.Lacks(t, shown, "planted")
	service.got(t, "planted-model-key", "planted-engine-key")
}
