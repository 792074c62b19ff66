//go:build unix

package sandbox

import (
	"os"

	"golang.org/x/sys/unix"
)

func stampOf(path string) changeStamp {
	var status unix.Stat_t
	if unix.Lstat(path, &status) != nil {
		return changeStamp{}
	}
	return changeStamp{status.Ino, status.Ctim.Nano()}
}

// couldEnter reports whether a command could reach into a folder, if need be after a chmod.
func couldEnter(folder string) bool {
	var status unix.Stat_t
	return unix.Lstat(folder, &status) == nil && (int(status.Uid) == os.Geteuid() || unix.Access(folder, unix.X_OK) == nil)
}
