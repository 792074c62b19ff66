package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

const byteOrderMark = "\ufeff"

// BackupSuffix ends the name of a file's previous text.
const BackupSuffix = ".mcpbridge-backup"

// Edit rewrites a hand-edited file, keeping its mode, its byte-order mark and a
// private copy at backup. A missing file is empty, and is made private.
// If change fails or alters nothing, the file is not touched.
func Edit(path, backup string, change func(text []byte) ([]byte, error)) (changed bool, err error) {
	original, err := readBounded(path)
	exists := !errors.Is(err, fs.ErrNotExist)
	if err != nil && exists {
		return false, err
	}
	text, err := decodeText(original)
	if err != nil {
		return false, err
	}
	edited, err := change(text)
	if err != nil {
		return false, fmt.Errorf("%s: %w; the file was left alone", path, err)
	}
	if bytes.Equal(edited, text) {
		return false, nil
	}
	if bytes.HasPrefix(original, []byte(byteOrderMark)) {
		edited = append([]byte(byteOrderMark), edited...)
	}
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
		if err := Write(backup, original, 0o600); err != nil {
			return false, err
		}
	}
	// The file's own program takes no lock of ours.
	if now, _ := readBounded(path); !bytes.Equal(now, original) {
		return false, fmt.Errorf("%s was changed by another program meanwhile; try again", path)
	}
	return true, Write(path, edited, mode)
}

// LineEnding returns the line ending that text uses.
func LineEnding(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}
