package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/mount"
	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

type mcpAddCommand struct {
	Sources []string `arg:"" sep:"none" help:"Files, JSON such as '{\"time\":{\"command\":\"uvx\",\"args\":[\"mcp-server-time\"]}}', or - for stdin."`
	NoSync  bool     `env:"-" help:"Do not start the servers now to learn their tools."`
}

func (c mcpAddCommand) Run(ctx context.Context, a *app, mcp *mcpCommand) error {
	entries, complete, err := c.read()
	if err != nil {
		return err
	}
	replaced, err := mount.Store(ctx, entries)
	if err != nil {
		return err
	}
	path, _ := mount.StorePath()
	for _, entry := range entries {
		if slices.Contains(replaced, entry.Name) {
			fmt.Fprintf(os.Stderr, "Replaced %s; its old entry is in %s\n", entry.Name, path+store.BackupSuffix)
		} else {
			fmt.Fprintf(os.Stderr, "Stored %s\n", entry.Name)
		}
	}
	statuses := []mount.Status{}
	if !c.NoSync {
		ctx, cancel := context.WithTimeout(ctx, warmWait)
		defer cancel()
		a.mountAlone(slices.DeleteFunc(entries, func(entry mount.Entry) bool { return entry.Disabled }))
		statuses = a.gateway.Sync(ctx)
	}
	if err := printStatuses(statuses, mcp.JSON); err != nil || complete {
		return err
	}
	return errReported
}

// read returns the entries to store, having said which it skips. complete is false if any was faulty.
func (c mcpAddCommand) read() (entries []mount.Entry, complete bool, err error) {
	complete = true
	for _, source := range c.Sources {
		found, err := readServerSource(source)
		if err != nil {
			return nil, false, err
		}
		for _, entry := range found {
			switch {
			case entry.IsSelf():
				fmt.Fprintf(os.Stderr, "Skipped %s: it is mcpbridge itself\n", entry.Name)
			case entry.Fault != nil:
				fmt.Fprintf(os.Stderr, "Skipped %s: %v\n", entry.Name, entry.Fault)
				complete = false
			case entry.Name == "all" || entry.Name != strings.TrimSpace(entry.Name) || entry.Name == "" || strings.Contains(entry.Name, ","):
				fmt.Fprintf(os.Stderr, "Skipped %q: --servers could not name it; rename it\n", entry.Name)
				complete = false
			case slices.ContainsFunc(entries, func(other mount.Entry) bool { return other.Name == entry.Name }):
				fmt.Fprintf(os.Stderr, "Skipped a second server named %s\n", entry.Name)
			default:
				entries = append(entries, entry)
			}
		}
	}
	return entries, complete, nil
}

func readServerSource(source string) (entries []mount.Entry, err error) {
	text := []byte(strings.TrimSpace(source))
	if source == "-" {
		if text, err = bounded.ReadAll(os.Stdin, "the JSON given", store.MaxSize); err != nil {
			return nil, err
		}
	}
	if source == "-" || strings.HasPrefix(string(text), "{") {
		source = "the JSON given" // it may hold keys
		folder, _ := os.Getwd()
		if entries, err = mount.ParseConfig(text, folder); err != nil {
			err = fmt.Errorf("%s: %w", source, err)
		}
	} else {
		entries, err = mount.ReadConfig(source)
	}
	if err == nil && len(entries) == 0 {
		err = fmt.Errorf(`%s holds no servers; expected {"mcpServers": {"NAME": {"command" or "url": ...}}}`, source)
	}
	return entries, err
}
