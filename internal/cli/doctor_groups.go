package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/builtins/sqlite"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/userdir"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

func (a *app) examineWeb(_ context.Context, report *findings) {
	if a.flags.names("search") {
		report.ok("search", "asks %s; no query was sent", strings.Join(a.searchOptions().EngineNames(), ", then "))
	}
}

func (a *app) examineRoots(_ context.Context, report *findings) {
	roots, err := sandbox.NewRoots(a.flags.Files.rootOptions())
	if err != nil {
		report.fault("roots", err, "change that flag")
		return
	}
	for _, root := range roots.List() {
		switch err := probeFolder(root.Path, root.Writable); {
		case err != nil:
			report.add(statusFault, "root", err.Error(), "change the folder's permissions, or name it with --read-root")
		case root.Writable:
			report.ok("root", "%s, writable", root.Path)
		default:
			report.ok("root", "%s, read-only", root.Path)
		}
	}
	if len(a.flags.Files.FsRoot) > 0 && !a.flags.Files.ReadOnly && !a.flags.Files.NoUndo {
		folder, err := userdir.State()
		if err == nil {
			err = cmp.Or(os.MkdirAll(folder, 0o700), probeFolder(folder, true))
		}
		if err != nil {
			report.add(statusFault, "undo", "no copies can be kept, so changes are refused: "+err.Error(), "set XDG_STATE_HOME to a writable folder, or add --no-undo")
		}
	}
}

func probeFolder(path string, writable bool) error {
	if !writable {
		_, err := os.ReadDir(path)
		return err
	}
	probe, err := os.CreateTemp(path, ".mcpbridge-doctor-")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

func (a *app) examineDatabases(ctx context.Context, report *findings) {
	for _, path := range a.flags.SQLite.Files {
		if err := probeDatabase(ctx, path); err != nil {
			report.add(statusFault, "database", path+": "+err.Error(), "check the file with: sqlite3 FILE 'PRAGMA quick_check'")
		} else {
			report.ok("database", "%s opens", path)
		}
	}
}

func probeDatabase(ctx context.Context, path string) error {
	database, err := sqlite.Open([]string{path}, sqlite.Options{})
	if err != nil {
		return err
	}
	defer database.Close()
	server := bridge.NewServer(bridge.Options{})
	server.Add(database.Tools()...)
	query := bridge.Object{}.With("sql", jsonrpc.String("SELECT count(*) FROM sqlite_schema"))
	result, err := server.Call(ctx, bridge.Request{Tool: "sqlite_query", Arguments: query.Encode()})
	if result.IsError {
		return errors.New(result.Text)
	}
	return err
}

func (a *app) examineShell(_ context.Context, report *findings) {
	f := a.flags.Shell
	if f.served == nil {
		return
	}
	switch level, err := f.served.Check(); {
	case err != nil:
		report.fault("shell", err, "see docs/shell.md, or add --no-sandbox")
	case f.NoSandbox:
		report.add(statusWarning, "shell", "commands run with all of your rights", "drop --no-sandbox where the system can confine them")
	default:
		report.ok("shell", "%s", level)
	}
}

func (a *app) examineAgents(ctx context.Context, report *findings) {
	for _, check := range a.checkAgents(ctx) {
		switch subject := "agent " + check.name; {
		case check.fault != nil:
			report.fault(subject, check.fault, "mend it, or take it out of --agents")
		case len(check.missingTools) > 0:
			report.add(statusWarning, subject, "it runs without "+strings.Join(check.missingTools, ", "), "enable those tools, if it needs them")
		default:
			report.ok(subject, "ready (%s); its model was not called", check.kind)
		}
	}
}

func (a *app) examineMounts(ctx context.Context, report *findings) {
	if a.gateway == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, warmWait)
	defer cancel()
	for _, status := range a.gateway.Sync(ctx) {
		if subject := "server " + status.Name; status.Error != "" {
			report.fault(subject, errors.New(status.Error), "mend its entry; --verbose shows all that it logs")
		} else {
			report.ok(subject, "%d tools, MCP %s", status.Tools, status.Revision)
		}
	}
}
