package undo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/mcpbridge/mcpbridge/sandbox"
)

// Target is what a change is made to.
type Target struct {
	Slot *sandbox.Slot
	Path string
	// Info describes what is there; nil if nothing is.
	Info fs.FileInfo
}

// ErrChanged is the error for a file that another program wrote to in the middle of a change.
var ErrChanged = errors.New("another program changed the file meanwhile, so it was left alone; read it and try again")

func cannotKeep(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // the state folder is outside the roots
	}
	return fmt.Errorf("nothing was changed, because no undo copy can be kept in mcpbridge's state folder: %w; --no-undo goes without", err)
}

// Replace puts content at the target in one step, with the mode and owner of
// like, having kept the file that was there. At the last moment it asks intact,
// which may be nil, whether that file still holds what it did.
func (s *Store) Replace(ctx context.Context, action string, target Target, content io.Reader, like *os.File, intact func() bool) error {
	// Both wait for the disk, so they go side by side.
	var change Change
	kept := make(chan error, 1)
	go func() {
		var err error
		change, err = s.keep(ctx, action, target, sizeOf(target.Info), target.Slot.SaveTo)
		kept <- err
	}()
	draft, err := target.Slot.Draft(content, like)
	keepErr := <-kept
	if err == nil {
		defer draft.Discard()
		if err = keepErr; err == nil {
			err = commit(ctx, draft, target, intact)
		}
	}
	if keepErr == nil {
		s.settle(change, err)
	}
	return err
}

func commit(ctx context.Context, draft *sandbox.Draft, target Target, intact func() bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if before := target.Info; before != nil {
		holds := intact == nil || intact()
		now, err := target.Slot.Stat()
		if err != nil || !holds || !os.SameFile(before, now) || before.Size() != now.Size() || !before.ModTime().Equal(now.ModTime()) {
			return ErrChanged
		}
	}
	err := draft.Commit(target.Info != nil)
	if errors.Is(err, fs.ErrExist) {
		return ErrChanged
	}
	return err
}

// Remove deletes the target, which takes up size bytes, by moving it into the store.
func (s *Store) Remove(ctx context.Context, action string, target Target, size int64) error {
	if s == nil {
		return target.Slot.Remove()
	}
	change, err := s.keep(ctx, action, target, size, target.Slot.MoveTo)
	if err == nil {
		s.settle(change, nil)
	}
	return err
}

// keep records a change, and has transfer bring what is at the target into the store.
func (s *Store) keep(ctx context.Context, action string, target Target, size int64, transfer func(context.Context, *sandbox.Slot) error) (Change, error) {
	if s == nil {
		return Change{}, nil
	}
	change, err := s.record(action, target.Path, target.Info, size)
	if err != nil {
		return change, cannotKeep(err)
	}
	if target.Info == nil {
		return change, nil
	}
	kept, err := sandbox.EnterOwn(change.base + keptSuffix)
	if err == nil {
		defer kept.Close()
		if err = transfer(ctx, kept); err == nil {
			return change, nil
		}
		if _, absent := kept.Stat(); absent == nil { // copied to another disk, but not wholly removed
			return change, fmt.Errorf("not all of it could be deleted: %w; `mcpbridge undo` restores the whole", err)
		}
	}
	change.forget()
	if errors.Is(err, fs.ErrPermission) {
		return change, err // the store was just written to, so it is the target that refuses
	}
	return change, cannotKeep(err)
}

// settle counts a change that was made, or forgets one that failed.
func (s *Store) settle(change Change, failure error) {
	switch {
	case s == nil:
	case failure != nil:
		change.forget()
	default:
		s.added(change)
	}
}

func sizeOf(info fs.FileInfo) int64 {
	if info == nil {
		return 0
	}
	return info.Size()
}
