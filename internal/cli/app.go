package cli

import (
	"context"
	"os"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/mount"
	"github.com/mcpbridge/mcpbridge/internal/keys"
)

// app is one run of the program: its flags, and what was built from them.
type app struct {
	flags *flags
	// getenv reads the environment, then the stored keys.
	getenv func(name string) string
	// oneCall is set when the process ends after one call, so that no job could be picked up.
	oneCall bool

	server  *bridge.Server
	gateway *mount.Gateway // nil with nothing mounted
	closers []func()
}

func newApp(f *flags) *app { return &app{flags: f, getenv: keys.Getenv()} }

// build makes the server that the flags describe. Nothing slow may happen here.
func (a *app) build(ctx context.Context) error {
	f := a.flags
	if err := f.check(); err != nil {
		return err
	}
	options := bridge.Options{MaxOutput: f.MaxOutput, DenyTools: f.DenyTool, Ask: f.Ask, Approve: f.Approve}
	if f.AuditLog != "" {
		audit, err := os.OpenFile(f.AuditLog, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return usageErrorf("--audit-log: %w", err)
		}
		options.Audit = audit // unbuffered, and left open for calls that end during shutdown
	}
	a.server = bridge.NewServer(options)
	for _, add := range []func(context.Context) error{a.addWeb, a.addFiles, a.addSQLite, a.addShell, a.addAgents, a.addMounts} {
		if err := add(ctx); err != nil {
			return err
		}
	}
	return nil
}

// onClose has release run when the command ends.
func (a *app) onClose(release func()) { a.closers = append(a.closers, release) }

func (a *app) close() {
	var closing sync.WaitGroup
	for _, release := range a.closers {
		closing.Go(release)
	}
	closing.Wait()
}
