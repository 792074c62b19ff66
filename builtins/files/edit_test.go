package files_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

func TestEditChangesNoOtherByte(t *testing.T) {
	p := newProject(t, nil)
	for _, test := range []struct{ name, file, oldText, newText, want string }{
		{"mixed endings", "a\r\nb\nc\r\n", "a", "A", "A\r\nb\nc\r\n"},
		{"across mixed endings", "a\r\nb\nc\r\n", "a\nb\nc", "A\nB\nC", "A\r\nB\nC\r\n"},
		{"LF finds CRLF", "a\r\nb", "a\nb", "x\ny\nz", "x\r\ny\r\nz"},
		{"CRLF finds LF", "a\nb", "a\r\nb", "x\r\ny", "x\ny"},
		{"a new line takes the file's ending", "a\r\n", "a", "a\nb", "a\r\nb\r\n"},
		{"an edit of the ending itself", "a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"},
		{"a lone carriage return", "a\r\n", "a\r", "b", "b\n"},
		{"Latin-1 elsewhere", "a \xe9\n", "a", "b", "b \xe9\n"},
		{"Latin-1 in the edit", "caf\xe9 \x81\n", "café", "thé", "th\xe9 \x81\n"},
		{"a stray byte in UTF-8", "ü \xe9 ü a", "é ü a", "é ü ö", "ü \xe9 ü ö"},
		{"a byte-order mark", "\ufeffa\n", "a", "b", "\ufeffb\n"},
		{"UTF-16", utf16LE("😀a\r\nb"), "a\nb", "é\n😀", utf16LE("😀é\r\n😀")},
		{"big-endian UTF-16", utf16BE("a\n"), "a", "b", utf16BE("b\n")},
		{"broken UTF-16", utf16LE("a") + "\x00\xd8!", "a", "b", utf16LE("b") + "\x00\xd8!"},
		{"replacement patterns", "a", "a", "$$1 $& \\1", "$$1 $& \\1"},
		{"to nothing", "a", "a", "", ""},
	} {
		p.plant(tree{test.name: test.file})
		p.Text("edit_file", replacing(test.name, test.oldText, test.newText))
		p.holds(test.name, test.want)
	}
}

func TestRefusedEditChangesNothing(t *testing.T) {
	const code = "package x\n\nfunc total(items []int) int {\n\treturn sum(items)\n}\n\n// aaa\n// items\n"
	p := newProject(t, tree{"x.go": code, "legacy": "caf\xe9", "locked": "a", "many": strings.Repeat("a", 1000)})
	testkit.Must(t, os.Chmod(p.at("locked"), 0o444))
	before := p.snapshot()
	p.Fails("edit_file", replacing("x.go", "", "x"), "oldText is empty")
	p.Fails("edit_file", replacing("x.go", "items", "x"), "3 times (lines 3, 4, 8)", "replaceAll")
	p.Fails("edit_file", replacing("x.go", "aa", "x"), "2 times")
	p.Fails("edit_file", replacing("x.go", "func total(items []int) int {\n    return sum(item)", "x"), "nearest lines are:\n3:func total", "\n4:\treturn sum(items)")
	p.Fails("edit_file", replacing("x.go", "QQQQ", "x"), "nor anything like it")
	p.Fails("edit_file", replacing("x.go", "\n\n\n", "x"), "not found")
	p.Fails("edit_file", args{"path": "x.go", "edits": []args{{"oldText": "package x", "newText": "package y"}, {"oldText": "gone", "newText": ""}}}, "edit 2 of 2")
	p.Fails("edit_file", args{"path": "x.go", "edits": []args{}}, "1 to 1000")
	p.Fails("edit_file", replacing("legacy", "caf", "あ"), "not UTF-8")
	p.Fails("edit_file", replacing("new/missing", "a", "b"), "does not exist")
	p.Fails("edit_file", replacing("locked", "a", "b"), "read-only")
	p.Fails("write_file", args{"path": "locked", "content": "b"}, "read-only")
	p.Fails("edit_file", args{"path": "many", "edits": []args{{"oldText": "a", "newText": strings.Repeat("x", 70000), "replaceAll": true}}}, "64 MiB")
	dry := replacing("x.go", "package x", "package y")
	dry["dryRun"] = true
	testkit.Equal(t, p.Text("edit_file", dry), "Dry run; nothing was written.\n--- x.go\n+++ x.go\n@@ -1,4 +1,4 @@\n-package x\n+package y\n \n func total(items []int) int {\n \treturn sum(items)\n")
	testkit.Equal(t, p.snapshot(), before)
}

