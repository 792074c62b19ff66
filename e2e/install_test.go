//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestInstallIntoEveryHost(t *testing.T) {
	t.Parallel()
	for host, file := range map[string]string{
		"cursor": ".cursor/mcp.json", "codex": ".codex/config.toml", "claude-desktop": ".config/Claude/claude_desktop_config.json",
		"claude-code": ".claude.json", "vscode": ".config/Code/User/mcp.json", "windsurf": ".codeium/windsurf/mcp_config.json",
		"gemini": ".gemini/settings.json", "opencode": ".config/opencode/opencode.json", "openclaw": ".openclaw/openclaw.json",
	} {
		t.Run(host, func(t *testing.T) {
			t.Parallel()
			user := testkit.NewUser(t, "PS1=${unset:+(x)}")
			original := "{\n  // mine\n  \"zebra\": 1,\n  \"apple\": 2\n}\n"
			if host == "codex" {
				original = "# mine\nzebra = 1\napple = 2\n"
			}
			path := testkit.WriteFile(t, filepath.Join(user.Home, file), original)
			install := []string{"install", host, "--fs-root", ".", "--tools", "fetch", "--deny-tool", "grep", "--deny-tool", "move_file"}
			testkit.Contains(t, user.MustRun(append(install, "--print")...), testkit.Binary(t))
			testkit.Equal(t, testkit.ReadFile(t, path), original)

			testkit.Lacks(t, user.MustRun(install...), "fix:")
			installed := testkit.ReadFile(t, path)
			testkit.Contains(t, installed, strings.TrimRight(original, "\n}"), testkit.Binary(t), `"`+user.Dir+`"`, `"grep,move_file"`)
			testkit.Equal(t, strings.Contains(installed, "--max-output"), host == "codex")
			testkit.Contains(t, user.MustRun(install...), "already")
			testkit.Equal(t, testkit.ReadFile(t, path), installed)
			testkit.Equal(t, testkit.ReadFile(t, path+".mcpbridge-backup"), original)
			testkit.Contains(t, user.MustRun("doctor"), host+": "+path, "it answers, and lists 7 tools")

			user.MustRun("uninstall", host)
			testkit.Lacks(t, testkit.ReadFile(t, path), "mcpbridge")
			testkit.Contains(t, testkit.ReadFile(t, path), "mine", "zebra")
		})
	}
}

func TestInstallKeepsTheRestOfOurEntryAndASymlink(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	linked := testkit.WriteFile(t, filepath.Join(user.Home, "dotfiles", "mcp.json"), `{"mcpServers": {"mcpbridge": {"command": "old", "env": {"A": "1"}}}}`)
	testkit.Must(t, os.Symlink(linked, filepath.Join(user.Dir, ".mcp.json")))
	user.MustRun("install", "claude-code", "--project", "--tools", "")
	testkit.Contains(t, testkit.ReadFile(t, linked), `"env": {"A": "1"}`, `"--tools="`)
	inProject, err := os.ReadDir(user.Dir)
	testkit.Must(t, err)
	testkit.Equal(t, len(inProject), 1) // no backup for git to pick up
	testkit.Contains(t, user.MustRun("doctor"), "not started", "doctor --project")
	testkit.Contains(t, user.MustRun("doctor", "--project"), "it lists no tools")
}

func TestInstallRefusals(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	broken := testkit.WriteFile(t, filepath.Join(user.Home, ".cursor", "mcp.json"), "{\n  oops\n}")
	testkit.Must(t, os.Mkdir(filepath.Join(user.Dir, "a$b"), 0o755))
	testkit.WriteFile(t, filepath.Join(user.Home, ".claude.json"), `{"mcpServers": {"mcpbridge": {"url": "https://example.com/mcp"}}}`)
	for command, want := range map[string]string{
		"claude-code":                       "mcpbridge uninstall",
		"cursor":                            broken + ": line 2",
		"codex --api-key made-up":           "mcpbridge env set",
		"codex --search-url http://h?key=1": "mcpbridge env set",
		"codex --http 8080":                 "--http",
		"codex --fs-root missing":           "--fs-root",
		"gemini --fs-root a$b":              "as a variable",
		"windsurf --project":                "--project",
		"emacs":                             "cursor",
	} {
		if outcome := user.Run(append([]string{"install"}, strings.Fields(command)...)...); outcome.Code == 0 || !strings.Contains(outcome.Stderr, want) {
			t.Errorf("%s: %+v", command, outcome)
		}
	}
	testkit.Equal(t, testkit.ReadFile(t, broken), "{\n  oops\n}")
	if _, err := os.Stat(filepath.Join(user.Home, ".codex")); err == nil {
		t.Error("a refused install wrote a file")
	}
}

