package undo

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

// newFile makes a file, and a state folder for its copies.
func newFile(t *testing.T, content string) string {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	return sandbox.Locate(testkit.WriteFile(t, filepath.Join(t.TempDir(), "folder", "file"), content))
}

func targetAt(t *testing.T, path string) Target {
	place, err := sandbox.Unjudged(path)
	testkit.Must(t, err)
	slot, err := place.Enter()
	testkit.Must(t, err)
	t.Cleanup(slot.Close)
	info, _ := slot.Stat()
	return Target{slot, path, info}
}

func replace(t *testing.T, s *Store, path, content string) error {
	return s.Replace(t.Context(), "write", targetAt(t, path), strings.NewReader(content), nil, nil)
}

func listed(t *testing.T) []Change {
	changes, err := NewStore().List(t.Context(), "")
	testkit.Must(t, err)
	return changes
}

// meddler is content that has another program act while it is being written.
type meddler func()

func (m meddler) Read([]byte) (int, error) {
	m()
	return 0, io.EOF
}

func TestAFileChangedMeanwhileIsNotOverwritten(t *testing.T) {
	for name, prepare := range map[string]func(path string){"changed": func(string) {}, "created": func(path string) { testkit.Must(t, os.Remove(path)) }} {
		path := newFile(t, "old")
		prepare(path)
		err := NewStore().Replace(t.Context(), "edit", targetAt(t, path), meddler(func() { testkit.WriteFile(t, path, "theirs") }), nil, nil)
		entries, _ := os.ReadDir(filepath.Dir(path))
		if !errors.Is(err, ErrChanged) || testkit.ReadFile(t, path) != "theirs" || len(listed(t)) != 0 || len(entries) != 1 {
			t.Errorf("%s: %v, with %v left", name, err, entries)
		}
	}
	path := newFile(t, "old")
	testkit.Equal(t, NewStore().Replace(t.Context(), "edit", targetAt(t, path), strings.NewReader("new"), nil, func() bool { return false }), ErrChanged)
	testkit.Equal(t, testkit.ReadFile(t, path), "old")
}

func TestTheStoreIsBoundedAndPrivate(t *testing.T) {
	for want, limits := range map[int]limits{3: {time.Hour, 35, 100}, 4: {time.Hour, 1000, 4}, 0: {time.Nanosecond, 1000, 10}} {
		path := newFile(t, "0123456789")
		s := &Store{limits: limits}
		for range 8 {
			testkit.Must(t, replace(t, s, path, "0123456789"))
		}
		stored, _ := folder()
		entries, _ := os.ReadDir(stored)
		info, _ := os.Stat(stored)
		testkit.Equal(t, len(listed(t)), want)
		testkit.Equal(t, len(entries), 2*want)
		testkit.Equal(t, info.Mode().Perm(), 0o700)
	}
	path := newFile(t, "0123456789")
	testkit.Contains(t, replace(t, &Store{limits: limits{time.Hour, 9, 10}}, path, "").Error(), "over the limit", "--no-undo")
	testkit.Equal(t, testkit.ReadFile(t, path), "0123456789")
}

func TestADeletedTreeIsKeptByRename(t *testing.T) {
	path := newFile(t, "old")
	before, _ := os.Stat(path)
	testkit.Must(t, NewStore().Remove(t.Context(), "delete", targetAt(t, filepath.Dir(path)), 3))
	changes, err := NewStore().List(t.Context(), path)
	testkit.Must(t, err)
	testkit.Must(t, NewStore().Restore(t.Context(), changes[0]))
	after, _ := os.Stat(path)
	testkit.Equal(t, os.SameFile(before, after), true)
}

func TestRestoreFollowsNoLinkMadeSince(t *testing.T) {
	path, elsewhere := newFile(t, "planted"), t.TempDir()
	testkit.Must(t, NewStore().Remove(t.Context(), "delete", targetAt(t, path), 7))
	testkit.Must(t, os.Remove(filepath.Dir(path)))
	testkit.Must(t, os.Symlink(elsewhere, filepath.Dir(path)))
	testkit.Contains(t, NewStore().Restore(t.Context(), listed(t)[0]).Error(), "symlink")
	entries, _ := os.ReadDir(elsewhere)
	testkit.Equal(t, len(entries), 0)
	testkit.Equal(t, len(listed(t)), 1)
}

// The files are spelled out, because every later release has to read them.
func TestFormatOneIsRead(t *testing.T) {
	path := newFile(t, "new")
	stored, _ := folder()
	base := filepath.Join(stored, "20270102T030405.000000006Z_3")
	record := `{"version": 1, "time": "2027-01-02T03:04:05.000000006Z", "action": "edit", "path": "` + filepath.ToSlash(path) + `", "was": "file", "bytes": 3}`
	testkit.WriteFile(t, base+".json", record)
	testkit.Equal(t, len(listed(t)), 0) // as after a kill, before the copy was made
	testkit.WriteFile(t, base+".kept", "old")
	testkit.Must(t, NewStore().Restore(t.Context(), listed(t)[0]))
	testkit.Equal(t, testkit.ReadFile(t, path), "old")

	testkit.WriteFile(t, base+".json", strings.Replace(record, ": 1,", ": 2,", 1))
	_, err := NewStore().List(t.Context(), "")
	testkit.Contains(t, err.Error(), "newer mcpbridge")
}
