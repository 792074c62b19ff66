package cli

import (
	"context"
	"os"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/agents"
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

// group is one family of tools: how to add it from the flags, and how doctor checks it.
type group struct {
	name    string
	add     func(context.Context) error
	examine func(context.Context, *findings)
}

func (a *app) groups() []group {
	return []group{
		{"web", a.addWeb, a.examineWeb},
		{"roots", a.addFiles, a.examineRoots},
		{"databases", a.addSQLite, a.examineDatabases},
		{"shell", a.addShell, a.examineShell},
		{"agents", a.addAgents, a.examineAgents},
		{"servers", a.addMounts, a.examineMounts},
	}
}

// build makes the server that the flags describe. Nothing slow may happen here.
func (a *app) build(ctx context.Context) error {
	if err := a.startServer(); err != nil {
		return err
	}
	for _, group := range a.groups() {
		if err := group.add(ctx); err != nil {
			return err
		}
	}
	return nil
}

// startServer makes the server, as yet with no tools.
func (a *app) startServer() error {
	f := a.flags
	if err := f.check(); err != nil {
		return err
	}
	// What decides the next start's programs and tools is not for this one's tools to change.
	f.Files.protect = slices.Concat(f.Mount.Config, slices.DeleteFunc(cleanList(f.Agents.Agents), func(word string) bool { return !agents.IsPath(word) }))
	options := bridge.Options{MaxOutput: f.MaxOutput, DenyTools: f.DenyTool, Ask: f.Ask, Approve: f.Approve}
	if f.AuditLog != "" {
		audit, err := os.OpenFile(f.AuditLog, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return usageErrorf("--audit-log: %w", err)
		}
		f.Files.protect = append(f.Files.protect, f.AuditLog)
		options.Audit = audit // unbuffered, and left open for calls that end during shutdown
	}
	a.server = bridge.NewServer(options)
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
