package files

import (
	"context"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

type findArgs struct {
	Pattern        string `json:"pattern" desc:"Such as *.go or src/**/*.{ts,tsx}; with no slash, it matches names at any depth"`
	Path           string `json:"path,omitempty" desc:"Folder to search"`
	IncludeIgnored bool   `json:"include_ignored,omitzero"`
	bridge.Paged
}

const reachIgnored = "include_ignored or their own path reaches"

func (w *workspace) findTool() bridge.Tool {
	return bridge.NewTool(bridge.Tool{
		Name:        "find_files",
		Description: "Find files by glob, sorted. Skips .git and what .gitignore names.",
		Effect:      bridge.ReadOnly,
	}, w.find)
}

func (w *workspace) find(ctx context.Context, call *bridge.Call, args findArgs) (bridge.Result, error) {
	place, err := w.folder(args.Path)
	if err != nil {
		return bridge.Result{}, err
	}
	wanted, err := w.globFilter(args.Pattern, place)
	if err != nil {
		return bridge.Result{}, err
	}
	page, shown := newReport(call), w.prefixOf(place)
	walk := walk{roots: w.roots, top: place, depth: maxDepth, keepIgnored: args.IncludeIgnored, keepReserved: true, wanted: wanted, resume: page.from.path}
	err = walk.run(ctx, func(e *entry) error {
		switch {
		case e.omitted != 0:
			page.omit(e.name, e.omitted)
		case !e.kind.IsDir():
			return page.add(e, 0, sandbox.Printable(shown+e.path()))
		}
		return nil
	})
	if err != nil {
		return bridge.Result{}, about(w.show(place.Path), err)
	}
	return page.result("No files match.", "further files", reachIgnored)
}
