package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// errMoved is the error for a path that no longer leads where it was judged to.
var errMoved = errors.New("the path changed while it was being opened; try again")

var errIrregular = errors.New("not a regular file")

// Locate makes a path absolute and resolves the symlinks in its folders.
func Locate(path string) string {
	path = absolute(path)
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

// Unjudged returns a place that the person named, not a tool, by a path as
// [Locate] gives it. It refuses one whose folders have since become symlinks,
// which a tool could have aimed anywhere.
func Unjudged(path string) (Place, error) {
	top := filepath.Dir(path)
	for _, err := os.Lstat(top); err != nil && top != filepath.Dir(top); _, err = os.Lstat(top) {
		top = filepath.Dir(top)
	}
	if resolved, err := filepath.EvalSymlinks(top); err != nil || resolved != top {
		return Place{}, errors.New("a folder on the way to it has become a symlink; move that aside first")
	}
	return Place{Path: path, anchor: top}, nil
}

// Root returns the top of the outermost root that holds the place.
func (p Place) Root() Place { return Place{Path: p.anchor, anchor: p.anchor} }

// Parent returns the folder that holds the place, or the place itself if it is a root.
func (p Place) Parent() Place {
	if p.Path == p.anchor {
		return p
	}
	return Place{Path: filepath.Dir(p.Path), anchor: p.anchor}
}

// OpenDir opens the folder at the place.
func (p Place) OpenDir() (*Dir, error) { return p.descend(p.Path) }

// File is open for reading. Nothing closes it if its user does not.
type File interface {
	io.ReadCloser
	io.ReaderAt
}

// Version tells one state of a file from another.
type Version struct {
	Size     int64
	Modified time.Time
}

// VersionOf returns the version that info describes.
func VersionOf(info fs.FileInfo) Version { return Version{info.Size(), info.ModTime()} }

// Open opens the regular file at the place for reading.
func (p Place) Open() (File, Version, error) {
	file, opened := openLinkless(p.Path)
	if !opened {
		parent, err := p.descend(filepath.Dir(p.Path))
		if err != nil {
			return nil, Version{}, err
		}
		defer parent.Close()
		if file, err = parent.Stream(filepath.Base(p.Path)); err != nil {
			return nil, Version{}, err
		}
	}
	version, err := regularVersion(file)
	if err != nil {
		return nil, Version{}, errors.Join(err, file.Close())
	}
	return file, version, nil
}

// Entry is a name in a folder.
type Entry struct {
	name string
	kind fs.FileMode
}

// Name is without the folder's path.
func (e Entry) Name() string { return e.name }

// Type has the type bits of the entry's mode. A symlink is not followed.
func (e Entry) Type() fs.FileMode { return e.kind }

// IsDir reports a folder.
func (e Entry) IsDir() bool { return e.kind.IsDir() }

func (p Place) descend(folder string) (*Dir, error) {
	inside, found := below(folder, p.anchor)
	if !found {
		return nil, errors.New("is a folder")
	}
	dir, err := openTop(p.anchor)
	for name := range strings.SplitSeq(inside, string(filepath.Separator)) {
		if err != nil || name == "" {
			break
		}
		parent := dir
		dir, err = parent.Sub(name)
		parent.Close()
	}
	return dir, err
}

func (d *Dir) openRegular(name string) (*os.File, fs.FileInfo, error) {
	file, err := d.open(name)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errIrregular
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}
