package sqlite_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/builtins/sqlite"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

type args = testkit.Args

const shop = `CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, born DATETIME);
CREATE TABLE orders (id INTEGER PRIMARY KEY, user INTEGER REFERENCES users(id) ON DELETE CASCADE, note TEXT);
INSERT INTO users VALUES (1, 'Ann', '2001-02-03 04:05:06'), (2, '123', NULL);
INSERT INTO orders VALUES (1, 1, 'first');`

// database is the tools on one or more files.
type database struct {
	*testkit.Host
	t    *testing.T
	path string
}

func serve(t *testing.T, write bool, paths ...string) *database {
	t.Helper()
	databases, err := sqlite.Open(paths, sqlite.Options{Write: write})
	testkit.Must(t, err)
	t.Cleanup(databases.Close)
	return &database{testkit.ConnectTools(t, bridge.Options{}, databases.Tools()...), t, paths[0]}
}

// create makes a database, in a folder of its own, and serves it for writing.
func create(t *testing.T, name, sql string) *database {
	t.Helper()
	db := serve(t, true, testkit.WriteFile(t, filepath.Join(t.TempDir(), name), ""))
	db.Text("sqlite_execute", args{"sql": sql})
	return db
}

// rows returns just the rows of a query's JSON.
func (db *database) rows(sql string, params ...any) string {
	db.t.Helper()
	_, rest, _ := strings.Cut(db.Text("sqlite_query", args{"sql": sql, "params": params}), `"rows":[`)
	rows, _, _ := strings.Cut(rest, `],"rowCount"`)
	return rows
}

func TestOpenRefusesWhatIsNoDatabase(t *testing.T) {
	folder := t.TempDir()
	text := testkit.WriteFile(t, filepath.Join(folder, "notes.txt"), strings.Repeat("some notes\n", 100))
	for path, why := range map[string]string{filepath.Join(folder, "missing.db"): "no such file", text: "not a database", folder: "not a regular file"} {
		if _, err := sqlite.Open([]string{path}, sqlite.Options{Write: true}); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%s: %v", path, err)
		}
	}
	entries, _ := os.ReadDir(folder)
	testkit.Equal(t, len(entries), 1)
}

func TestSeveralDatabases(t *testing.T) {
	first, second := create(t, "a b?c#d%20.db", shop), create(t, "app.db", "CREATE TABLE two (x)")
	db := serve(t, true, first.path, second.path, create(t, "app.sqlite", "CREATE TABLE three (x)").path, second.path)
	testkit.Equal(t, db.rows("SELECT count(*) FROM users"), "[2]")
	for name, table := range map[string]string{"app": "two", "app.db": "two", second.path: "two", "app-2": "three"} {
		db.Text("sqlite_query", args{"sql": "SELECT * FROM " + table, "database": name})
	}
	db.Fails("sqlite_query", args{"sql": "SELECT 1", "database": "other"}, "choose from a b?c#d%20, app, app-2")
	db.Fails("sqlite_execute", args{"sql": "DROP TABLE orders"}, "say which database")
	testkit.Contains(t, db.Text("sqlite_schema", nil), "-- database app\ntwo(x)\n-- database app-2\nthree(x)")
	testkit.Equal(t, db.Text("sqlite_schema", args{"table": "TWO"}), "-- database app\nCREATE TABLE two (x);")
}

func TestAReplacedFileIsReadAnew(t *testing.T) {
	db := serve(t, false, create(t, "a.db", shop).path)
	testkit.Equal(t, db.rows("SELECT count(*) FROM users"), "[2]")
	testkit.Must(t, os.Rename(create(t, "b.db", shop+"DELETE FROM users").path, db.path))
	testkit.Equal(t, db.rows("SELECT count(*) FROM users"), "[0]")
}
