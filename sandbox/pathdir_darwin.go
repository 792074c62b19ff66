package sandbox

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

func (d *Dir) readDir() ([]fs.DirEntry, error) { return d.file.ReadDir(-1) }

func renameExclusive(fromDir int, from string, toDir int, to string) error {
	return unix.RenameatxNp(fromDir, from, toDir, to, unix.RENAME_EXCL)
}

func (*Dir) diskSync() func() error { return nil }
