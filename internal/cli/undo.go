package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/undo"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

type undoCommand struct {
	Path   string `arg:"" optional:"" help:"Only changes to this file, or within this folder."`
	List   bool   `env:"-" help:"List the changes that can be undone, newest first."`
	Number int    `env:"-" default:"1" placeholder:"N" help:"Undo the change with this number in that list. Default: 1."`
}

func (c undoCommand) Run(ctx context.Context) error {
	store := undo.NewStore()
	changes, err := store.List(ctx, c.Path)
	switch {
	case err != nil:
		return err
	case len(changes) == 0 && c.List:
		fmt.Println("There is nothing to undo.")
		return nil
	case len(changes) == 0 && c.Path != "":
		return fmt.Errorf("no change to %s is kept; see mcpbridge undo --list", c.Path)
	case len(changes) == 0:
		return errors.New("there is nothing to undo")
	case c.List:
		return printChanges(changes)
	case c.Number < 1 || c.Number > len(changes):
		return usageErrorf("--number must be from 1 to %d; see mcpbridge undo --list", len(changes))
	}
	change := changes[c.Number-1]
	if err := store.Restore(ctx, change); err != nil {
		return fmt.Errorf("cannot restore %s: %w", sandbox.Printable(change.Path), err)
	}
	verb := "Restored"
	if !change.Existed() {
		verb = "Removed"
	}
	fmt.Printf("%s %s, to undo the %s of %s. Another `mcpbridge undo` takes this back.\n",
		verb, sandbox.Printable(change.Path), change.Action, change.Time.Local().Format(time.DateTime))
	return nil
}

func printChanges(changes []undo.Change) error {
	table := newTable("N", "WHEN", "ACTION", "WAS", "PATH")
	for i, change := range changes {
		was := change.Was
		if change.Existed() {
			was = fmt.Sprintf("%s of %d bytes", was, change.Bytes)
		}
		table.row(strconv.Itoa(i+1), change.Time.Local().Format(time.DateTime), change.Action, was, sandbox.Printable(change.Path))
	}
	return table.Flush()
}

// printablePath keeps a name that a model chose from steering the terminal.
