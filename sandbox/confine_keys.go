package sandbox

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const (
	// maxKeyCandidates keeps a folder of data files from being read whole each time that it changes.
	maxKeyCandidates = 1000
	largestKeyFile   = 32 << 10
)

// keySearch looks in one folder for private keys whose names do not give them away.
type keySearch struct {
	roots *Roots
	skip  bool
	tried int
}

func (k *keySearch) finds(path string, entry fs.DirEntry) bool {
	if k.skip || !entry.Type().IsRegular() {
		return false
	}
	switch filepath.Ext(path) {
	case ".pem":
	case "", ".asc", ".json", ".priv", ".txt":
		if k.tried++; k.tried > maxKeyCandidates {
			return false
		}
	default:
		return false
	}
	return k.roots.HoldsKey(path, headOf(path, largestKeyFile))
}

// headOf returns the start of a regular file, and does not hang if a command has put a FIFO in its place.
func headOf(path string, size int64) []byte {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	head := make([]byte, min(size, info.Size()))
	n, _ := io.ReadFull(file, head)
	return head[:n]
}
