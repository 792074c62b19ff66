package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/undo"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

const maxEdits = 1000

type editArgs struct {
	Path   string `json:"path"`
	Edits  []edit `json:"edits" audit:"size"`
	DryRun bool   `json:"dryRun,omitzero" desc:"Only show the diff"`
}

type edit struct {
	OldText    string `json:"oldText" desc:"Exact text, found once"`
	NewText    string `json:"newText"`
	ReplaceAll bool   `json:"replaceAll,omitzero"`
}

func (w *workspace) editTool() bridge.Tool {
	return bridge.NewTool(bridge.Tool{
		Name:        "edit_file",
		Description: "Replace text in a file of up to 64 MiB, and get a unified diff. Edits apply in order, all or none. Line endings need not match.",
	}, exclusively(w, w.edit))
}

func (w *workspace) edit(ctx context.Context, args editArgs) (string, error) {
	if len(args.Edits) == 0 || len(args.Edits) > maxEdits {
		return "", fmt.Errorf("give 1 to %d edits", maxEdits)
	}
	place, err := w.existing(args.Path, sandbox.Writing)
	if err == nil {
		err = mustBeFile(args.Path, place.Info)
	}
	if err != nil {
		return "", err
	}
	text, err := w.editPlace(ctx, place, args)
	return text, about(args.Path, err)
}

func (w *workspace) editPlace(ctx context.Context, place sandbox.Place, args editArgs) (string, error) {
	if place.Info.Size() > maxEditSize {
		return "", errTooLargeToEdit
	}
	old, err := w.openOriginal(ctx, place, maxEditSize)
	if err != nil {
		return "", err
	}
	defer old.close()
	if old.Info == nil || old.Info.Size() > maxEditSize {
		return "", undo.ErrChanged
	}
	before, isText := parseDocument(old.raw)
	if !isText {
		return "", errors.New("this is a binary file, which cannot be edited as text")
	}
	revised := before.revise(len(args.Edits))
	for i, edit := range args.Edits {
		if err := revised.apply(edit); err != nil {
			return "", fmt.Errorf("nothing was changed, because edit %d of %d failed: %w", i+1, len(args.Edits), err)
		}
		if err := ctx.Err(); err != nil {
			return "", err
		}
	}
	after, untouched := revised.result()
	if bytes.Equal(before.raw, after.raw) {
		return "The edits change nothing.", nil
	}
	diff := unifiedDiff(w.show(place.Path), before.text, changedLines(before.text, after.text, untouched))
	if args.DryRun {
		return "Dry run; nothing was written.\n" + diff, nil
	}
	content := io.MultiReader(strings.NewReader(after.mark), bytes.NewReader(after.raw))
	return old.linkNote() + diff, w.undo.Replace(ctx, "edit", old.Target, content, old.file, old.intact)
}
