package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/mcpbridge/mcpbridge/agents"
	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/mount"
	"github.com/mcpbridge/mcpbridge/internal/hosts"
	"github.com/mcpbridge/mcpbridge/internal/redact"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/userdir"
)

// pathFlags are those whose values a host, starting us in any folder, needs absolute.
var pathFlags = []string{"fs-root", "read-root", "sqlite", "config", "audit-log"}

type hostChoice struct {
	Host    string `arg:"" enum:"${hosts}" help:"One of ${hosts}."`
	Project bool   `env:"-" help:"Use the configuration of the project in this folder, not the user's."`
}

func (c hostChoice) resolve() (hosts.Host, string, error) {
	host := hosts.Named(c.Host)
	path, err := host.File(c.Project)
	if err != nil {
		return host, "", usageError{err}
	}
	return host, path, nil
}

// edit changes a host's file. A project's may hold keys and be ignored by git, so its copy is kept elsewhere.
func (c hostChoice) edit(path string, change func([]byte) ([]byte, error)) (changed bool, err error) {
	backup := path + store.BackupSuffix
	if c.Project {
		folder, err := userdir.State()
		if err != nil {
			return false, err
		}
		backup = filepath.Join(folder, "backups", fmt.Sprintf("%08x-%s", bridge.Stamp(path), filepath.Base(path)))
	}
	_, missing := os.Stat(path)
	if changed, err = store.Edit(path, backup, change); changed && err == nil && missing == nil {
		fmt.Printf("The previous text is in %s\n", backup)
	}
	return changed, err
}

type installCommand struct {
	hostChoice
	Print bool `env:"-" help:"Show the entry, and change nothing."`
}

func (c installCommand) Run(ctx context.Context, a *app, line *kong.Context) error {
	host, path, err := c.resolve()
	if err != nil {
		return err
	}
	command, err := entryCommand(line, host)
	if err != nil {
		return err
	}
	entry, err := host.Set(nil, command)
	if err != nil {
		return usageError{err}
	}
	if c.Print {
		fmt.Fprintf(os.Stderr, "For %s:\n", path)
		_, err := os.Stdout.Write(entry)
		return err
	}
	if err := a.validate(ctx); err != nil {
		return err
	}
	if old, found := entryIn(path); found && old.URL != "" {
		return fmt.Errorf("%s has an entry %s for a remote server; rename it, or remove it with mcpbridge uninstall", path, hosts.EntryName)
	}
	changed, err := c.edit(path, func(text []byte) ([]byte, error) { return host.Set(text, command) })
	if err != nil {
		return fmt.Errorf("%w. Mend it, or add by hand what --print shows", err)
	}
	if changed {
		fmt.Printf("Installed in %s\n%s\n", path, host.Afterwards)
	} else {
		fmt.Printf("%s already has this entry.\n", path)
	}
	// Starting the entry also caches its agents and servers, so the host's first start is quick.
	installed, found := entryIn(path)
	if !found || c.Project { // the variables in a project's file are not ours to trust
		installed = mount.Entry{Name: hosts.EntryName, Command: command[0], Args: command[1:]}
	}
	var report findings
	examineEntry(ctx, host, installed, &report)
	for i := range report {
		report[i].Scope = "As " + host.Name + " will start it"
	}
	printFindings(slices.DeleteFunc(report, func(f finding) bool { return f.Status == statusOK }))
	return nil
}

func entryIn(path string) (mount.Entry, bool) {
	entries, _ := mount.ReadConfig(path) // the edit reports a file that does not parse
	found, err := pickServers(entries, []string{hosts.EntryName})
	if err != nil {
		return mount.Entry{}, false
	}
	return found[0], true
}

// validate finds the usage errors that serving would, without starting a mounted server.
func (a *app) validate(ctx context.Context) error {
	startLogging(slog.LevelError, a.flags.Verbose)
	if _, err := a.flags.Mount.entries(); err != nil {
		return err
	}
	a.flags.Mount = mountFlags{}
	return a.build(ctx)
}

