package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func serversFile(user *testkit.User) string {
	return filepath.Join(user.Home, ".config", "mcpbridge", "servers.json")
}

func TestManagingServers(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	user := testkit.NewUser(t)
	hostFile := testkit.WriteFile(t, filepath.Join(t.TempDir(), "mcp.json"), encodeJSON(t, args{"mcpServers": args{
		"calc": f.child(), "bridge": args{"command": "/opt/homebrew/bin/mcpbridge"},
	}}))
	added := user.Run("mcp", "add", hostFile, `{"docs": {"url": "${DOCS_URL}", "headers": {"Authorization": "Bearer made-up-token"}}}`)
	testkit.Equal(t, added.Code, 0)
	testkit.Contains(t, added.Stdout+added.Stderr, "calc: ok, 8 tools", "Skipped bridge", "DOCS_URL is not set")
	testkit.Contains(t, testkit.ReadFile(t, serversFile(user)), "${DOCS_URL}")
	info, err := os.Stat(serversFile(user))
	testkit.Must(t, err)
	testkit.Equal(t, info.Mode().Perm(), 0o600)

	listed := user.MustRun("mcp", "list") + user.MustRun("mcp", "list", "--json")
	testkit.Contains(t, listed, "calc", `"name": "docs"`, "mcpbridge env set DOCS_URL")
	testkit.Lacks(t, listed, "made-up-token")
	testkit.Equal(t, user.Run("mcp", "sync").Code, 1)
	user.MustRun("mcp", "remove", "docs")
	testkit.Contains(t, user.MustRun("mcp", "sync", "--json"), `"tools": 8`)

	starts := f.count("start")
	testkit.Contains(t, user.MustRun("mcp", "tools", "--all"), "ext_calc__add")
	testkit.Contains(t, user.MustRun("mcp", "tools", "calc", "--json"), `"inputSchema"`)
	testkit.Contains(t, user.MustRun("mcp", "info", "add"), "ext_calc__add", "Add two numbers")
	testkit.Lacks(t, user.MustRun("tools"), "ext_calc")
	testkit.Contains(t, user.MustRun("tools", "--servers", "all"), "ext_calc__add")
	testkit.Equal(t, f.count("start"), starts)
	testkit.Equal(t, user.MustRun("call", "ext_calc__add", "a=1", "b=2", "--servers", "calc"), "3\n")

	unknown := user.Run("tools", "--servers", "clac")
	testkit.Equal(t, unknown.Code, 2)
	testkit.Contains(t, unknown.Stderr, "--servers", "[calc]")
	user.Env = append(user.Env, "ENABLE_CALC_MCP=true")
	testkit.Contains(t, user.MustRun("tools"), "ext_calc__add")
	user.Env = append(user.Env, "ENABLE_CALC_MCP=false")
	testkit.Lacks(t, user.MustRun("tools", "--servers", "all"), "ext_calc")
}

func TestTheStoreKeepsWhatPeopleWrote(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	written := "\ufeff{\r\n\t// mine\r\n\t\"servers\": {\r\n\t\t\"a\": {\"command\": \"x\", \"note\": 1}, // first\r\n\t},\r\n}\r\n"
	testkit.WriteFile(t, serversFile(user), written)
	user.MustRun("mcp", "add", "--no-sync", `{"b": {"command": "y"}}`)
	testkit.Contains(t, testkit.ReadFile(t, serversFile(user)), "// first\r\n\t\t\"b\": {\r\n\t\t\t\"command\": \"y\"\r\n\t\t},\r\n\t},")
	user.MustRun("mcp", "remove", "b")
	testkit.Equal(t, testkit.ReadFile(t, serversFile(user)), written)

	broken := "{\n  \"mcpServers\": {\n    \"a\": {\"command\" \"x\"}\n  }\n}\n"
	testkit.WriteFile(t, serversFile(user), broken)
	for _, command := range [][]string{{"mcp", "add", `{"b": {"command": "y"}}`}, {"mcp", "list"}, {"mcp", "remove", "a"}, {"tools", "--servers", "all"}} {
		testkit.Contains(t, user.Run(command...).Stderr, "servers.json", "line 3")
	}
	testkit.Equal(t, testkit.ReadFile(t, serversFile(user)), broken)
}

func TestAddsAtOnceAreAllStored(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	testkit.Binary(t)
	var adding sync.WaitGroup
	for i := range 8 {
		adding.Go(func() {
			testkit.Equal(t, user.Run("mcp", "add", "--no-sync", fmt.Sprintf(`{"s%d": {"command": "program"}}`, i)).Code, 0)
		})
	}
	adding.Wait()
	testkit.Equal(t, strings.Count(user.MustRun("mcp", "list"), "program"), 8)
}

func TestAddAndLoginRefuseBadInput(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	testkit.Contains(t, user.Run("mcp", "login", "").Stderr, "name the server")
	testkit.Contains(t, user.Pipe(strings.Repeat(" ", 64<<20+1), "mcp", "add", "-").Stderr, "over the limit of 64 MiB")
}
