package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/mount"
)

type mountFlags struct {
	Servers []string `placeholder:"NAME" help:"Mount these stored servers, or all. ENABLE_<NAME>_MCP=true|false switches one."`
	Config  []string `type:"path" sep:"none" placeholder:"FILE" help:"Mount every server in a host's configuration file."`
	Lazy    bool     `help:"Offer mounted tools through list_mcp_tools, load_tools and call_tool only."`
	Preload []string `placeholder:"NAME" help:"Under --lazy, still list these servers in full."`
}

func (a *app) addMounts(context.Context) error {
	f := a.flags.Mount
	entries, err := f.entries()
	if err != nil {
		return err
	}
	f.Preload = cleanList(f.Preload)
	if _, err := pickServers(entries, f.Preload); err != nil {
		return usageErrorf("--preload: %w", err)
	}
	if len(entries) > 0 {
		a.gateway = mount.Mount(a.server, entries, mount.Options{
			Getenv: a.getenv, Lazy: f.Lazy, Preload: f.Preload, ManyHosts: a.flags.HTTP.Address != "",
		})
		a.onClose(a.gateway.Close)
	}
	return nil
}

// entries returns the servers that the flags and variables switch on.
func (f mountFlags) entries() (chosen []mount.Entry, err error) {
	names := cleanList(f.Servers)
	all := slices.Contains(names, "all")
	var stored []mount.Entry
	if len(names) > 0 || slices.ContainsFunc(os.Environ(), isServerSwitch) {
		if stored, err = mount.Stored(); err != nil {
			return nil, usageErrorf("--servers: %w", err)
		}
	}
	if _, err := pickServers(stored, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "all" })); err != nil {
		return nil, usageErrorf("--servers: %w", err)
	}
	consider := func(entry mount.Entry, on bool) {
		if switched, err := strconv.ParseBool(strings.ToLower(os.Getenv(serverSwitch(entry.Name)))); err == nil {
			on = switched
		}
		switch {
		case !on || entry.IsSelf():
		case slices.ContainsFunc(chosen, func(other mount.Entry) bool { return other.Name == entry.Name }):
			slog.Warn("two servers have one name; the first is mounted", "server", entry.Name)
		default:
			chosen = append(chosen, entry)
		}
	}
	for _, path := range f.Config {
		entries, err := mount.ReadConfig(path)
		if err != nil {
			return nil, usageErrorf("--config: %w", err)
		}
		if len(entries) == 0 {
			slog.Warn("--config names a file with no servers", "file", path)
		}
		for _, entry := range entries {
			consider(entry, !entry.Disabled)
		}
	}
	for _, entry := range stored {
		consider(entry, slices.Contains(names, entry.Name) || (all && !entry.Disabled))
	}
	return chosen, nil
}

func serverSwitch(server string) string {
	return "ENABLE_" + strings.Map(func(r rune) rune {
		if notInVariableName(r) {
			return '_'
		}
		return r
	}, strings.ToUpper(server)) + "_MCP"
}

func isServerSwitch(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return strings.HasPrefix(name, "ENABLE_") && strings.HasSuffix(name, "_MCP")
}

func pickServers(entries []mount.Entry, names []string) (picked []mount.Entry, err error) {
	known := make([]string, len(entries))
	for i, entry := range entries {
		known[i] = entry.Name
	}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no server is named %q; there are [%s], and mcpbridge mcp add stores more", name, strings.Join(known, ", "))
		}
		picked = append(picked, entries[i])
	}
	return picked, nil
}

func mountedTools(ctx context.Context, server *bridge.Server) []bridge.Tool {
	return slices.DeleteFunc(server.Tools(ctx), func(tool bridge.Tool) bool { return tool.Mounted == nil })
}
