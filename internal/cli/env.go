package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/keys"
)

const maxStoredValue = 64 << 10

type envCommand struct {
	Set   envSetCommand   `cmd:"" help:"Store a variable. With no value, it is asked for or read from stdin, which keeps it out of the shell's history."`
	List  envListCommand  `cmd:"" help:"List the stored names, never their values."`
	Unset envUnsetCommand `cmd:"" help:"Remove stored variables."`
}

type envSetCommand struct {
	Name  string `arg:"" help:"NAME or NAME=VALUE."`
	Value string `arg:"" optional:"" help:"The value."`
}

func (c envSetCommand) Run(ctx context.Context) error {
	name, value, joined := strings.Cut(c.Name, "=")
	if name == "" || strings.ContainsFunc(name, notInVariableName) || (joined && c.Value != "") {
		return usageErrorf("env set takes one NAME of letters, digits and underscores, and its value")
	}
	if value += c.Value; value == "" && !joined {
		typed, err := readSecret(ctx, name)
		if err != nil {
			return err
		}
		value = strings.TrimSpace(typed)
	}
	if value == "" || len(value) > maxStoredValue {
		return usageErrorf("the value of %s must have 1 to %d bytes; env unset removes a variable", name, maxStoredValue)
	}
	err := keys.Change(ctx, func(stored map[string]string) error {
		stored[name] = value
		return nil
	})
	if err == nil {
		fmt.Printf("Stored %s. Restart your host for it to take effect.\n", name)
	}
	return err
}

func notInVariableName(r rune) bool {
	return r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
}

func readSecret(ctx context.Context, name string) (string, error) {
	// Its own limit applies once it is trimmed.
	read := func() ([]byte, error) { return bounded.ReadAll(os.Stdin, "the value", 1<<20) }
	if state, err := term.GetState(int(os.Stdin.Fd())); err == nil {
		fmt.Fprintf(os.Stderr, "%s: ", name)
		defer func() {
			_ = term.Restore(int(os.Stdin.Fd()), state) // echo must come back after Ctrl-C too
			fmt.Fprintln(os.Stderr)
		}()
		read = func() ([]byte, error) { return term.ReadPassword(int(os.Stdin.Fd())) }
	}
	return interruptibly(ctx, func() (string, error) {
		typed, err := read()
		return string(typed), err
	})
}

type envListCommand struct{}

func (envListCommand) Run() error {
	stored, err := keys.Stored()
	if err != nil {
		return err
	}
	if len(stored) == 0 {
		fmt.Fprintln(os.Stderr, "Nothing is stored. Add a key with: mcpbridge env set NAME")
	}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		if os.Getenv(name) != "" {
			name += " (the environment overrides it)"
		}
		fmt.Println(name)
	}
	return nil
}

type envUnsetCommand struct {
	Names []string `arg:"" help:"The variables to remove."`
}

func (c envUnsetCommand) Run(ctx context.Context) error {
	return keys.Change(ctx, func(stored map[string]string) error {
		for _, name := range c.Names {
			if _, ok := stored[name]; !ok {
				return fmt.Errorf("%s is not stored; see mcpbridge env list", name)
			}
			delete(stored, name)
		}
		return nil
	})
}
