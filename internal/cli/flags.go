package cli

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
)

var toolGroups = []string{"fetch", "search", "filesystem", "shell", "sqlite"}

// flags choose what is served. Each group's own stand beside the code that wires it.
type flags struct {
	Tools     []string `default:"fetch,search" placeholder:"GROUP" help:"Tool groups, from fetch, search, filesystem, shell and sqlite; empty for none. Default: fetch,search."`
	DenyTool  []string `placeholder:"GLOB" help:"Remove these tools."`
	Ask       []string `placeholder:"GLOB" help:"Ask the person before each call to these tools."`
	Approve   []string `placeholder:"GLOB" help:"Let agents and call_tool use these tools without asking."`
	MaxOutput int      `default:"24000" placeholder:"BYTES" help:"The most text in one built-in result; the rest is paged. Default: 24000."`
	AuditLog  string   `type:"path" placeholder:"FILE" help:"Append one JSON line for each call."`
	XDG       []string `name:"xdg" sep:"none" placeholder:"NAME=DIR" help:"Set XDG_CONFIG_HOME, XDG_STATE_HOME or XDG_CACHE_HOME, for hosts that drop them. install adds this where you have set one."`
	Verbose   bool     `help:"Write debug logs to stderr."`

	Web    webFlags    `embed:"" group:"Fetch and search"`
	Files  fileFlags   `embed:"" group:"Files"`
	SQLite sqliteFlags `embed:"" group:"SQLite"`
	Shell  shellFlags  `embed:"" group:"Shell"`
	Agents agentFlags  `embed:"" group:"Agents"`
	Mount  mountFlags  `embed:"" group:"Mounted servers"`
	HTTP   httpFlags   `embed:"" group:"HTTP"`
}

// maxMaxOutput keeps a result, once escaped, within what a peer takes as one message.
const maxMaxOutput = 16 << 20

func (f *flags) check() error {
	f.Tools = cleanList(strings.Split(strings.ToLower(strings.Join(f.Tools, ",")), ","))
	for _, group := range f.Tools {
		if !slices.Contains(toolGroups, group) {
			return usageErrorf("--tools: unknown group %q; choose from %s", group, strings.Join(toolGroups, ", "))
		}
	}
	if f.MaxOutput < bridge.MinMaxOutput || f.MaxOutput > maxMaxOutput {
		return usageErrorf("--max-output must be from %d to %d", bridge.MinMaxOutput, maxMaxOutput)
	}
	for flag, globs := range map[string]*[]string{"--deny-tool": &f.DenyTool, "--ask": &f.Ask, "--approve": &f.Approve} {
		*globs = cleanList(*globs)
		for _, glob := range *globs {
			if _, err := path.Match(glob, ""); err != nil {
				return usageErrorf("%s %q: %w", flag, glob, err)
			}
		}
	}
	return nil
}

func (f *flags) setFolders() error {
	for _, variable := range f.XDG {
		name, folder, _ := strings.Cut(variable, "=")
		if !slices.Contains([]string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"}, name) || !filepath.IsAbs(folder) {
			return usageErrorf("--xdg takes XDG_CONFIG_HOME, XDG_STATE_HOME or XDG_CACHE_HOME, then = and an absolute path")
		}
		if err := os.Setenv(name, folder); err != nil {
			return usageErrorf("--xdg: %w", err)
		}
	}
	return nil
}

// names reports whether --tools names a group.
func (f *flags) names(group string) bool { return slices.Contains(f.Tools, group) }

// cleanList trims a comma-separated flag's items and drops the empty ones.
func cleanList(items []string) (clean []string) {
	for _, item := range items {
		if item = strings.TrimSpace(item); item != "" {
			clean = append(clean, item)
		}
	}
	return clean
}
