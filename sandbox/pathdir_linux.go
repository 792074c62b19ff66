package sandbox

import "golang.org/x/sys/unix"

func renameExclusive(fromDir int, from string, toDir int, to string) error {
	return unix.Renameat2(fromDir, from, toDir, to, unix.RENAME_NOREPLACE)
}

// diskSync returns a way to flush all of d's disk, which beats flushing a tree file by file.
func (d *Dir) diskSync() func() error { return func() error { return unix.Syncfs(d.fd) } }
