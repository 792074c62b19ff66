package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// newSQLiteUser has a database app.db in the working folder.
func newSQLiteUser(t *testing.T, sql string) *testkit.User {
	user := testkit.NewUser(t)
	testkit.WriteFile(t, filepath.Join(user.Dir, "app.db"), "")
	user.MustRun("call", "sqlite_execute", "sql="+sql, "--sqlite", "app.db", "--sqlite-write")
	return user
}

// sqliteShell runs SQLite's own shell on a database, and returns a function that gives one line of a command's output.
func sqliteShell(t *testing.T, path string) func(sql string) string {
	if _, err := exec.LookPath("sqlite3"); err != nil {
		t.Skip("sqlite3 is not installed")
	}
	shell := exec.CommandContext(t.Context(), "sqlite3", "-batch", "-bail", "-init", os.DevNull, path)
	input, err := shell.StdinPipe()
	testkit.Must(t, err)
	output, err := shell.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, shell.Start())
	t.Cleanup(func() { _ = shell.Wait() })
	lines := bufio.NewScanner(output)
	return func(sql string) string {
		_, err := fmt.Fprintln(input, sql)
		if err != nil || !lines.Scan() {
			t.Fatalf("sqlite3 failed on %s", sql)
		}
		return lines.Text()
	}
}

func TestSQLiteFlags(t *testing.T) {
	user := newSQLiteUser(t, "CREATE TABLE t (x)")
	testkit.Lacks(t, user.MustRun("tools", "--sqlite", "app.db"), "sqlite_execute")
	testkit.Lacks(t, user.MustRun("tools", "--sqlite", "app.db", "--sqlite-write", "--read-only"), "sqlite_execute")
	testkit.Contains(t, user.Run("call", "sqlite_query", "sql=DELETE FROM t", "--sqlite", "app.db").Stdout, "--sqlite-write")
	testkit.WriteFile(t, filepath.Join(user.Dir, "notes"), "These are notes, and no database at all.")
	for _, flags := range [][]string{{"--tools", "sqlite"}, {"--sqlite-write"}, {"--sqlite", "missing.db", "--sqlite-write"}, {"--sqlite", "notes"}} {
		outcome := user.Run(append([]string{"tools"}, flags...)...)
		testkit.Equal(t, outcome.Code, 2)
		testkit.Contains(t, outcome.Stderr, "--sqlite ")
	}
	entries, _ := os.ReadDir(user.Dir)
	testkit.Equal(t, len(entries), 2)
}

func TestFileToolsLeaveAServedDatabaseAlone(t *testing.T) {
	user := newSQLiteUser(t, "CREATE TABLE t (x)")
	testkit.Must(t, os.Mkdir(filepath.Join(user.Dir, "data"), 0o755))
	testkit.Must(t, os.Rename(filepath.Join(user.Dir, "app.db"), filepath.Join(user.Dir, "data", "app.db")))
	testkit.Must(t, os.Symlink("data/app.db", filepath.Join(user.Dir, "alias")))
	host := user.Serve("--fs-root", ".", "--sqlite", "alias")
	for _, path := range []string{"alias", "data/app.db", "data/app.db-wal"} {
		host.Fails("read_file", args{"path": path}, "--sqlite")
		host.Fails("write_file", args{"path": path, "content": ""}, "--sqlite")
	}
	host.Fails("delete_file", args{"path": "data", "recursive": true}, "--sqlite")
	host.Fails("move_file", args{"source": "data", "destination": "other"}, "--sqlite")
	testkit.Contains(t, host.Text("grep", args{"pattern": "CREATE"}), "No matches.", "left out")
	testkit.Equal(t, host.Text("list_directory", args{"path": "data"}), "app.db")
}

func TestSQLiteBesideAnotherWriter(t *testing.T) {
	for _, mode := range []string{"wal", "delete"} {
		user := newSQLiteUser(t, "CREATE TABLE t (x)")
		other := sqliteShell(t, filepath.Join(user.Dir, "app.db"))
		testkit.Equal(t, other("PRAGMA journal_mode = "+mode+";"), mode)
		reader, writer := user.Serve("--sqlite", "app.db"), user.Serve("--sqlite", "app.db", "--sqlite-write")
		count := args{"sql": "SELECT count(*) FROM t"}
		testkit.Contains(t, reader.Text("sqlite_query", count), "[[0]]")
		other("INSERT INTO t VALUES (1); BEGIN; INSERT INTO t VALUES (2); SELECT 1;")
		testkit.Contains(t, reader.Text("sqlite_query", count), "[[1]]")

		waiting := writer.Begin("tools/call", args{"name": "sqlite_execute", "arguments": args{"sql": "INSERT INTO t (x) VALUES (3)"}})
		writer.Text("sqlite_query", count)
		other(".timeout 60000\nALTER TABLE t ADD COLUMN y DEFAULT 'new'; COMMIT; SELECT 1;")
		testkit.Contains(t, writer.Reply(writer.Await(waiting)).Text, "Committed")
		testkit.Contains(t, reader.Text("sqlite_query", args{"sql": "SELECT * FROM t"}), `["x","y"],"rows":[[1,"new"],[2,"new"],[3,"new"]]`)
		testkit.Equal(t, other("PRAGMA journal_mode;"), mode)
	}
}
