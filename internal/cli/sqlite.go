package cli

import (
	"context"

	"github.com/mcpbridge/mcpbridge/builtins/sqlite"
)

type sqliteFlags struct {
	Files []string `name:"sqlite" sep:"none" placeholder:"FILE" help:"Enable the SQLite tools on this database, read-only. Repeatable."`
	Write bool     `name:"sqlite-write" help:"Add sqlite_execute, which changes the databases."`
}

func (a *app) addSQLite(context.Context) error {
	f := a.flags.SQLite
	switch {
	case len(f.Files) > 0:
	case a.flags.names("sqlite"):
		return usageErrorf("--tools sqlite needs --sqlite FILE")
	case f.Write:
		return usageErrorf("--sqlite-write needs --sqlite FILE")
	default:
		return nil
	}
	databases, err := sqlite.Open(f.Files, sqlite.Options{Unshared: true, Write: f.Write && !a.flags.Files.ReadOnly})
	if err != nil {
		return usageErrorf("--sqlite %w", err)
	}
	a.onClose(databases.Close)
	a.server.Add(databases.Tools()...)
	return nil
}
