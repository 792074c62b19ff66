package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"
)

const lockWait = 45 * time.Second // longer than a token refresh, the slowest holder

// Write replaces a file atomically and durably, making private folders as
// needed. A symlink is followed, since dotfile managers rely on theirs.
func Write(path string, data []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(folder, "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	_, err = temporary.Write(data)
	if err = errors.Join(err, temporary.Chmod(mode), temporary.Sync(), temporary.Close()); err == nil {
		err = os.Rename(temporary.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temporary.Name()))
	}
	if parent, err := os.Open(folder); err == nil {
		_ = parent.Sync() // not every system can sync a folder
		return parent.Close()
	}
	return nil
}

// WriteJSON writes v, indented, to a private file.
func WriteJSON(path string, v any) error {
	data, err := json.Marshal(v, jsontext.WithIndent("  "), json.Deterministic(true))
	if err != nil {
		return err
	}
	return Write(path, append(data, '\n'), 0o600)
}

// Locked runs change while no other process holds path's lock.
func Locked(ctx context.Context, path string, change func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another mcpbridge process is still changing %s; try again once it has ended", path)
	} else if err != nil {
		return fmt.Errorf("cannot lock %s: %w", path, err)
	}
	return errors.Join(change(), lock.Unlock())
}
