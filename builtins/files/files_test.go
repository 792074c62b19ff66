package files_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/builtins/files"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/internal/undo"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

type (
	args = testkit.Args
	// tree is files by their paths; content that starts with "-> " makes a symlink.
	tree map[string]string
)

// project is a root with the file tools on it, and a home folder of its own.
type project struct {
	*testkit.Host
	t    *testing.T
	root string
}

func newProject(t *testing.T, content tree) *project {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	folder, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	p := &project{t: t, root: filepath.Join(folder, "root")}
	testkit.Must(t, os.Mkdir(p.root, 0o755))
	p.plant(content)
	return p.with(sandbox.RootOptions{}, 0)
}

// with serves the same folder under other options.
func (p *project) with(options sandbox.RootOptions, maxOutput int) *project {
	p.t.Helper()
	if options.Write == nil {
		options.Write = []string{p.root}
	}
	roots, err := sandbox.NewRoots(options)
	testkit.Must(p.t, err)
	return &project{testkit.ConnectTools(p.t, bridge.Options{MaxOutput: maxOutput}, files.Tools(roots, files.Options{})...), p.t, p.root}
}

func (p *project) withSmallPages() *project {
	return p.with(sandbox.RootOptions{}, bridge.MinMaxOutput)
}

func (p *project) at(name string) string { return filepath.Join(p.root, name) }

func (p *project) plant(content tree) {
	p.t.Helper()
	for name, text := range content {
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			testkit.Must(p.t, os.MkdirAll(filepath.Dir(p.at(name)), 0o755))
			testkit.Must(p.t, os.Symlink(target, p.at(name)))
		} else {
			testkit.WriteFile(p.t, p.at(name), text)
		}
	}
}

func (p *project) holds(name, want string) {
	p.t.Helper()
	testkit.Equal(p.t, testkit.ReadFile(p.t, p.at(name)), want)
}

// snapshot describes every file and symlink in and beside the root.
func (p *project) snapshot() string {
	p.t.Helper()
	var all strings.Builder
	testkit.Must(p.t, filepath.Walk(filepath.Dir(p.root), func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		content, err := os.Readlink(path)
		if err != nil {
			content = testkit.ReadFile(p.t, path)
		}
		fmt.Fprintf(&all, "%s %s %q\n", strings.TrimPrefix(path, p.root), info.Mode(), content)
		return nil
	}))
	return all.String()
}

// undo takes back the change that is so many from the newest.
func (p *project) undo(skip int) {
	p.t.Helper()
	store := undo.NewStore()
	changes, err := store.List(p.t.Context(), "")
	testkit.Must(p.t, err)
	testkit.Must(p.t, store.Restore(p.t.Context(), changes[skip]))
}

// rounds is fewer under -short, which the slow race detector runs.
func rounds(full int) int {
	if testing.Short() {
		return max(full/8, 1)
	}
	return full
}

func replacing(path, oldText, newText string) args {
	return args{"path": path, "edits": []args{{"oldText": oldText, "newText": newText}}}
}

func utf16LE(text string) string {
	raw := []byte("\xff\xfe")
	for _, unit := range utf16.Encode([]rune(text)) {
		raw = append(raw, byte(unit), byte(unit>>8))
	}
	return string(raw)
}

func utf16BE(text string) string {
	raw := []byte(utf16LE(text))
	for i := 0; i < len(raw); i += 2 {
		raw[i], raw[i+1] = raw[i+1], raw[i]
	}
	return string(raw)
}

func TestReadOnlyRootsListNoWritingTool(t *testing.T) {
	p := newProject(t, nil)
	testkit.Equal(t, len(p.ToolNames()), 8)
	testkit.Equal(t, strings.Join(p.with(sandbox.RootOptions{ReadOnly: true}, 0).ToolNames(), " "), "read_file list_directory find_files grep")
}
