package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/mount"
)

// warmWait bounds the listing of servers just added or installed; one that takes longer is listed on first use.
const warmWait = 20 * time.Second

type mcpCommand struct {
	JSON bool `env:"-" help:"Print JSON."`

	Add    mcpAddCommand    `cmd:"" help:"Store servers from files, hosts' own included, or from inline JSON."`
	List   mcpListCommand   `cmd:"" help:"List the stored servers."`
	Tools  mcpToolsCommand  `cmd:"" help:"List a stored server's tools, or those of all."`
	Info   mcpInfoCommand   `cmd:"" help:"Show one tool's definition."`
	Remove mcpRemoveCommand `cmd:"" help:"Remove stored servers, and their tokens."`
	Sync   mcpSyncCommand   `cmd:"" help:"Test the connection to servers and refresh their tools."`
	Login  mcpLoginCommand  `cmd:"" help:"Log in to a remote server by OAuth."`
}

// storedServers returns the named servers, or with no names all that are not disabled.
func storedServers(names ...string) ([]mount.Entry, error) {
	stored, err := mount.Stored()
	if err != nil {
		return nil, err
	}
	if names = cleanList(names); len(names) == 0 {
		return slices.DeleteFunc(stored, func(entry mount.Entry) bool { return entry.Disabled || entry.IsSelf() }), nil
	}
	picked, err := pickServers(stored, names)
	if err != nil {
		return nil, usageError{err}
	}
	return picked, nil
}

// mountAlone mounts servers on a bridge that has nothing else.
func (a *app) mountAlone(entries []mount.Entry) {
	startLogging(slog.LevelError, a.flags.Verbose) // the commands report failures themselves
	a.server = bridge.NewServer(bridge.Options{})
	a.gateway = mount.Mount(a.server, entries, mount.Options{Getenv: a.getenv})
	a.onClose(a.gateway.Close)
}

func printStatuses(statuses []mount.Status, asJSON bool) error {
	if asJSON {
		return printJSON(statuses)
	}
	for _, status := range statuses {
		if status.Error != "" {
			fmt.Printf("%s: failed: %s\n", status.Name, strings.ReplaceAll(status.Error, "\n", "\n  "))
		} else {
			fmt.Printf("%s: ok, %d tools, MCP %s\n", status.Name, status.Tools, status.Revision)
		}
	}
	return nil
}

func reportFailures(statuses []mount.Status) (failed bool) {
	for _, status := range statuses {
		if status.Error != "" {
			fmt.Fprintf(os.Stderr, "%s: failed: %s\n", status.Name, status.Error)
			failed = true
		}
	}
	return failed
}

type mcpListCommand struct{}

func (mcpListCommand) Run(a *app, mcp *mcpCommand) error {
	stored, err := mount.Stored()
	if err != nil {
		return err
	}
	type row struct {
		Name     string `json:"name"`
		Target   string `json:"target"`
		Disabled bool   `json:"disabled,omitzero"`
		Error    string `json:"error,omitempty"`
	}
	rows := make([]row, len(stored))
	table := newTable("SERVER", "RUNS", "NOTE")
	for i, entry := range stored {
		rows[i] = row{Name: entry.Name, Disabled: entry.Disabled}
		if _, err := entry.Expand(a.getenv); err != nil {
			rows[i].Error = err.Error()
		}
		rows[i].Target = entry.Target() // after Expand, which learns the entry's secrets
		note := rows[i].Error
		if entry.Disabled {
			note = "disabled"
		}
		table.row(entry.Name, rows[i].Target, note)
	}
	switch {
	case mcp.JSON:
		return printJSON(rows)
	case len(rows) == 0:
		fmt.Fprintln(os.Stderr, "No server is stored. Add some with: mcpbridge mcp add FILE")
		return nil
	}
	return table.Flush()
}

// storedTools lists the tools of stored servers, starting only those never listed before.
func (a *app) storedTools(ctx context.Context, names ...string) (tools []bridge.Tool, err error) {
	entries, err := storedServers(names...)
	if err != nil {
		return nil, err
	}
	a.mountAlone(entries)
	ctx, cancel := context.WithTimeout(ctx, warmWait)
	defer cancel()
	if reportFailures(a.gateway.Warm(ctx)) {
		err = errReported
	}
	return mountedTools(ctx, a.server), err
}

type mcpToolsCommand struct {
	Server string `arg:"" optional:"" help:"A stored server."`
	All    bool   `env:"-" help:"Every server, as with no name."`
}

func (c mcpToolsCommand) Run(ctx context.Context, a *app, mcp *mcpCommand) error {
	if c.All && c.Server != "" {
		return usageErrorf("give a server or --all, not both")
	}
	tools, failure := a.storedTools(ctx, c.Server)
	if len(tools) > 0 || failure == nil {
		if err := printTools(tools, mcp.JSON); err != nil {
			return err
		}
	}
	return failure
}

type mcpInfoCommand struct {
	Tool string `arg:"" help:"The tool's name for hosts, or its own."`
}

func (c mcpInfoCommand) Run(ctx context.Context, a *app, mcp *mcpCommand) error {
	tools, err := a.storedTools(ctx)
	if len(tools) == 0 && err != nil {
		return err
	}
	var named []string
	tools = slices.DeleteFunc(tools, func(tool bridge.Tool) bool {
		return tool.Name != c.Tool && tool.Mounted.Definition.Text("name") != c.Tool
	})
	for _, tool := range tools {
		named = append(named, tool.Name)
	}
	switch {
	case len(tools) == 0:
		return usageErrorf("no stored server has a tool %q; see mcpbridge mcp tools --all", c.Tool)
	case len(tools) > 1:
		return usageErrorf("several servers have %q; choose from %s", c.Tool, strings.Join(named, ", "))
	case mcp.JSON:
		return printJSON(tools[0].Definition())
	}
	fmt.Printf("%s, of the server %s\n\n%s\n\nArguments: ", tools[0].Name, tools[0].Mounted.Server, tools[0].Description)
	return printJSON(tools[0].Schema())
}

type mcpRemoveCommand struct {
	Names []string `arg:"" help:"Stored servers."`
}

func (c mcpRemoveCommand) Run(ctx context.Context, a *app, mcp *mcpCommand) error {
	removed, err := storedServers(c.Names...)
	if err != nil {
		return err
	}
	if err := mount.Unstore(ctx, c.Names); err != nil {
		return err
	}
	remaining, _ := mount.Stored()
	for _, entry := range removed {
		shared := slices.ContainsFunc(remaining, func(other mount.Entry) bool { return other.URL == entry.URL })
		if expanded, _ := entry.Expand(a.getenv); entry.URL != "" && !shared {
			if err := mount.Logout(ctx, expanded); err != nil {
				return err
			}
		}
		fmt.Fprintf(os.Stderr, "Removed %s\n", entry.Name)
	}
	if mcp.JSON {
		return printJSON(c.Names)
	}
	return nil
}

type mcpSyncCommand struct {
	Names []string `arg:"" optional:"" help:"Stored servers; default all."`
}

func (c mcpSyncCommand) Run(ctx context.Context, a *app, mcp *mcpCommand) error {
	entries, err := storedServers(c.Names...)
	if err != nil {
		return err
	}
	a.mountAlone(entries)
	statuses := a.gateway.Sync(ctx)
	if err := printStatuses(statuses, mcp.JSON); err != nil {
		return err
	}
	if slices.ContainsFunc(statuses, func(status mount.Status) bool { return status.Error != "" }) {
		return errReported
	}
	return nil
}
