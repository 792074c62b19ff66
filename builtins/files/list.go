package files

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

type listArgs struct {
	Path  string `json:"path,omitempty"`
	Depth int    `json:"depth" default:"1" min:"1" max:"100" desc:"Levels; past 1, ignored files are left out"`
	bridge.Paged
}

func (w *workspace) listTool() bridge.Tool {
	return bridge.NewTool(bridge.Tool{
		Name:        "list_directory",
		Description: fmt.Sprintf("List a folder, sorted. The file tools reach only these roots, and relative paths start at the first: %s", w.roots),
		Effect:      bridge.ReadOnly,
	}, w.list)
}

func (w *workspace) list(ctx context.Context, call *bridge.Call, args listArgs) (bridge.Result, error) {
	place, err := w.folder(args.Path)
	if err != nil {
		return bridge.Result{}, err
	}
	page := newReport(call)
	page.source = stampOf(sandbox.VersionOf(place.Info))
	flat := args.Depth == 1
	walk := walk{roots: w.roots, top: place, depth: args.Depth, keepIgnored: flat, keepGit: flat, byName: true, keepReserved: true, resume: page.from.path}
	err = walk.run(ctx, func(e *entry) error {
		label := ""
		switch {
		case e.omitted != 0:
			if page.omit(e.name, e.omitted); e.omitted != unreadable {
				return nil
			}
			fallthrough
		case e.kind.IsDir():
			label = "[dir] "
		case e.kind&fs.ModeSymlink != 0:
			label = "[link] "
		}
		return page.add(e, 0, label, sandbox.Printable(e.path()))
	})
	if err != nil {
		return bridge.Result{}, about(w.show(place.Path), err)
	}
	return page.result("The folder is empty.", "further entries", "can be listed by their own path")
}

func (w *workspace) folder(name string) (sandbox.Place, error) {
	place, err := w.existing(name, sandbox.Reading)
	if err == nil && !place.Info.IsDir() {
		err = fmt.Errorf("%s is not a folder; read_file reads a file", name)
	}
	return place, err
}
