package supervisor

import (
	"syscall"
	"unsafe"
)

// These calls are newer than package syscall, and have one number on amd64 and arm64.
const (
	sysOpenTree             = 428
	sysMoveMount            = 429
	sysFsopen               = 430
	sysFsconfig             = 431
	sysFsmount              = 432
	sysOpenat2              = 437
	sysMountSetattr         = 442
	sysLandlockCreate       = 444
	sysLandlockAddRule      = 445
	sysLandlockRestrictSelf = 446
)

const (
	workingFolder = -100 // AT_FDCWD
	atEmptyPath   = 0x1000
	atRecursive   = 0x8000

	mountReadOnly = 0x1
	mountNoSetuid = 0x2
	mountNoDevice = 0x4
)

// call makes a system call. The directive keeps what an argument points to alive and in place.
//
//go:uintptrescapes
func call(number uintptr, arguments ...uintptr) (int, error) {
	var a [6]uintptr
	copy(a[:], arguments)
	result, _, errno := syscall.RawSyscall6(number, a[0], a[1], a[2], a[3], a[4], a[5])
	return int(result), errorOf(errno)
}

func cString(text string) unsafe.Pointer { return unsafe.Pointer(&append([]byte(text), 0)[0]) }

// locate opens a path without reading it. A running command could turn any part
// into a symlink, so none is followed; one at the end is itself opened.
func locate(folder int, path string) (int, error) {
	const oPath, resolveNoSymlinks = 0x200000, 0x4
	how := [3]uint64{oPath | syscall.O_NOFOLLOW | syscall.O_CLOEXEC, 0, resolveNoSymlinks}
	return call(sysOpenat2, uintptr(folder), uintptr(cString(path)), uintptr(unsafe.Pointer(&how)), unsafe.Sizeof(how))
}

func isFolder(fd int) bool {
	var status syscall.Stat_t
	return syscall.Fstat(fd, &status) == nil && status.Mode&syscall.S_IFMT == syscall.S_IFDIR
}

// cloneTree returns a detached copy of the mounts at a path, with these attributes added.
func cloneTree(folder int, path string, attributes uint64) (int, error) {
	const openTreeClone = 0x1
	place, err := locate(folder, path)
	if err != nil {
		return -1, err
	}
	defer syscall.Close(place)
	clone, err := call(sysOpenTree, uintptr(place), uintptr(cString("")), openTreeClone|syscall.O_CLOEXEC|atEmptyPath|atRecursive)
	if err != nil {
		return -1, err
	}
	return clone, restrictMount(clone, attributes, atRecursive)
}

func restrictMount(mount int, attributes uint64, flags uintptr) error {
	// Private, or what the machine mounts later would arrive without the attributes.
	change := [4]uint64{attributes, 0, syscall.MS_PRIVATE}
	_, err := call(sysMountSetattr, uintptr(mount), uintptr(cString("")), atEmptyPath|flags, uintptr(unsafe.Pointer(&change)), unsafe.Sizeof(change))
	return err
}

// newFileSystem returns a detached mount. The option, if any, is a name and a value.
func newFileSystem(kind string, attributes uintptr, option, value string) (int, error) {
	const closeOnExec, setString, create = 0x1, 1, 6
	context, err := call(sysFsopen, uintptr(cString(kind)), closeOnExec)
	if err != nil {
		return -1, err
	}
	defer syscall.Close(context)
	if option != "" {
		if _, err := call(sysFsconfig, uintptr(context), setString, uintptr(cString(option)), uintptr(cString(value))); err != nil {
			return -1, err
		}
	}
	if _, err := call(sysFsconfig, uintptr(context), create); err != nil {
		return -1, err
	}
	return call(sysFsmount, uintptr(context), closeOnExec, attributes)
}

// attach puts a detached mount on a place, and closes the place.
func attach(mount, place int) error {
	const bothByDescriptor = 0x4 | 0x40
	defer syscall.Close(place)
	_, err := call(sysMoveMount, uintptr(mount), uintptr(cString("")), uintptr(place), uintptr(cString("")), bothByDescriptor)
	return err
}

func prctl(option, value uintptr) error {
	_, err := call(syscall.SYS_PRCTL, option, value)
	return err
}

func errorOf(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}
