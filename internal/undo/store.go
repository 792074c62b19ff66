// Package undo keeps what the file tools replace, and puts it back.
//
// The store is one private folder. A change is TIME_BYTES.json, which says what
// happened to which path, and TIME_BYTES.kept, the file or folder as it was.
// The names alone are enough to keep the store within its limits.
package undo

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/userdir"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

const (
	formatVersion = 1
	timeLayout    = "20060102T150405.000000000Z"
	recordSuffix  = ".json"
	keptSuffix    = ".kept"
)

// limits bound the store. The oldest changes go first.
type limits struct {
	age     time.Duration
	bytes   int64
	changes int
}

// Store is the user's undo copies. A nil Store keeps nothing.
type Store struct {
	limits limits

	mu       sync.Mutex
	last     time.Time // of the newest change, so that a coarse clock repeats no name
	unpruned int64     // what may be added before the limits are checked again
}

// NewStore returns the store in the user's state folder, which is made on first use.
func NewStore() *Store {
	return &Store{limits: limits{age: 30 * 24 * time.Hour, bytes: 4 << 30, changes: 2000}}
}

// Change is one write, edit, delete or undo.
type Change struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	Action  string    `json:"action"`
	Path    string    `json:"path"`
	// Was is "file", "folder" or "nothing".
	Was   string `json:"was"`
	Bytes int64  `json:"bytes"`
	// RawPath is Path where that is not UTF-8, which JSON cannot hold.
	RawPath []byte `json:"rawPath,omitempty"`

	base string // the path of its files, without a suffix
}

const wasNothing = "nothing"

// Existed reports whether the change replaced something.
func (c Change) Existed() bool { return c.Was != wasNothing }

func folder() (string, error) {
	state, err := userdir.State()
	return filepath.Join(state, "undo"), err
}

// record writes down a change that is about to be made to what info describes, which may be nil.
func (s *Store) record(action, path string, info fs.FileInfo, size int64) (Change, error) {
	if size > s.limits.bytes {
		return Change{}, fmt.Errorf("it is over the limit of %d MiB", s.limits.bytes>>20)
	}
	folder, err := folder()
	if err != nil {
		return Change{}, err
	}
	change := Change{Version: formatVersion, Time: s.now(), Action: action, Path: strings.ToValidUTF8(path, "\ufffd"), Was: "file", Bytes: size}
	if change.Path != path {
		change.RawPath = []byte(path)
	}
	if info == nil {
		change.Was = wasNothing
	} else if info.IsDir() {
		change.Was = "folder"
	}
	change.base = filepath.Join(folder, fmt.Sprintf("%s_%d", change.Time.Format(timeLayout), size))
	return change, store.WriteJSON(change.base+recordSuffix, change)
}

func (s *Store) now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now().UTC(); now.After(s.last) {
		s.last = now
	} else {
		s.last = s.last.Add(time.Nanosecond)
	}
	return s.last
}

func (c Change) forget() {
	sandbox.RemoveTree(c.base + recordSuffix)
	sandbox.RemoveTree(c.base + keptSuffix)
}

// added counts a change, and prunes on the first one and after every hundredth of a limit.
func (s *Store) added(change Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unpruned -= max(change.Bytes, s.limits.bytes/int64(s.limits.changes)); s.unpruned <= 0 {
		s.unpruned = s.limits.bytes / 100
		s.prune(filepath.Dir(change.base))
	}
}

func (s *Store) prune(folder string) {
	entries, _ := os.ReadDir(folder) // nothing to prune
	var bytes int64
	changes, previous := 0, ""
	for _, entry := range slices.Backward(entries) {
		path := filepath.Join(folder, entry.Name())
		stem := strings.TrimSuffix(strings.TrimSuffix(entry.Name(), recordSuffix), keptSuffix)
		when, sizeText, _ := strings.Cut(stem, "_")
		made, timeErr := time.Parse(timeLayout, when)
		size, sizeErr := strconv.ParseInt(sizeText, 10, 64)
		if timeErr != nil || sizeErr != nil {
			// What starts with a dot is the draft of a process that is still at work, or was killed.
			if info, err := entry.Info(); err == nil && stem != "" && stem[0] == '.' && time.Since(info.ModTime()) > s.limits.age {
				sandbox.RemoveTree(path)
			}
			continue
		}
		if stem != previous {
			bytes, changes, previous = bytes+size, changes+1, stem
		}
		if bytes > s.limits.bytes || changes > s.limits.changes || time.Since(made) > s.limits.age {
			sandbox.RemoveTree(path)
		}
	}
}

// List returns the changes that can be undone, newest first. With a path, they
// are those to it, beneath it, or to a deleted folder that held it.
func (*Store) List(ctx context.Context, path string) ([]Change, error) {
	folder, err := folder()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	names := []string{sandbox.Locate(path)}
	if target, err := filepath.EvalSymlinks(names[0]); err == nil {
		names = append(names, target)
	}
	var changes []Change
	for _, entry := range slices.Backward(entries) {
		stem, isRecord := strings.CutSuffix(entry.Name(), recordSuffix)
		if !isRecord || ctx.Err() != nil {
			continue
		}
		change := Change{base: filepath.Join(folder, stem)}
		if err := store.ReadJSON(change.base+recordSuffix, &change); os.IsNotExist(err) {
			continue // just pruned
		} else if err != nil {
			return nil, fmt.Errorf("%w; mend or remove that file", err)
		}
		if change.Version != formatVersion {
			return nil, fmt.Errorf("%s%s has version %d, which needs a newer mcpbridge", change.base, recordSuffix, change.Version)
		}
		if change.RawPath != nil {
			change.Path = string(change.RawPath)
		}
		if _, err := os.Lstat(change.base + keptSuffix); err != nil && change.Existed() {
			continue // the process ended before it changed anything
		}
		if path == "" || slices.ContainsFunc(names, change.concerns) {
			changes = append(changes, change)
		}
	}
	return changes, ctx.Err()
}

func (c Change) concerns(path string) bool {
	return within(c.Path, path) || c.Was == "folder" && within(path, c.Path)
}

func within(path, folder string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rest)
}
