// Package cli is the command line, and the only place that wires the other packages together.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/mcpbridge/mcpbridge/internal/hosts"
	"github.com/mcpbridge/mcpbridge/internal/redact"
	"github.com/mcpbridge/mcpbridge/internal/version"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// commandLine is the whole grammar. The flags are global, so that every command reads them as serving would.
type commandLine struct {
	flags
	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Serve      serveCommand      `cmd:"" default:"1" help:"Serve MCP over stdio, or over HTTP with --http. The default."`
	List       toolsCommand      `cmd:"" name:"tools" help:"List the tools that the flags would serve."`
	Call       callCommand       `cmd:"" help:"Call one tool as a host would, and print its text."`
	Install    installCommand    `cmd:"" help:"Put mcpbridge, with the flags given, in a host's configuration."`
	Uninstall  uninstallCommand  `cmd:"" help:"Take it out again."`
	Doctor     doctorCommand     `cmd:"" help:"Check the flags given and each host's entry, and name the fix for each fault."`
	MCP        mcpCommand        `cmd:"" name:"mcp" help:"Manage the servers that --servers mounts."`
	ListAgents agentsCommand     `cmd:"" name:"agents" help:"List or search built-in, local and registry agents."`
	Undo       undoCommand       `cmd:"" help:"Put back what a file tool last overwrote or deleted."`
	Env        envCommand        `cmd:"" help:"Store keys for hosts that strip the environment."`
	Completion completionCommand `cmd:"" help:"Print a shell's completion script."`
}

// usageError is a mistake on the command line. Its text names the flag to change.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported fails a command that has already printed why.
var errReported = errors.New("failed")

// Run executes a command line and returns the exit code.
func Run(args []string) int {
	err := run(args)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, "mcpbridge:", redact.Known(err.Error()))
	}
	if _, isUsage := errors.AsType[usageError](err); isUsage {
		return exitUsage
	}
	return exitFailure
}

func run(args []string) error {
	dropEmptyVariables()
	if len(args) > 1 && args[0] == completeWord {
		return printCompletions(newParser(new(commandLine)).Model.Node, args[1:])
	}
	chosen, command, err := parse(args)
	if err != nil {
		return err
	}
	if err := chosen.setFolders(); err != nil {
		return err
	}
	startLogging(slog.LevelInfo, chosen.Verbose)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	a := newApp(chosen)
	defer a.close()
	if command == nil {
		return serveCommand{}.Run(ctx, a)
	}
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run(a)
}

// parse returns the flags, and the command unless the line has only flags.
func parse(args []string) (*flags, *kong.Context, error) {
	// A host's line has only flags, and building every command's grammar would cost it a millisecond.
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		if chosen, err := parseFlags(args); err == nil {
			return chosen, nil, nil
		}
	}
	line := new(commandLine)
	command, err := newParser(line).Parse(args)
	if err != nil {
		return nil, nil, usageErrorf("%w; see mcpbridge --help", err)
	}
	return &line.flags, command, nil
}

func parseFlags(args []string) (*flags, error) {
	chosen := new(flags)
	_, err := kong.Must(chosen, kong.DefaultEnvars("MCPBRIDGE"), kong.NoDefaultHelp()).Parse(args)
	return chosen, err
}

// dropEmptyVariables treats a flag's empty variable as unset, which is what a form
// or a compose file means by it. Only MCPBRIDGE_TOOLS gives emptiness a meaning.
func dropEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, "MCPBRIDGE_") && name != "MCPBRIDGE_TOOLS" {
			_ = os.Unsetenv(name)
		}
	}
}

func newParser(line *commandLine) *kong.Kong {
	return kong.Must(line,
		kong.Name("mcpbridge"),
		kong.Description("Web, file, shell and SQLite tools, agents and your other MCP servers, for any MCP host."),
		kong.DefaultEnvars("MCPBRIDGE"),
		kong.Vars{"version": "mcpbridge " + version.String(), "hosts": strings.Join(hosts.Names(), ", ")},
		kong.Help(printHelp),
		kong.ValueFormatter(func(value *kong.Value) string { return value.Help }),
	)
}

func startLogging(level slog.Level, verbose bool) {
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: redact.LogAttr}
	if verbose {
		options.Level = slog.LevelDebug
	}
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, options)))
}
