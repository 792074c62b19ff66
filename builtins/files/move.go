package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

type moveArgs struct {
	Source      string `json:"source"`
	Destination string `json:"destination" desc:"The new path, with its name"`
}

func (w *workspace) moveTool() bridge.Tool {
	return bridge.NewTool(bridge.Tool{
		Name:        "move_file",
		Description: "Move or rename a file or folder. Never overwrites.",
		Effect:      bridge.Additive,
	}, exclusively(w, w.move))
}

func (w *workspace) move(ctx context.Context, args moveArgs) (string, error) {
	from, err := w.existing(args.Source, sandbox.Removing)
	if err != nil {
		return "", err
	}
	if strings.HasSuffix(filepath.ToSlash(args.Destination), "/") && !from.Info.IsDir() {
		args.Destination += filepath.Base(from.Path)
	}
	to, err := w.roots.Resolve(args.Destination, sandbox.Creating)
	if err != nil {
		return "", err
	}
	err = w.movePlace(ctx, from, to)
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s already exists, and move_file never overwrites; delete it first, or give a new path", args.Destination)
	}
	if err != nil {
		return "", fmt.Errorf("cannot move %s: %w", args.Source, err)
	}
	return fmt.Sprintf("Moved %s to %s.", w.show(from.Path), w.show(to.Path)), nil
}

func (w *workspace) movePlace(ctx context.Context, from, to sandbox.Place) error {
	// On a disk that ignores letter case, a new spelling finds the source itself.
	if to.Info != nil && (!os.SameFile(from.Info, to.Info) || from.Path == to.Path) {
		return fs.ErrExist
	}
	if strings.HasPrefix(to.Path, from.Path+string(filepath.Separator)) {
		return errors.New("the destination is inside it")
	}
	if _, err := w.roots.Survey(ctx, from, to.Path); err != nil {
		return err
	}
	source, err := from.Enter()
	if err != nil {
		return err
	}
	defer source.Close()
	source.Lock(ctx)
	target, err := to.EnterMaking()
	if err != nil {
		return err
	}
	defer target.Close()
	return source.MoveTo(ctx, target)
}
