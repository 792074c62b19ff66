package files_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/builtins/files"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

func moving(source, destination string) args {
	return args{"source": source, "destination": destination}
}

func TestMoveNeverOverwrites(t *testing.T) {
	p := newProject(t, tree{"a": "A", "b": "B", "dangling": "-> nowhere", "folder/c": "C", "link": "-> a"})
	testkit.Must(t, os.Mkdir(p.at("empty"), 0o755))
	testkit.Must(t, os.Link(p.at("a"), p.at("hard")))
	before := p.snapshot()
	for _, taken := range []string{"a", "b", "dangling", "folder", "link", "hard"} {
		p.Fails("move_file", moving("a", taken), "already exists")
	}
	p.Fails("move_file", moving("folder", "empty"), "already exists")
	p.Fails("move_file", moving("folder", "folder/in/it"), "inside it")
	p.Fails("move_file", moving("missing", "x"), "does not exist")
	testkit.Equal(t, p.snapshot(), before)

	testkit.Equal(t, p.Text("move_file", moving("folder", "new/place")), "Moved folder to new/place.")
	p.Text("move_file", moving("b", "new/"))
	p.Text("move_file", moving("link", "renamed"))
	testkit.Contains(t, p.snapshot(), "/new/place/c ", "/new/b ", "/renamed L", "/a -")
}

func TestDelete(t *testing.T) {
	p := newProject(t, tree{"folder/file": "F", "link": "-> folder", "folder/out": "-> ../../outside", "../outside/file": "O"})
	testkit.Must(t, os.Mkdir(p.at("empty"), 0o755))
	p.Fails("delete_file", args{"path": "folder"}, "not empty", "recursive")
	p.Fails("delete_file", args{"path": ".", "recursive": true}, "is a root")
	p.Fails("delete_file", args{"path": "", "recursive": true}, "is a root")
	p.Text("delete_file", args{"path": "empty"})
	p.Text("delete_file", args{"path": "link/", "recursive": true})
	p.holds("folder/file", "F")
	p.Text("delete_file", args{"path": "folder", "recursive": true})
	testkit.Equal(t, p.Text("list_directory", nil), "The folder is empty.")
	p.holds("../outside/file", "O")
}

func TestWriteMakesManyFolders(t *testing.T) {
	p := newProject(t, tree{"a/a/there": ""})
	path := strings.Repeat("a/", 400) + "file"
	p.Text("write_file", args{"path": path, "content": "deep"})
	p.holds(path, "deep")
	p.Fails("write_file", args{"path": "a/a/there/b/file", "content": ""})
}

func TestNothingChangesIfNoCopyCanBeKept(t *testing.T) {
	p := newProject(t, tree{"f": "old"})
	state := testkit.WriteFile(t, filepath.Join(t.TempDir(), "a-file"), "")
	t.Setenv("XDG_STATE_HOME", state)
	before := p.snapshot()
	testkit.Lacks(t, p.Fails("write_file", args{"path": "f", "content": "new"}, "--no-undo", "not a directory"), state)
	p.Fails("edit_file", replacing("f", "old", "new"), "--no-undo")
	p.Fails("delete_file", args{"path": "f"}, "--no-undo")
	testkit.Equal(t, p.snapshot(), before)

	roots, err := sandbox.NewRoots(sandbox.RootOptions{Write: []string{p.root}})
	testkit.Must(t, err)
	without := testkit.ConnectTools(t, bridge.Options{}, files.Tools(roots, files.Options{NoUndo: true})...)
	without.Text("write_file", args{"path": "f", "content": "new"})
	p.holds("f", "new")
	without.Text("delete_file", args{"path": "f"})
	testkit.Equal(t, p.snapshot(), "")
}

func TestUndoRestoresExactly(t *testing.T) {
	t.Run("on one disk", func(t *testing.T) { checkUndo(t, t.TempDir()) })
	t.Run("from another disk", func(t *testing.T) {
		state, err := os.MkdirTemp("/dev/shm", "mcpbridge-test-")
		if err != nil {
			t.Skip("there is no second disk")
		}
		defer os.RemoveAll(state)
		checkUndo(t, state)
	})
}

func checkUndo(t *testing.T, state string) {
	p := newProject(t, tree{"a/x": "x\xe9\r\n", "a/y": utf16LE("x"), "a/in/x": "\x00x", "b/x": "x", "b/link": "-> ../a/x", "x": "x", "a/\xff": "x"})
	t.Setenv("XDG_STATE_HOME", state)
	testkit.Must(t, os.Chmod(p.at("a/x"), 0o751))
	random := rand.New(rand.NewPCG(7, 8))
	paths := []string{"a", "a/x", "a/y", "a/in", "a/in/x", "b", "b/x", "b/link", "x", "c/new", "a/\ufffd"}
	history := []string{p.snapshot()}
	for range 60 {
		path := paths[random.IntN(len(paths))]
		var reply testkit.Reply
		switch random.IntN(5) {
		case 0:
			reply = p.Call("delete_file", args{"path": path, "recursive": true})
		case 1, 2:
			reply = p.Call("write_file", args{"path": path, "content": randomText(random, 3, "x", "é", "\n")})
		default:
			reply = p.Call("edit_file", args{"path": path, "edits": []args{{"oldText": "x", "newText": "xy", "replaceAll": true}}})
		}
		before, after := history[len(history)-1], p.snapshot()
		if reply.IsError {
			testkit.Equal(t, after, before)
			continue
		}
		history = append(history, after)
		p.undo(0)
		testkit.Equal(t, p.snapshot(), before)
		p.undo(0)
		testkit.Equal(t, p.snapshot(), after)
	}
	testkit.Equal(t, len(history) > 20, true)
	for undone := range len(history) - 1 { // each undo leaves its own change at the top
		p.undo(undone)
		testkit.Equal(t, p.snapshot(), history[len(history)-2-undone])
	}
}
