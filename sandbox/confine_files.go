package sandbox

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// largestReviewed is the most that is read of a file to judge it.
const largestReviewed = 1 << 20

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func absoluteFrom(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// resolveFrom resolves a path as the kernel would, with .. after symlinks. It returns "" for one that is missing.
func resolveFrom(folder, path string) string {
	if path != "" && !filepath.IsAbs(path) {
		path = folder + "/" + path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return resolved
	}
	return ""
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

// contentOf returns all of a regular file, or nil if that cannot be read or is too long to judge.
func contentOf(path string) []byte {
	if content := headOf(path, largestReviewed+1); len(content) <= largestReviewed {
		return content
	}
	return nil
}
