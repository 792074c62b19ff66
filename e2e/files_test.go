package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestFileFlags(t *testing.T) {
	user := testkit.NewUser(t)
	testkit.WriteFile(t, filepath.Join(user.Home, "my, files", "a"), "A")
	testkit.Equal(t, user.MustRun("call", "read_file", "path=a", "--fs-root", "~/my, files"), "A\n")
	for _, flags := range [][]string{{"--read-root", "."}, {"--fs-root", ".", "--read-only"}} {
		listed := user.MustRun(append([]string{"tools"}, flags...)...)
		testkit.Contains(t, listed, "grep")
		testkit.Lacks(t, listed, "write_file", "edit_file", "move_file", "delete_file")
	}
	for flag, flags := range map[string][]string{
		"--fs-root DIR": {"--tools", "filesystem"}, "--fs-root \"missing\"": {"--fs-root", "missing"}, "--deny-path": {"--fs-root", ".", "--deny-path", "["},
	} {
		outcome := user.Run(append([]string{"tools"}, flags...)...)
		testkit.Equal(t, outcome.Code, 2)
		testkit.Contains(t, outcome.Stderr, flag)
	}
}

func TestFileToolsCannotTouchTheAuditLog(t *testing.T) {
	user := testkit.NewUser(t)
	testkit.Must(t, os.Mkdir(filepath.Join(user.Dir, "logs"), 0o755))
	host := user.Serve("--fs-root", ".", "--audit-log", "logs/audit", "--allow-path", "**")
	host.Fails("write_file", args{"path": "logs/audit", "content": "PRIVATE"}, "protected")
	host.Fails("move_file", args{"source": "logs", "destination": "old"}, "protected")
	logged := host.Text("read_file", args{"path": "logs/audit"})
	testkit.Contains(t, logged, "write_file")
	testkit.Lacks(t, logged, "PRIVATE")
}

func TestUndoCommand(t *testing.T) {
	user := testkit.NewUser(t)
	a, b := testkit.WriteFile(t, filepath.Join(user.Dir, "a"), "one"), testkit.WriteFile(t, filepath.Join(user.Dir, "folder", "b"), "B")
	testkit.Equal(t, user.Run("undo").Code, 1)
	testkit.Contains(t, user.MustRun("undo", "--list"), "nothing to undo")

	host := user.Serve("--fs-root", ".")
	host.Text("write_file", args{"path": "a", "content": "two"})
	host.Text("edit_file", args{"path": "a", "edits": []args{{"oldText": "two", "newText": "three"}}})
	host.Text("delete_file", args{"path": "folder", "recursive": true})
	testkit.Contains(t, user.MustRun("undo", "--list"), "delete  folder of 1 bytes", "edit", "write")

	for _, step := range []struct{ command, want string }{{"undo a", "two"}, {"undo", "three"}, {"undo a --number 2", "one"}} {
		testkit.Contains(t, user.MustRun(strings.Fields(step.command)...), "Restored")
		testkit.Equal(t, testkit.ReadFile(t, a), step.want)
	}
	user.MustRun("undo", "folder/b")
	testkit.Equal(t, testkit.ReadFile(t, b), "B")
	testkit.Contains(t, user.Run("undo", "other").Stderr, "no change to other")
	testkit.Equal(t, user.Run("undo", "--number", "99").Code, 2)

	host.Text("write_file", args{"path": "new", "content": ""})
	testkit.Contains(t, user.MustRun("undo"), "Removed")
	host.Fails("read_file", args{"path": "new"}, "does not exist")

	user.MustRun("call", "write_file", "path=unkept", "content=x", "--fs-root", ".", "--no-undo")
	testkit.Lacks(t, user.MustRun("undo", "--list"), "unkept")
}

func TestReadFileGivesAPDFsText(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles the PDF engine")
	}
	const text = "BT /F 12 Tf 20 50 Td (Quarterly report) Tj ET"
	user := testkit.NewUser(t)
	testkit.WriteFile(t, filepath.Join(user.Dir, "report.pdf"), fmt.Sprintf(`%%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 200 100] /Contents 4 0 R /Resources <</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>>> endobj
4 0 obj <</Length %d>> stream
%s
endstream endobj
trailer <</Root 1 0 R>>
`, len(text), text))
	testkit.Contains(t, user.MustRun("call", "read_file", "path=report.pdf", "--read-root", "."), "[page 1]\nQuarterly report")
}
