package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// draftName is where new content waits until it is whole.
const draftName = ".mcpbridge-draft"

// Slot is a name in an open folder: the means to change what is at a [Place].
type Slot struct {
	root   *os.Root
	dir    *Dir // the same folder, reached through no symlink
	name   string
	locked bool
}

// Enter opens the folder that holds the place.
func (p Place) Enter() (*Slot, error) {
	folder := filepath.Dir(p.Path)
	dir, err := p.descend(folder)
	if err != nil {
		return nil, err
	}
	return newSlot(dir, os.OpenRoot, folder, filepath.Base(p.Path))
}

// inside opens the folder in the slot, as a slot with this name.
func (s *Slot) inside(name string) (*Slot, error) {
	dir, err := s.dir.Sub(s.name)
	if err != nil {
		return nil, err
	}
	return newSlot(dir, s.root.OpenRoot, s.name, name)
}

// newSlot opens dir's folder a second time, which follows symlinks, and checks that it is the same. It takes over dir.
func newSlot(dir *Dir, openRoot func(string) (*os.Root, error), folder, name string) (*Slot, error) {
	root, err := openRoot(folder)
	if err != nil {
		dir.Close()
		return nil, err
	}
	slot := &Slot{root: root, dir: dir, name: name}
	judged, judgedErr := dir.stat()
	opened, openedErr := root.Stat(".")
	if err := errors.Join(judgedErr, openedErr); err != nil || !os.SameFile(judged, opened) {
		slot.Close()
		return nil, cmp.Or(err, errMoved)
	}
	return slot, nil
}

// EnterOwn is Enter for one of mcpbridge's own files, whose folder may well be a symlink.
func EnterOwn(path string) (*Slot, error) {
	place, err := Unjudged(Locate(path))
	if err != nil {
		return nil, err
	}
	return place.Enter()
}

// EnterMaking is Enter that first makes the folders that are missing.
func (p Place) EnterMaking() (*Slot, error) {
	slot, err := p.Enter()
	if !errors.Is(err, fs.ErrNotExist) || filepath.Dir(p.Path) == p.anchor {
		return slot, err
	}
	rest, _ := below(p.Path, p.anchor)
	names := strings.Split(rest, string(filepath.Separator))
	slot, err = Place{Path: filepath.Join(p.anchor, names[0]), anchor: p.anchor}.Enter()
	for _, name := range names[1:] {
		if err != nil {
			break
		}
		parent := slot
		slot, err = parent.insideMaking(name)
		parent.Close()
	}
	return slot, err
}

func (s *Slot) insideMaking(name string) (*Slot, error) {
	if _, err := s.Stat(); errors.Is(err, fs.ErrNotExist) {
		if err := s.root.Mkdir(s.name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		s.dir.sync()
	}
	return s.inside(name)
}

// Close releases the folder, and its lock.
func (s *Slot) Close() {
	_ = s.root.Close()
	s.dir.Close()
}

// Lock waits until no other mcpbridge is changing a file in the folder.
func (s *Slot) Lock(ctx context.Context) { s.locked = s.dir.lock(ctx) }

// Stat describes what is in the slot now, without following it.
func (s *Slot) Stat() (fs.FileInfo, error) { return s.root.Lstat(s.name) }

// Open opens the regular file in the slot for reading.
func (s *Slot) Open() (*os.File, fs.FileInfo, error) { return s.dir.openRegular(s.name) }

// Remove deletes what is in the slot, and all beneath it.
func (s *Slot) Remove() error {
	defer s.dir.sync()
	return s.discard()
}

// RemoveTree deletes what it can of one of mcpbridge's own folders, read-only parts too.
func RemoveTree(path string) {
	if !errors.Is(os.RemoveAll(path), fs.ErrPermission) {
		return
	}
	if slot, err := EnterOwn(path); err == nil {
		defer slot.Close()
		_ = slot.discard()
	}
}

func (s *Slot) discard() error {
	if s.root.RemoveAll(s.name) == nil {
		return nil
	}
	// Read-only folders, as in Go's module cache, keep their entries.
	unlock := func(entry *Slot, _ string, info fs.FileInfo) error {
		if info.IsDir() {
			_ = entry.root.Chmod(entry.name, 0o700) // the removal below reports what matters
		}
		return nil
	}
	if info, err := s.Stat(); err == nil && unlock(s, "", info) == nil {
		_ = s.walk(context.Background(), "", unlock)
	}
	return s.root.RemoveAll(s.name)
}

// spare returns an empty slot beside s. Under the lock its name is fixed, so
// that the next change in the folder clears what a killed process left.
func (s *Slot) spare() *Slot {
	spare := &Slot{root: s.root, dir: s.dir, name: draftName}
	if !s.locked || spare.discard() != nil {
		spare.name += "-" + rand.Text()
	}
	return spare
}

// Draft is new content, whole and on disk, that has not yet taken its place.
type Draft struct{ at, target *Slot }

// Draft writes content beside the slot, with the mode and owner of like, which may be nil.
func (s *Slot) Draft(content io.Reader, like *os.File) (*Draft, error) {
	draft := &Draft{s.spare(), s}
	if err := writeNew(s.root, draft.at.name, content, like, true); err != nil {
		draft.Discard()
		return nil, err
	}
	return draft, nil
}

// Commit puts the draft in its place in one step. Unless told to replace, it
// fails with [fs.ErrExist] if something is there.
func (d *Draft) Commit(replace bool) error {
	defer d.at.dir.sync()
	if replace {
		return d.at.root.Rename(d.at.name, d.target.name)
	}
	return renameNew(d.at, d.target)
}

// Discard removes a draft that was not committed.
func (d *Draft) Discard() { _ = d.at.discard() }

func writeNew(folder *os.Root, name string, content io.Reader, like *os.File, durable bool) error {
	mode := fs.FileMode(0o666)
	if like != nil {
		mode = 0o600 // private until it has the other's mode
	}
	file, err := folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil && like != nil {
		var info fs.FileInfo
		if info, err = like.Stat(); err == nil {
			copyOwnership(like, info, file)
			_ = file.Chmod(info.Mode()) // FAT and some shares have no modes
		}
	}
	if err == nil && durable {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}