func TestTheInstalledPathSurvivesAHomebrewUpgrade(t *testing.T) {
	t.Parallel()
	prefix := t.TempDir()
	keg := filepath.Join(prefix, "Cellar", "mcpbridge", "1.0.0", "bin")
	testkit.Must(t, os.MkdirAll(keg, 0o755))
	testkit.Must(t, exec.Command("cp", testkit.Binary(t), keg).Run())
	command := testkit.NewUser(t).Command("install", "cursor", "--print")
	command.Path = filepath.Join(keg, "mcpbridge")
	output, err := command.Output()
	testkit.Must(t, err)
	testkit.Contains(t, string(output), prefix+"/opt/mcpbridge/bin/mcpbridge")
}

func TestDoctorNamesEachFaultAndItsFix(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t, "ANTHROPIC_API_KEY=made-up-shell-only-key")
	user.MustRun("mcp", "add", encodeJSON(t, args{"big": newFixture(t, "-tools", "50").child()}))
	user.MustRun("install", "cursor", "--servers", "big")
	user.MustRun("install", "gemini", "--servers", "big", "--lazy")
	testkit.Contains(t, user.MustRun("install", "codex", "--agents", "researcher", "--provider", "anthropic"), "mcpbridge env set ANTHROPIC_API_KEY")
	testkit.WriteFile(t, filepath.Join(user.Home, ".claude.json"), `{"mcpServers": {"mcpbridge": {"command": "/gone/mcpbridge"}}}`)

	outcome := user.Run("doctor", "--json", "--sqlite", "missing.db", "--fs-root", "missing")
	testkit.Equal(t, outcome.Code, 1)
	var report []struct{ Scope, Subject, Status, Text, Fix string }
	testkit.Must(t, json.Unmarshal([]byte(outcome.Stdout), &report))
	var faults []string
	for _, finding := range report {
		if host, _, _ := strings.Cut(finding.Scope, ":"); finding.Status == "fault" {
			faults = append(faults, host+"/"+finding.Subject)
			testkit.Equal(t, finding.Fix != "", true)
		}
	}
	testkit.Equal(t, strings.Join(faults, ", "), "/roots, /databases, cursor/tool count, codex/agent researcher, claude-code/start, gemini/approval")
	testkit.Lacks(t, outcome.Stdout+user.Run("doctor").Stdout, "made-up", "\x1b")
}

func TestBashCompletion(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	for typed, want := range map[string]string{
		"inst": "install", "install cl": "claude-desktop claude-code", "--verbose mcp re": "remove",
		"--tools fetch,sq": "fetch,sqlite", "install codex --pri": "--print", "--fs-root in": "",
	} {
		script := user.MustRun("completion", "bash") + `COMP_WORDS=("$0" "$@"); COMP_CWORD=$#; _mcpbridge "$0"; echo "${COMPREPLY[@]}"`
		output, err := exec.Command("bash", append([]string{"-c", script, testkit.Binary(t)}, strings.Fields(typed)...)...).Output()
		testkit.Must(t, err)
		testkit.Equal(t, strings.TrimSpace(string(output)), want)
	}
}

func TestAHostFindsKeysInAMovedFolder(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t, "XDG_CONFIG_HOME="+t.TempDir())
	user.MustRun("env", "set", "BRAVE_API_KEY=made-up-key")
	user.MustRun("install", "codex")
	_, inCodex, _ := strings.Cut(user.MustRun("doctor"), "codex: ")
	testkit.Contains(t, inCodex, "asks brave;")
}
