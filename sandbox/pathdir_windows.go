package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// Dir is an open folder whose methods take one name and follow no symlink.
type Dir struct{ root *os.Root }

func openTop(path string) (*Dir, error) {
	root, err := os.OpenRoot(path)
	return &Dir{root}, err
}

// Sub opens a folder in d.
func (d *Dir) Sub(name string) (*Dir, error) {
	root, err := d.root.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	sub := &Dir{root}
	if !d.holds(name, sub.stat) {
		return nil, errors.Join(errMoved, root.Close())
	}
	return sub, nil
}

func (d *Dir) readDir() ([]fs.DirEntry, error) { return fs.ReadDir(d.root.FS(), ".") }

// Has reports whether d has such an entry.
func (d *Dir) Has(name string) bool {
	_, err := d.root.Lstat(name)
	return err == nil
}

// Stream opens a file in d for reading.
func (d *Dir) Stream(name string) (File, error) { return d.open(name) }

func regularVersion(file File) (Version, error) {
	info, err := file.(*os.File).Stat()
	if err != nil {
		return Version{}, err
	}
	if !info.Mode().IsRegular() {
		return Version{}, errIrregular
	}
	return VersionOf(info), nil
}

// Close releases d.
func (d *Dir) Close() { _ = d.root.Close() }

func (d *Dir) open(name string) (*os.File, error) {
	file, err := d.root.Open(name)
	if err == nil && !d.holds(name, file.Stat) {
		return nil, errors.Join(errMoved, file.Close())
	}
	return file, err
}

// holds reports whether what was opened is the entry itself, and not where it links to.
func (d *Dir) holds(name string, opened func() (fs.FileInfo, error)) bool {
	entry, entryErr := d.root.Lstat(name)
	info, err := opened()
	return entryErr == nil && err == nil && os.SameFile(entry, info)
}

func (d *Dir) stat() (fs.FileInfo, error) { return d.root.Stat(".") }

func (*Dir) sync()                     {}
func (*Dir) lock(context.Context) bool { return false }
func (*Dir) diskSync() func() error    { return nil }

func (s *Slot) path() string { return filepath.Join(s.root.Name(), s.name) }

func renameNew(from, to *Slot) error {
	source, sourceErr := windows.UTF16PtrFromString(from.path())
	target, targetErr := windows.UTF16PtrFromString(to.path())
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return err
	}
	return windows.MoveFileEx(source, target, windows.MOVEFILE_WRITE_THROUGH)
}

// hardLink is not used where a file's other names cannot be counted.
func hardLink(_, _ *Slot) error { return errors.ErrUnsupported }

func crossesDisks(err error) bool { return errors.Is(err, windows.ERROR_NOT_SAME_DEVICE) }

// HasOtherNames reports whether a file is known to be hard-linked.
func HasOtherNames(fs.FileInfo) bool { return false }

// copyOwnership leaves a new file with the access list of its folder.
func copyOwnership(*os.File, fs.FileInfo, *os.File) {}
