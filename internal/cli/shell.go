package cli

import (
	"context"
	"log/slog"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/builtins/shell"
	"github.com/mcpbridge/mcpbridge/internal/redact"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

type shellFlags struct {
	AllowShell bool     `help:"Enable the shell tools, sandboxed in the roots or else the current folder."`
	ShellNet   bool     `help:"Give commands the network."`
	ShellEnv   []string `placeholder:"NAME" help:"Pass this variable, from the environment or 'mcpbridge env', to commands. Repeatable."`
	NoSandbox  bool     `help:"Run commands with all of your rights."`

	// served is set by addShell if the shell is enabled. Its Check is for doctor.
	served *shell.Shell
}

func (a *app) addShell(context.Context) error {
	f := &a.flags.Shell
	if !f.AllowShell {
		if a.flags.names("shell") {
			return usageErrorf("--tools shell needs --allow-shell")
		}
		return nil
	}
	options := sandbox.ConfineOptions{Roots: a.flags.Files.rootOptions(), Network: f.ShellNet, Disabled: f.NoSandbox}
	for _, name := range cleanList(f.ShellEnv) {
		if given, _, hasValue := strings.Cut(name, "="); hasValue {
			return usageErrorf("--shell-env takes a name alone; set %s in the environment or with `mcpbridge env set`", given)
		}
		value := a.getenv(name)
		if value == "" {
			slog.Warn("--shell-env names a variable that is not set", "name", name)
			continue
		}
		redact.AddNamed(name, value)
		options.Env = append(options.Env, name+"="+value)
	}
	var err error
	if f.served, err = shell.New(shell.Options{Sandbox: options, OneCall: a.oneCall}); err != nil {
		return usageError{err}
	}
	var logging sync.WaitGroup // the first log line loads the time zone and the redactor, which start-up need not wait for
	logging.Go(func() { slog.Info("shell", "sandbox", f.served.Expected()) })
	a.onClose(logging.Wait)
	a.onClose(f.served.Close)
	a.server.Add(f.served.Tools()...)
	return nil
}
