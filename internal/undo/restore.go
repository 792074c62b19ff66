package undo

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/mcpbridge/mcpbridge/sandbox"
)

const undoAction = "undo"

// Restore puts back what a change replaced. What is there now is kept in its
// stead, as the newest change.
func (s *Store) Restore(ctx context.Context, change Change) error {
	place, err := sandbox.Unjudged(change.Path)
	if err != nil {
		return err
	}
	slot, err := place.EnterMaking()
	if err != nil {
		return err
	}
	defer slot.Close()
	slot.Lock(ctx)
	target := Target{Slot: slot, Path: change.Path}
	if target.Info, err = slot.Stat(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// This store never prunes, which could take the very copy that is being restored.
	unbounded := &Store{limits: s.limits, last: change.Time, unpruned: 1 << 62}
	if err := unbounded.restore(ctx, change, target); err != nil {
		return err
	}
	change.forget()
	return nil
}

func (s *Store) restore(ctx context.Context, change Change, target Target) error {
	clearTarget := func() error { return s.Remove(ctx, undoAction, target, measure(target.Path)) }
	if !change.Existed() {
		return clearTarget()
	}
	kept, err := sandbox.EnterOwn(change.base + keptSuffix)
	if err != nil {
		return err
	}
	defer kept.Close()
	if target.Info != nil && target.Info.Mode().IsRegular() {
		if file, _, err := kept.Open(); err == nil {
			defer file.Close()
			return s.Replace(ctx, undoAction, target, file, file, nil)
		}
	}
	if err := clearTarget(); err != nil {
		return err
	}
	return kept.MoveTo(ctx, target.Slot)
}

// measure returns the size of all the files at path that can be seen.
func measure(path string) (size int64) {
	_ = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return nil
	})
	return size
}
