// Package files has the tools that read, search and change files in the roots.
//
// They are meant to be left running on someone's work. A change is atomic and
// durable, touches no byte that it was not asked to, and first keeps what it
// replaces for `mcpbridge undo`. Reads and searches stream, and stop when the
// page is full.
package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/undo"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

// Options adjust the tools. The zero value is safe.
type Options struct {
	// NoUndo keeps no copies of what the tools replace.
	NoUndo bool
}

// Tools returns the file tools. Those that write are left out if no root is writable.
func Tools(roots *sandbox.Roots, options Options) []bridge.Tool {
	w := &workspace{roots: roots, changing: make(chan struct{}, 1)}
	if !options.NoUndo {
		w.undo = undo.NewStore()
	}
	tools := []bridge.Tool{w.readTool(), w.writeTool(), w.editTool(), w.listTool(), w.findTool(), w.grepTool(), w.moveTool(), w.deleteTool()}
	if slices.ContainsFunc(roots.List(), func(root sandbox.Root) bool { return root.Writable }) {
		return tools
	}
	return slices.DeleteFunc(tools, func(tool bridge.Tool) bool { return tool.Effect != bridge.ReadOnly })
}

type workspace struct {
	roots *sandbox.Roots
	undo  *undo.Store
	// changing admits one change at a time, since a move or a delete bears on every file beneath it.
	changing chan struct{}
}

// exclusively makes a handler of a change that runs while no other does.
func exclusively[Args any](w *workspace, change func(context.Context, Args) (string, error)) func(context.Context, *bridge.Call, Args) (bridge.Result, error) {
	return func(ctx context.Context, _ *bridge.Call, args Args) (bridge.Result, error) {
		select {
		case w.changing <- struct{}{}:
			defer func() { <-w.changing }()
		case <-ctx.Done():
		}
		if err := ctx.Err(); err != nil {
			return bridge.Result{}, err
		}
		text, err := change(ctx, args)
		return bridge.Text(text), err
	}
}

// existing resolves a name at which there has to be something.
func (w *workspace) existing(name string, access sandbox.Access) (sandbox.Place, error) {
	place, err := w.roots.Resolve(name, access)
	if err == nil && place.Info == nil {
		err = fmt.Errorf("%s does not exist; find_files can look for it, and relative paths start at %s", name, w.roots.List()[0].Path)
	}
	return place, err
}

// show names a path as the tools take it, on one line.
func (w *workspace) show(path string) string { return sandbox.Printable(w.roots.Show(path)) }

func mustBeFile(name string, info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return fmt.Errorf("%s is a folder; list_directory shows what is in it", name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a pipe, socket or device, not a regular file", name)
	}
	return nil
}

// about puts the caller's name for a path before an error, which may be nil.
func about(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sandbox.ErrSecret):
		return fmt.Errorf("%s %w", name, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}
