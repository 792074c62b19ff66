package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestUsageErrorsExitTwoAndNameTheFlag(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	for command, want := range map[string]string{
		"--tools fetch,mail":       "--tools",
		"--tools filesystem":       "--fs-root",
		"--tools sqlite":           "--sqlite",
		"--tools shell":            "--allow-shell",
		"--max-output 5":           "--max-output",
		"--deny-tool [":            "--deny-tool",
		"--audit-log no/such/file": "--audit-log",
		"--config missing.json":    "--config",
		"--http nonsense":          "--http",
		"--nonsense":               "--nonsense",
		"call fetch_url nonsense":  "key=value",
		"call read_file path=a":    "--fs-root",
	} {
		outcome := user.Run(strings.Fields(command)...)
		if outcome.Code != 2 || outcome.Stdout != "" || !strings.Contains(outcome.Stderr, want) {
			t.Errorf("%s: %+v", command, outcome)
		}
	}
}

func TestFlagsAndTheirVariables(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	testkit.Contains(t, user.MustRun("--help"), "--deny-tool", "Examples:")
	testkit.Contains(t, user.MustRun("--version"), "mcpbridge ")
	testkit.Contains(t, user.MustRun("tools"), "fetch_url", "web_search", "2 in all")
	testkit.Equal(t, user.MustRun("tools", "--json", "--tools", ""), "[]\n")
	testkit.Lacks(t, user.MustRun("tools", "--deny-tool", "web_*"), "web_search")
	testkit.Contains(t, user.Run("call", "web_search", "--deny-tool", "web_*").Stderr, "--deny-tool")
	testkit.Contains(t, testkit.NewUser(t, "MCPBRIDGE_TOOLS=", "MCPBRIDGE_FS_ROOT=", "MCPBRIDGE_MAX_OUTPUT=").MustRun("tools"), "0 in all")
	testkit.Lacks(t, testkit.NewUser(t, "MCPBRIDGE_TOOLS=search").MustRun("tools"), "fetch_url ")
	testkit.Contains(t, testkit.NewUser(t, "MCPBRIDGE_TOOLS=search").MustRun("tools", "--tools", "fetch"), "fetch_url ")
}

func TestCallTakesPairsOrJSONAndIsAudited(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	call := append(mounting(t, args{"f": newFixture(t).child()}, "--audit-log", "audit.jsonl"), "call")
	testkit.Equal(t, user.MustRun(append(call, "ext_f__add", "a=1", "b=2")...), "3\n")
	testkit.Equal(t, user.MustRun(append(call, "ext_f__add", `{"a": 2, "b": 2}`)...), "4\n")
	testkit.Equal(t, user.Pipe(`{"a": 3, "b": 2}`, append(call, "ext_f__add", "-")...).Stdout, "5\n")
	testkit.Contains(t, user.MustRun(append(call, "ext_f__search", "region=a,b=c")...), `"a,b=c"`)
	testkit.Equal(t, user.Run(append(call, "ext_f__crash")...).Code, 1)
	testkit.Equal(t, strings.Count(testkit.ReadFile(t, filepath.Join(user.Dir, "audit.jsonl")), "\n"), 5)
}

func TestStoredKeys(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	file := filepath.Join(user.Home, ".config", "mcpbridge", "env.json")
	user.MustRun("env", "set", "A_KEY", "made-up-1")
	user.MustRun("env", "set", "B_KEY=made=up-2")
	testkit.Equal(t, user.Pipe("made-up-3\r\n", "env", "set", "C_KEY").Code, 0)
	testkit.Equal(t, user.Pipe(strings.Repeat("x", 64<<10)+" more", "env", "set", "LONG").Code, 2)
	user.MustRun("env", "unset", "A_KEY")
	testkit.Equal(t, user.MustRun("env", "list"), "B_KEY\nC_KEY\n")
	testkit.Contains(t, testkit.ReadFile(t, file), `"made=up-2"`, `"made-up-3"`)
	info, err := os.Stat(file)
	testkit.Must(t, err)
	testkit.Equal(t, info.Mode().Perm(), 0o600)

	entry := newFixture(t).child()
	entry["env"] = args{"B": "${B_KEY}", "C": "${C_KEY}"}
	user.Env = append(user.Env, "C_KEY=from-the-environment")
	testkit.Contains(t, user.Serve(mounting(t, args{"f": entry})...).Text("ext_f__environment", nil), "B=made=up-2", "C=from-the-environment")

	testkit.WriteFile(t, file, "{\n\"B_KEY\": \"kept\" oops\n}")
	testkit.Contains(t, user.Run("env", "set", "D=1").Stderr, "env.json", "line 2")
	testkit.Contains(t, testkit.ReadFile(t, file), "kept")
}
