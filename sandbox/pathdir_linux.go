package sandbox

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// openLinkless opens a path in one call if no part of it is a symlink. Kernels
// before 5.6, and some containers, refuse the call.
func openLinkless(path string) (File, bool) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: readFlags | unix.O_NONBLOCK, Resolve: unix.RESOLVE_NO_SYMLINKS})
	return rawFile(fd), err == nil
}

var recordBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Entries lists d, once, in no order. The names share the kernel's records, where os.ReadDir makes two allocations for each.
func (d *Dir) Entries() ([]Entry, error) {
	const (
		lengthAt = unsafe.Offsetof(unix.Dirent{}.Reclen)
		typeAt   = unsafe.Offsetof(unix.Dirent{}.Type)
		nameAt   = unsafe.Offsetof(unix.Dirent{}.Name)
		// usualLength is that of a record for a name of up to 12 bytes.
		usualLength = 32
	)
	buffer := recordBuffers.Get().(*[64 << 10]byte)
	defer recordBuffers.Put(buffer)
	var entries []Entry
	for {
		size, err := readOnce(func() (int, error) { return unix.Getdents(d.fd, buffer[:]) })
		if errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		entries = slices.Grow(entries, size/usualLength)
		for records := string(buffer[:size]); records != ""; {
			length := binary.NativeEndian.Uint16([]byte(records[lengthAt : lengthAt+2]))
			name := records[nameAt:length]
			name = name[:strings.IndexByte(name, 0)]
			if kind, exists := d.typeOf(name, records[typeAt]); exists && name != "." && name != ".." {
				entries = append(entries, Entry{name, kind})
			}
			records = records[length:]
		}
	}
}

// typeOf turns the type in an entry's record into a mode. Some disks record none.
func (d *Dir) typeOf(name string, recorded uint8) (kind fs.FileMode, exists bool) {
	if recorded == unix.DT_UNKNOWN {
		var stat unix.Stat_t
		if errors.Is(unix.Fstatat(d.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW), unix.ENOENT) {
			return 0, false
		}
		recorded = uint8(stat.Mode & unix.S_IFMT >> 12) // the C library's IFTODT
	}
	switch recorded {
	case unix.DT_REG:
		return 0, true
	case unix.DT_DIR:
		return fs.ModeDir, true
	case unix.DT_LNK:
		return fs.ModeSymlink, true
	}
	return fs.ModeIrregular, true
}

func renameExclusive(fromDir int, from string, toDir int, to string) error {
	return unix.Renameat2(fromDir, from, toDir, to, unix.RENAME_NOREPLACE)
}

// diskSync returns a way to flush all of d's disk, which beats flushing a tree file by file.
func (d *Dir) diskSync() func() error { return func() error { return unix.Syncfs(d.fd) } }
