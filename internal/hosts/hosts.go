// Package hosts knows where each MCP host keeps its servers, how it writes them, and its limits.
package hosts

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// EntryName is our name in a host's configuration.
const EntryName = "mcpbridge"

// Host is one program that starts MCP servers. A zero limit is none that we know of.
type Host struct {
	Name string

	MaxTools  int
	MaxName   int // of a tool's name, beside ours
	MaxOutput int // bytes of one result that reach the model
	// CannotAsk is true of a host with no elicitation.
	CannotAsk bool
	// PassesEnvironment is true of a host that hands its servers all its variables.
	PassesEnvironment bool
	// Afterwards is what the user does for the entry to take effect.
	Afterwards string

	userFile    func(home string) string
	projectFile string   // "" if it has no configuration for projects
	section     []string // the path to its servers
	entryType   string   // the entry's "type", if it needs one
	expands     []string // what it would take for a variable in an argument
}

var commonSection = []string{"mcpServers"}

// All returns the hosts that we can install into.
func All() []Host {
	inHome := func(path string) func(string) string {
		return func(home string) string { return filepath.Join(home, path) }
	}
	dollarBrace := []string{"${"}
	return []Host{
		{
			Name: "cursor", MaxTools: 40, MaxName: 60 - len(EntryName), Afterwards: "Enable it under MCP in Cursor's settings.",
			userFile: inHome(".cursor/mcp.json"), projectFile: ".cursor/mcp.json", section: commonSection, entryType: "stdio", expands: dollarBrace,
		},
		{
			Name: "codex", MaxOutput: 10000, Afterwards: "Start a new Codex session; a project's file counts once the project is trusted.",
			userFile: func(home string) string {
				return filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml")
			},
			projectFile: ".codex/config.toml", section: []string{"mcp_servers"},
		},
		{
			Name: "claude-desktop", MaxName: 64, Afterwards: "Quit Claude Desktop and start it again.",
			userFile: claudeDesktopFile, section: commonSection,
		},
		{
			Name: "claude-code", MaxOutput: 75000, PassesEnvironment: true, Afterwards: "Start a new Claude Code session.",
			userFile: func(home string) string {
				return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json")
			},
			projectFile: ".mcp.json", section: commonSection, entryType: "stdio", expands: dollarBrace,
		},
		{
			Name: "vscode", MaxTools: 128, MaxName: 64, PassesEnvironment: true, Afterwards: "Start it with the command MCP: List Servers.",
			userFile:    func(string) string { return filepath.Join(appData(), "Code", "User", "mcp.json") },
			projectFile: ".vscode/mcp.json", section: []string{"servers"}, entryType: "stdio", expands: dollarBrace,
		},
		{
			Name: "windsurf", MaxTools: 100, Afterwards: "Refresh the MCP servers in Cascade.",
			userFile: inHome(".codeium/windsurf/mcp_config.json"), section: commonSection, expands: dollarBrace,
		},
		{
			Name: "gemini", MaxName: 63 - len("mcp__"+EntryName), MaxOutput: 40000, CannotAsk: true, Afterwards: "Start a new Gemini CLI session in a trusted folder.",
			userFile: func(home string) string {
				return filepath.Join(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini", "settings.json")
			},
			projectFile: ".gemini/settings.json", section: commonSection, expands: []string{"$"},
		},
		{
			Name: "opencode", CannotAsk: true, PassesEnvironment: true, Afterwards: "Start a new opencode session.",
			userFile: func(home string) string {
				return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "opencode", "opencode.json")
			},
			projectFile: "opencode.json", section: []string{"mcp"}, entryType: "local", expands: []string{"{env:", "{file:"},
		},
		{
			Name: "openclaw", MaxName: 64 - len(EntryName+"__"), Afterwards: "Check it with: openclaw mcp probe " + EntryName,
			userFile: func(home string) string {
				folder := cmp.Or(os.Getenv("OPENCLAW_STATE_DIR"), filepath.Join(home, ".openclaw"))
				return cmp.Or(os.Getenv("OPENCLAW_CONFIG_PATH"), filepath.Join(folder, "openclaw.json"))
			},
			section: []string{"mcp", "servers"}, expands: dollarBrace,
		},
	}
}

// Names returns the hosts' names.
func Names() (names []string) {
	for _, host := range All() {
		names = append(names, host.Name)
	}
	return names
}

// Named returns the host with one of the Names.
func Named(name string) Host { return All()[slices.Index(Names(), name)] }

func appData() string {
	folder, _ := os.UserConfigDir() // fails only without a home folder, which File has checked
	return folder
}

func claudeDesktopFile(string) string {
	folder := filepath.Join(appData(), "Claude")
	if runtime.GOOS == "windows" {
		// The Microsoft Store's build reads a private copy of that folder.
		packaged, _ := filepath.Glob(filepath.Join(os.Getenv("LOCALAPPDATA"), "Packages", "Claude_*", "LocalCache", "Roaming", "Claude"))
		folder = append(packaged, folder)[0]
	}
	return filepath.Join(folder, "claude_desktop_config.json")
}

// File returns the path of the user's configuration, or that of the project in the working folder.
func (h Host) File(project bool) (path string, err error) {
	switch {
	case !project:
		var home string
		home, err = os.UserHomeDir()
		path = h.userFile(home)
	case h.projectFile == "":
		return "", fmt.Errorf("%s has no configuration for projects; drop --project", h.Name)
	default:
		path, err = filepath.Abs(h.projectFile)
	}
	if _, missing := os.Stat(path + "c"); strings.HasSuffix(path, "opencode.json") && missing == nil {
		if _, missing := os.Stat(path); missing != nil {
			path += "c"
		}
	}
	return path, err
}
