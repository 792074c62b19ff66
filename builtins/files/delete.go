package files

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/undo"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

type deleteArgs struct {
	Path      string `json:"path"`
	Recursive bool   `json:"recursive,omitzero" desc:"Needed for a folder that is not empty"`
}

func (w *workspace) deleteTool() bridge.Tool {
	description := "Delete a file or folder."
	if w.undo != nil {
		description += " The user can restore it with `mcpbridge undo`."
	}
	return bridge.NewTool(bridge.Tool{Name: "delete_file", Description: description}, exclusively(w, w.delete))
}

func (w *workspace) delete(ctx context.Context, args deleteArgs) (string, error) {
	place, err := w.existing(args.Path, sandbox.Removing)
	if err != nil {
		return "", err
	}
	if err := w.deletePlace(ctx, place, args.Recursive); err != nil {
		return "", fmt.Errorf("cannot delete %s: %w", args.Path, err)
	}
	return fmt.Sprintf("Deleted %s.", w.show(place.Path)), nil
}

func (w *workspace) deletePlace(ctx context.Context, place sandbox.Place, recursive bool) error {
	if place.Info.IsDir() && !recursive {
		if err := mustBeEmpty(place); err != nil {
			return err
		}
	}
	size, err := w.roots.Survey(ctx, place, "")
	if err != nil {
		return err
	}
	slot, err := place.Enter()
	if err != nil {
		return err
	}
	defer slot.Close()
	slot.Lock(ctx)
	return w.undo.Remove(ctx, "delete", undo.Target{Slot: slot, Path: place.Path, Info: place.Info}, size)
}

func mustBeEmpty(folder sandbox.Place) error {
	dir, err := folder.OpenDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := dir.Entries()
	if len(entries) > 0 {
		return errors.New("the folder is not empty; set recursive to delete all that is in it")
	}
	return err
}