func TestEditsAtOnceAllLand(t *testing.T) {
	var before, after strings.Builder
	for i := range 40 {
		fmt.Fprintf(&before, "old %d.\n", i)
		fmt.Fprintf(&after, "new %d.\n", i)
	}
	p := newProject(t, tree{"f": before.String(), "alias": "-> f"})
	servers := []*project{p, p.with(sandbox.RootOptions{}, 0)}
	var editors sync.WaitGroup
	for i := range 40 {
		editors.Go(func() {
			servers[i%2].Text("edit_file", replacing([]string{"f", "alias"}[i/2%2], fmt.Sprintf("old %d.", i), fmt.Sprintf("new %d.", i)))
		})
	}
	editors.Wait()
	p.holds("f", after.String())
}

func TestEditKeepsModeAndLinks(t *testing.T) {
	p := newProject(t, tree{"run.sh": "one", "relative": "-> run.sh", "store/lib.js": "one"})
	p.plant(tree{"absolute": "-> " + p.at("run.sh")})
	testkit.Must(t, os.Chmod(p.at("run.sh"), 0o755))
	p.Text("edit_file", replacing("relative", "one", "two"))
	p.Text("write_file", args{"path": "absolute", "content": "three"})
	testkit.Contains(t, p.snapshot(), `/run.sh -rwxr-xr-x "three"`, "/relative L", "/absolute L")

	testkit.Must(t, os.Link(p.at("store/lib.js"), p.at("lib.js")))
	testkit.Contains(t, p.Text("edit_file", replacing("lib.js", "one", "two")), "hard link")
	p.holds("lib.js", "two")
	p.holds("store/lib.js", "one")
	p.plant(tree{"store/lib.js": "changed in place"})
	p.undo(0)
	p.holds("lib.js", "one")
	testkit.Lacks(t, p.Text("edit_file", replacing("lib.js", "one", "two")), "hard link")
}

func TestDiffShowsOnlyWhatChanged(t *testing.T) {
	p := newProject(t, tree{"f": strings.Repeat("keep\nkeep this\nold name\n", 500)}).with(sandbox.RootOptions{}, 1<<20)
	diff := p.Text("edit_file", args{"path": "f", "edits": []args{{"oldText": "old", "newText": "new", "replaceAll": true}}})
	testkit.Equal(t, strings.Count(diff, "\n-"), 500)
}

func TestDiffsApplyWithGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	p := newProject(t, nil)
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "b", "cd", "\n", "\n", "\r\n", "1\n2\n3\n4\n5\n"}
	for range rounds(60) {
		text := "TOP" + randomText(random, random.IntN(60), pieces...)
		p.plant(tree{"f": text})
		edits := []args{{"oldText": "TOP", "newText": randomText(random, 2, "s", "t\n")}}
		for _, old := range []string{"a", "b\n", "3\n4"} {
			if strings.Contains(text, old) && random.IntN(2) == 0 {
				edits = append(edits, args{"oldText": old, "newText": randomText(random, random.IntN(3), "x", "\n", "y\nz"), "replaceAll": true})
			}
		}
		reverse := exec.CommandContext(t.Context(), "git", "apply", "--reverse", "-p0", "--whitespace=nowarn")
		reverse.Dir, reverse.Stdin = p.root, strings.NewReader(p.Text("edit_file", args{"path": "f", "edits": edits}))
		if output, err := reverse.CombinedOutput(); err != nil {
			t.Fatalf("%q, %q: %s", text, edits, output)
		}
		p.holds("f", text)
	}
}

func TestWriteKeepsTheFilesStyle(t *testing.T) {
	p := newProject(t, tree{"crlf": "a\r\nb\r\n", "wide": utf16LE("a\r\n"), "mark": "\ufeffa", "legacy": "\xe9", "lf": "a\n", "binary": "\x00\r\n"})
	for name, want := range map[string]string{
		"crlf": "é\r\n", "wide": utf16LE("é\r\n"), "mark": "\ufeffé\n", "legacy": "\xe9\n", "lf": "é\n", "binary": "é\n", "new/deep/file": "é\n",
	} {
		p.Text("write_file", args{"path": name, "content": "é\n"})
		p.holds(name, want)
	}
	testkit.Equal(t, p.Text("write_file", args{"path": "crlf", "content": "x\n"}), "Replaced crlf (3 bytes, still CRLF).")
	p.Fails("write_file", args{"path": "new", "content": ""}, "is a folder")
	p.Fails("write_file", args{"path": "other/", "content": ""}, "names a folder")
}
