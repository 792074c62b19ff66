package mount

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// hostFiles maps a file as a host keeps it to its one server as we store it.
var hostFiles = map[string]string{
	`{"mcpServers": {"a": {"command": "npx", "args": ["-y", "@scope/pkg", 8080], "timeout": "60000"}}, "theme": "dark"}`: `{"command":"npx","args":["-y","@scope/pkg","8080"],"timeout":60000}`,
	`{"a": {"Command": "x", "disabled": true}, /* bare */}`:                                                              `{"command":"x","disabled":true}`,
	`{"servers": {"a": {"type": "sse", "url": "https://h/sse"}}, "inputs": []}`:                                          `{"type":"sse","url":"https://h/sse"}`,
	`{"mcp": {"servers": {"a": {"url": "https://h", "transport": "sse"}}}}`:                                              `{"type":"sse","url":"https://h"}`,
	`{"mcpServers": {"a": {"serverUrl": "https://h", "disabledTools": ["rm"]}}}`:                                         `{"type":"http","url":"https://h","excludeTools":["rm"]}`,
	`{"mcpServers": {"a": {"httpUrl": "https://h", "oauth": {"clientId": "c", "scope": "x y"}}}}`:                        `{"type":"http","url":"https://h","oauth":{"clientId":"c","scopes":["x","y"]}}`,
	`{"mcp": {"a": {"type": "local", "command": ["x", "y"], "environment": {"K": "{env:K}"}, "enabled": false}}}`:        `{"command":"x","args":["y"],"env":{"K":"${env:K}"},"disabled":true}`,
	`{"a": {"command": "./bin/x", "args": ["${CLAUDE_PLUGIN_ROOT}/a", "../b", "server.js", "run", "gone.js"]}}`:          `{"command":"DIR/p/bin/x","args":["DIR/p/a","DIR/b","DIR/p/server.js","run","gone.js"]}`,
	`{"a": {"command": "node", "args": ["./x.js"], "cwd": "sub"}}`:                                                       `{"command":"node","args":["./x.js"],"cwd":"DIR/p/sub"}`,
	"[mcp_servers.a]\nurl = 'https://h'\nbearer_token_env_var = 'T'\nenabled_tools = []\ntool_timeout_sec = 1200\n":      `{"type":"http","url":"https://h","headers":{"Authorization":"Bearer ${T}"},"timeout":1200000,"includeTools":[]}`,
}

func TestHostsFilesAreRead(t *testing.T) {
	folder := t.TempDir()
	testkit.WriteFile(t, filepath.Join(folder, "p", "server.js"), "")
	testkit.WriteFile(t, filepath.Join(folder, "p", "run"), "")
	for written, want := range hostFiles {
		name := "mcp.json"
		if written[0] == '[' {
			name = "config.toml"
		}
		entries, err := ReadConfig(testkit.WriteFile(t, filepath.Join(folder, "p", name), written))
		if err != nil || len(entries) != 1 || entries[0].Name != "a" || entries[0].Fault != nil {
			t.Fatalf("%s: %+v, %v", written, entries, err)
		}
		testkit.Equal(t, strings.ReplaceAll(string(jsonrpc.MustMarshal(entries[0])), folder, "DIR"), want)
	}
}

func TestTargetHidesKeys(t *testing.T) {
	local := Entry{Command: "x", Args: []string{"--api-key", "made-up", "--token=made-up", "postgres://me:made-up@db/app"}}
	testkit.Lacks(t, local.Target()+Entry{URL: "https://h/mcp?k=made-up"}.Target(), "made-up")
}

func FuzzConfig(f *testing.F) {
	for written := range hostFiles {
		f.Add(written)
	}
	f.Fuzz(func(t *testing.T, text string) {
		entries, _ := ParseConfig([]byte(text), "/nowhere")
		for _, entry := range entries {
			if entry.Fault != nil {
				continue
			}
			stored := jsonrpc.MustMarshal(entry)
			again, err := ParseConfig(jsonrpc.Object{}.With("mcpServers", jsonrpc.Object{}.With("a", stored).Encode()).Encode(), "/elsewhere")
			if err != nil || len(again) != 1 || string(jsonrpc.MustMarshal(again[0])) != string(stored) {
				t.Errorf("%s reads back as %+v, %v", stored, again, err)
			}
			if name := exposedName(entry.Name, entry.Command, true); len(name) > maxName || name != plainName(name) {
				t.Errorf("the name %q", name)
			}
		}
	})
}

func TestPathsMeanWhatTheirHostMeant(t *testing.T) {
	home, project := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Chdir(project)
	const entry = `{"a": {"command": "x", "args": [".", "./data", "$KEY"]}}`
	history := `"\ud83d` + strings.Repeat(`\u001b[0m`, 20000) + `"`
	for path, c := range map[string]struct{ text, want string }{
		project + "/.vscode/mcp.json":   {entry, "PROJECT PROJECT/data $KEY"},
		home + "/.gemini/settings.json": {entry, "${workspaceFolder} HOME/data ${KEY}"},
		home + "/.claude.json":          {`{"history": ` + history + `, "projects": {"` + project + `": {"mcpServers": ` + entry + `}}}`, "PROJECT PROJECT/data $KEY"},
	} {
		entries, err := ReadConfig(testkit.WriteFile(t, path, c.text))
		testkit.Must(t, err)
		testkit.Equal(t, strings.NewReplacer(home, "HOME", project, "PROJECT").Replace(strings.Join(entries[0].Args, " ")), c.want)
	}
}

func TestFilesPastALimitAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	here, _ := os.Getwd()
	numbered := func(count int, format string) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	for name, text := range map[string]string{
		"deep.json":    `{/*"*/ "a":` + strings.Repeat("[", 10001),
		"many.json":    `{"mcpServers": {` + numbered(200_001, `"s%d":{},`) + `}}`,
		"project.json": `{"projects": {"` + filepath.ToSlash(here) + `": {"mcpServers": {` + numbered(100_000, `"s%d":{},`) + `}}}}`,
		"keys.toml":    numbered(30_001, "k%d = 1\n"),
	} {
		_, err := ReadConfig(testkit.WriteFile(t, filepath.Join(here, name), text))
		testkit.Contains(t, fmt.Sprint(err), name, "over the limit")
	}
}
