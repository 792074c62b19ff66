package supervisor

import (
	"errors"
	"syscall"
)

const inert = mountNoSetuid | mountNoDevice

// newRoot is an empty file system that is filled with what the program may see.
type newRoot struct {
	fd     int
	toSeal []int // made read-only once their mount points exist
}

// enterNewRoot builds the root and changes to it. The old tree stays mounted,
// out of reach: that spares an unmount, and the kernel refuses a chrooted
// process a user namespace, the one way back to the capability to leave.
func enterNewRoot(confinement *Confinement) error {
	sources := make([]int, len(confinement.Mounts))
	for i, mount := range confinement.Mounts {
		var err error
		if sources[i], err = detachedSource(mount); err != nil && !errors.Is(err, syscall.ENOENT) {
			return failed("mounting "+mount.Target, err)
		}
	}
	// A mount point cannot be renamed through any mount of its namespace. So pins
	// go on the old tree, and in the new one files move in and out of pinned folders freely.
	for _, path := range confinement.Pins {
		if err := bindOntoItself(workingFolder, path, 0); err != nil && !errors.Is(err, syscall.ENOENT) {
			return failed("pinning "+path, err)
		}
	}
	root, err := makeRoot()
	if err != nil {
		return failed("making a root", err)
	}
	for i, mount := range confinement.Mounts {
		if err := root.add(mount, sources[i]); err != nil && !errors.Is(err, syscall.ENOENT) {
			return failed("mounting "+mount.Target, err)
		}
	}
	return failed("entering the root", root.enter())
}

func detachedSource(mount Mount) (int, error) {
	switch {
	case mount.Kind == Writable:
		return cloneTree(workingFolder, mount.Source, inert)
	case mount.Kind == ReadOnly:
		return cloneTree(workingFolder, mount.Source, inert|mountReadOnly)
	case mount.Kind == Device: // read-only stops chmod, and not writing
		return cloneTree(workingFolder, mount.Source, mountNoSetuid|mountReadOnly)
	case mount.Kind != Fresh:
		return -1, nil
	case mount.Source == "proc": // root needs no capability to write to /proc/sys
		return newFileSystem("proc", inert|mountReadOnly, "", "")
	case mount.Source == "devpts":
		return newFileSystem("devpts", mountNoSetuid, "ptmxmode", "0666")
	}
	return newFileSystem(mount.Source, inert, "", "")
}

func makeRoot() (*newRoot, error) {
	fd, err := newFileSystem("tmpfs", inert, "mode", "0755")
	if err != nil {
		return nil, err
	}
	place, err := locate(workingFolder, "/proc") // exists everywhere, and is no longer needed
	if err != nil {
		return nil, err
	}
	return &newRoot{fd, []int{fd}}, attach(fd, place)
}

func (r *newRoot) add(mount Mount, source int) error {
	path := mount.Target[1:]
	switch {
	case mount.Kind == Hide:
		return r.hide(path, mount.Source)
	case mount.Kind == Protect:
		return bindOntoItself(r.fd, path, inert|mountReadOnly)
	case mount.Kind == Symlink:
		return r.create(path, func(folder int, name string) error {
			_, err := call(syscall.SYS_SYMLINKAT, uintptr(cString(mount.Source)), uintptr(folder), uintptr(cString(name)))
			return err
		})
	case source < 0:
		return nil
	}
	maker := makeFile
	if isFolder(source) {
		maker = makeFolder
	}
	place, err := r.ensure(path, maker)
	if err != nil {
		return err
	}
	return attach(source, place)
}

// hide covers a file with a device that cannot be opened, so that no program
// takes it for an empty file and commits or copies that; and a folder with an empty one.
func (r *newRoot) hide(path, folderMode string) error {
	place, err := locate(r.fd, path)
	if err != nil {
		return err
	}
	var cover int
	if isFolder(place) {
		cover, err = newFileSystem("tmpfs", inert, "mode", folderMode)
		r.toSeal = append(r.toSeal, cover)
	} else {
		cover, err = cloneTree(r.fd, "dev/null", inert|mountReadOnly)
		defer syscall.Close(cover)
	}
	if err != nil {
		return syscall.EIO // never ENOENT, which would leave the secret in view
	}
	return attach(cover, place)
}

func bindOntoItself(folder int, path string, attributes uint64) error {
	clone, err := cloneTree(folder, path, attributes)
	if err != nil {
		return err
	}
	defer syscall.Close(clone)
	place, err := locate(folder, path)
	if err != nil {
		return err
	}
	return attach(clone, place)
}

type maker func(folder int, name string) error

func makeFolder(folder int, name string) error { return syscall.Mkdirat(folder, name, 0o755) }
func makeFile(folder int, name string) error {
	return syscall.Mknodat(folder, name, syscall.S_IFREG|0o644, 0)
}

// ensure locates a path in the new root, creating it if need be.
func (r *newRoot) ensure(path string, makeLast maker) (int, error) {
	place, err := locate(r.fd, path)
	if !errors.Is(err, syscall.ENOENT) {
		return place, err
	}
	if err := r.create(path, makeLast); err != nil {
		return -1, err
	}
	return locate(r.fd, path)
}

func (r *newRoot) create(path string, makeLast maker) (err error) {
	name := len(path)
	for name > 0 && path[name-1] != '/' {
		name--
	}
	folder := r.fd
	if name > 0 {
		if folder, err = r.ensure(path[:name-1], makeFolder); err != nil {
			return err
		}
		defer syscall.Close(folder)
	}
	if err := makeLast(folder, path[name:]); !errors.Is(err, syscall.EEXIST) { // /tmp is shared with other commands
		return err
	}
	return nil
}

func (r *newRoot) enter() error {
	for _, mount := range r.toSeal {
		if err := restrictMount(mount, mountReadOnly, 0); err != nil {
			return err
		}
	}
	if err := syscall.Fchdir(r.fd); err != nil {
		return err
	}
	return syscall.Chroot(".")
}
