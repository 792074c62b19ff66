package sandbox

import (
	"encoding/binary"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const folderChanges = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ATTRIB | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF

// watcher spares the stat of folders that the kernel would have reported a
// change in. It queues an event within the call that makes the change, so none is late.
// A nil watcher watches nothing.
type watcher struct {
	events, mounts int
	most           int

	mu      sync.Mutex
	folders map[int]*scannedFolder
}

func newWatcher() *watcher {
	events, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	mounts, err := unix.Open("/proc/self/mountinfo", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		_ = unix.Close(events)
		return nil
	}
	setting, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	allowed, _ := strconv.Atoi(strings.TrimSpace(string(setting)))
	// The user's editor draws on the same allowance.
	return &watcher{events: events, mounts: mounts, most: allowed / 4, folders: map[int]*scannedFolder{}}
}

// watch marks a folder quiet until its next change. Call it before looking at the folder.
func (w *watcher) watch(folder *scannedFolder) {
	if w == nil || folder.unwatchable {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	folder.unwatchable = true
	if len(w.folders) >= w.most || !onLocalDisk(folder.path) {
		return
	}
	id, err := unix.InotifyAddWatch(w.events, folder.path, folderChanges|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	if err != nil {
		return
	}
	w.disturb(id) // the same folder under another path
	w.folders[id], folder.unwatchable = folder, false
	folder.quiet.Store(true)
}

// onLocalDisk is false where another machine, or a virtual machine's host, can make changes unseen.
func onLocalDisk(path string) bool {
	var disk unix.Statfs_t
	if unix.Statfs(path, &disk) != nil {
		return false
	}
	switch uint32(disk.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return true
	}
	return false
}

func (w *watcher) disturb(id int) {
	if folder := w.folders[id]; folder != nil {
		folder.quiet.Store(false)
	}
}

// catchUp takes the mark from each folder that may have changed.
func (w *watcher) catchUp() {
	if w == nil {
		return
	}
	remounted, _ := unix.Poll([]unix.PollFd{{Fd: int32(w.mounts), Events: unix.POLLPRI}}, 0)
	missed := remounted != 0
	var buffer [16 << 10]byte
	for size := len(buffer); size > len(buffer)/2; { // a short read has emptied the queue
		size, _ = unix.Read(w.events, buffer[:])
		for event := buffer[:max(size, 0)]; len(event) > 0; event = event[unix.SizeofInotifyEvent+binary.NativeEndian.Uint32(event[12:]):] {
			id, mask := int(int32(binary.NativeEndian.Uint32(event))), binary.NativeEndian.Uint32(event[4:])
			missed = missed || mask&unix.IN_Q_OVERFLOW != 0
			if w.disturb(id); mask&unix.IN_IGNORED != 0 {
				delete(w.folders, id)
			}
		}
	}
	if missed {
		for id := range w.folders {
			w.disturb(id)
		}
	}
}

func (w *watcher) close() {
	if w != nil {
		for id := range w.folders {
			w.disturb(id)
		}
		_, _ = unix.Close(w.events), unix.Close(w.mounts)
	}
}
