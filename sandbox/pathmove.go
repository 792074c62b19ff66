package sandbox

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// MoveTo moves what is in the slot, and fails with [fs.ErrExist] if to is taken.
// Between disks it copies, and removes the original once the copy is safe.
func (s *Slot) MoveTo(ctx context.Context, to *Slot) error {
	err := renameNew(s, to)
	if crossesDisks(err) {
		if err = s.copyTo(ctx, to); err == nil {
			err = s.discard()
		}
	}
	if err == nil {
		to.dir.sync()
		s.dir.sync()
	}
	return err
}

// SaveTo gives the file in the slot, which is about to be replaced, a second
// home. That is a hard link, unless another name could still change it.
func (s *Slot) SaveTo(ctx context.Context, to *Slot) error {
	if info, err := s.Stat(); err != nil || HasOtherNames(info) || hardLink(s, to) != nil {
		return s.copyTo(ctx, to)
	}
	to.dir.sync()
	return nil
}

func (s *Slot) copyTo(ctx context.Context, to *Slot) error {
	info, err := s.Stat()
	if err != nil {
		return err
	}
	var syncAll func() error
	if info.IsDir() {
		syncAll = to.dir.diskSync()
	}
	draft := &Draft{to.spare(), to}
	defer draft.Discard()
	if err := copyEntry(ctx, s, draft.at, syncAll == nil); err != nil {
		return err
	}
	if syncAll != nil {
		if err := syncAll(); err != nil {
			return err
		}
	}
	return draft.Commit(false)
}

func copyEntry(ctx context.Context, from, to *Slot, durable bool) error {
	info, err := from.Stat()
	switch {
	case err != nil:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := from.root.Readlink(from.name)
		if err != nil {
			return err
		}
		return to.root.Symlink(target, to.name)
	case info.IsDir():
		if err = copyFolder(ctx, from, to, durable); err == nil {
			_ = to.root.Chmod(to.name, info.Mode()) // FAT and some shares have no modes
		}
	case info.Mode().IsRegular():
		var file *os.File
		if file, _, err = from.Open(); err == nil {
			defer file.Close()
			defer context.AfterFunc(ctx, func() { _ = file.Close() })()
			err = writeNew(to.root, to.name, file, file, durable)
		}
	default:
		return fmt.Errorf("%s is a pipe, socket or device, which cannot be copied to another disk", from.name)
	}
	if err == nil {
		_ = to.root.Chtimes(to.name, time.Time{}, info.ModTime())
	}
	return err
}

func copyFolder(ctx context.Context, from, to *Slot, durable bool) error {
	if err := to.root.Mkdir(to.name, 0o700); err != nil {
		return err
	}
	source, err := from.inside("")
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.inside("")
	if err != nil {
		return err
	}
	defer target.Close()
	entries, err := source.dir.Entries()
	for _, entry := range entries {
		source.name, target.name = entry.Name(), entry.Name()
		if err := copyEntry(ctx, source, target, durable); err != nil {
			return err
		}
	}
	if durable {
		target.dir.sync()
	}
	return err
}

// walk visits all beneath the folder in the slot, each folder before its entries.
func (s *Slot) walk(ctx context.Context, prefix string, visit func(entry *Slot, path string, info fs.FileInfo) error) error {
	entry, err := s.inside("")
	if err != nil {
		return err
	}
	defer entry.Close()
	entries, err := entry.dir.Entries()
	if err != nil {
		return err
	}
	for _, listed := range entries {
		entry.name = listed.Name()
		path := filepath.Join(prefix, entry.name)
		info, err := entry.Stat()
		if err == nil {
			err = visit(entry, path, info)
		}
		if err == nil && info.IsDir() {
			err = entry.walk(ctx, path, visit)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
