//go:build unix

package sandbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Dir is an open folder whose methods take one name and follow no symlink.
// An os.Root would follow one to a hidden file in the same root, and stats
// every entry that it lists.
type Dir struct {
	file *os.File
	fd   int
}

const readFlags = unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_CLOEXEC | unix.O_NOCTTY

func openTop(path string) (*Dir, error) { return (&Dir{fd: unix.AT_FDCWD}).Sub(path) }

// Sub opens a folder in d.
func (d *Dir) Sub(name string) (*Dir, error) {
	fd, err := d.openat(name, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	return &Dir{os.NewFile(uintptr(fd), name), fd}, nil
}

// Has reports whether d has such an entry.
func (d *Dir) Has(name string) bool {
	return unix.Fstatat(d.fd, name, new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW) == nil
}

// Stream opens a file in d at the least cost, for reading.
func (d *Dir) Stream(name string) (File, error) {
	fd, err := d.openat(name, unix.O_NONBLOCK)
	return rawFile(fd), err
}

// Close releases d.
func (d *Dir) Close() { _ = d.file.Close() }

func (d *Dir) open(name string) (*os.File, error) {
	fd, err := d.openat(name, unix.O_NONBLOCK) // or a FIFO would wait for a writer
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

func (d *Dir) openat(name string, flags int) (int, error) {
	for {
		fd, err := unix.Openat(d.fd, name, flags|readFlags, 0)
		if errors.Is(err, unix.ELOOP) {
			return fd, errMoved
		}
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

func (d *Dir) stat() (fs.FileInfo, error) { return d.file.Stat() }

// sync makes changes to the entries durable, on the systems that can.
func (d *Dir) sync() { _ = d.file.Sync() }

// lock keeps other mcpbridge processes from changing files in d until it is
// closed. It gives up where the disk has no locks, or another program holds one.
func (d *Dir) lock(ctx context.Context) bool {
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(time.Millisecond) {
		err := unix.Flock(d.fd, unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) || ctx.Err() != nil || time.Now().After(deadline) {
			return err == nil
		}
	}
}

// renameNew moves from onto to, which must not exist.
func renameNew(from, to *Slot) error {
	err := renameExclusive(from.dir.fd, from.name, to.dir.fd, to.name)
	if !errors.Is(err, unix.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	// Some network and FUSE disks cannot refuse by themselves.
	if _, err := to.Stat(); err == nil {
		return fs.ErrExist
	}
	return unix.Renameat(from.dir.fd, from.name, to.dir.fd, to.name)
}

func hardLink(from, to *Slot) error {
	return unix.Linkat(from.dir.fd, from.name, to.dir.fd, to.name, 0)
}

func crossesDisks(err error) bool { return errors.Is(err, unix.EXDEV) }

// HasOtherNames reports whether a file is hard-linked.
func HasOtherNames(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink > 1
}

// copyOwnership carries over the owner, group and extended attributes (which
// hold Linux's access lists), as far as this user may set them.
func copyOwnership(from *os.File, info fs.FileInfo, to *os.File) {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && to.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = to.Chown(-1, int(stat.Gid))
	}
	source, target := int(from.Fd()), int(to.Fd())
	names := sized(func(buffer []byte) (int, error) { return unix.Flistxattr(source, buffer) })
	for name := range strings.SplitSeq(string(names), "\x00") {
		if name != "" && name != "security.capability" { // new code does not inherit privileges
			_ = unix.Fsetxattr(target, name, sized(func(buffer []byte) (int, error) { return unix.Fgetxattr(source, name, buffer) }), 0)
		}
	}
}

// sized calls get for the size of its answer, and then for the answer.
func sized(get func([]byte) (int, error)) []byte {
	size, err := get(nil)
	if err != nil || size <= 0 {
		return nil
	}
	buffer := make([]byte, size)
	if size, err = get(buffer); err != nil {
		return nil
	}
	return buffer[:size]
}