// entryCommand returns the command line that a host is to run: this binary, and the serving flags that were typed.
func entryCommand(line *kong.Context, host hosts.Host) ([]string, error) {
	program, err := lastingPath()
	if err != nil {
		return nil, err
	}
	command := []string{program}
	seen := []string{"xdg"} // it has taken effect, and comes back below
	for _, step := range line.Path {
		flag := step.Flag
		if flag == nil || step.Resolved || slices.Contains(seen, flag.Name) || !slices.Contains(line.Model.Flags, flag) {
			continue
		}
		seen = append(seen, flag.Name)
		words, err := flagWords(flag)
		if err != nil {
			return nil, usageErrorf("--%s: %w", flag.Name, err)
		}
		command = append(command, words...)
	}
	if limit := host.MaxOutput; limit > 0 && limit < bridge.DefaultMaxOutput && !slices.Contains(seen, "max-output") {
		command = append(command, "--max-output", strconv.Itoa(limit))
	}
	// Or the server would miss the keys stored from this shell, and undo there would miss its copies.
	for _, variable := range userdir.Moved() {
		command = append(command, "--xdg", variable)
	}
	return command, nil
}

func flagWords(flag *kong.Flag) (words []string, err error) {
	values, isList := flag.Target.Interface().([]string)
	switch {
	case flag.Name == "http":
		return nil, errors.New("a host starts its entry over stdio; give an HTTP server's URL to the host itself")
	case flag.Name == "api-key":
		return nil, errors.New("no key is written into a host's file; store it with: mcpbridge env set <PROVIDER>_API_KEY")
	case flag.IsBool() && flag.Target.Bool():
		return []string{"--" + flag.Name}, nil
	case flag.IsBool():
		return nil, nil
	case !isList:
		values = []string{fmt.Sprint(flag.Target.Interface())}
	}
	values = slices.Clone(values)
	for i, value := range values {
		if redact.Likely(value) != value {
			return nil, errors.New("its value seems to hold a key, and none is written into a host's file; see mcpbridge env set")
		}
		if slices.Contains(pathFlags, flag.Name) || (flag.Name == "agents" && agents.IsPath(value)) {
			if values[i], err = filepath.Abs(userdir.Expand(strings.TrimSpace(value))); err != nil {
				return nil, err
			}
		}
	}
	if isList && flag.Tag.Sep == ',' {
		values = []string{kong.JoinEscaped(values, ',')}
	}
	for _, value := range values {
		if value == "" || value[0] == '-' { // some hosts drop an empty argument
			words = append(words, "--"+flag.Name+"="+value)
		} else {
			words = append(words, "--"+flag.Name, value)
		}
	}
	return words, nil
}

// lastingPath returns a path to this binary that an upgrade does not break.
func lastingPath() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	if strings.Contains(filepath.ToSlash(path), "/go-build") {
		return "", usageErrorf("`go run` keeps no binary for a host to start; run `go install .` first")
	}
	// A package manager's link on PATH outlasts the versioned folder that it points to.
	if linked, err := exec.LookPath("mcpbridge"); err == nil && sameFile(linked, path) {
		path = linked
	}
	if prefix, _, inKeg := strings.Cut(path, "/Cellar/mcpbridge/"); inKeg {
		path = prefix + "/opt/mcpbridge/bin/mcpbridge"
	}
	return path, nil
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

type uninstallCommand struct{ hostChoice }

func (c uninstallCommand) Run() error {
	host, path, err := c.resolve()
	if err != nil {
		return err
	}
	changed, err := c.edit(path, host.Remove)
	switch {
	case err != nil:
		return err
	case changed:
		fmt.Printf("Removed from %s\n", path)
	default:
		fmt.Printf("%s has no %s entry.\n", path, hosts.EntryName)
	}
	return nil
}
