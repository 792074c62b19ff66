package sqlite_test

import (
	"path/filepath"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestExecuteReportsWhatChanged(t *testing.T) {
	db := create(t, "a.db", shop)
	testkit.Equal(t, db.Text("sqlite_execute", args{
		"sql":    "BEGIN; INSERT INTO users (name) VALUES (?), (?); CREATE INDEX births ON users (born); UPDATE users SET born = ? WHERE id = 4 RETURNING name; COMMIT;",
		"params": []any{"Cy", "Di", "today"},
	}), "Committed. Rows changed: 3. Last inserted rowid: 4.\n"+`{"columns":["name"],"rows":[["Di"]],"rowCount":1,"truncated":false}`)
	testkit.Contains(t, db.Text("sqlite_execute", args{"sql": "DELETE FROM users WHERE id = 1"}), "Rows changed: 1.", "1 more")
	testkit.Equal(t, db.rows("SELECT count(*) FROM orders"), "[0]")
}

func TestAFailedWriteAppliesNothing(t *testing.T) {
	db := create(t, "a.db", shop)
	before := testkit.ReadFile(t, db.path)
	for third, why := range map[string]string{
		"INSERT INTO users (name) VALUES ('Ann')":                                         "statement 3 failed: UNIQUE constraint failed: users.name",
		"INSERT OR FAIL INTO users (name) VALUES ('new'), ('Ann')":                        "UNIQUE",
		"INSERT OR ROLLBACK INTO users (name) VALUES ('Ann'); DROP TABLE orders":          "UNIQUE",
		"COMMIT; DROP TABLE missing":                                                      "no such table",
		"SAVEPOINT s; RELEASE s; oops":                                                    "syntax error",
		"ROLLBACK; DROP TABLE orders":                                                     "transaction",
		"PRAGMA defer_foreign_keys = 1; INSERT INTO orders (user) VALUES (9)":             "FOREIGN KEY",
		"PRAGMA foreign_keys = OFF; DROP TABLE users":                                     "first statement",
		"PRAGMA writable_schema = 1":                                                      "not allowed",
		"UPDATE users SET born = ?":                                                       "params",
		"ATTACH '" + filepath.Join(filepath.Dir(db.path), "other.db") + "' AS other":      "ATTACH",
		"VACUUM INTO '" + filepath.Join(filepath.Dir(db.path), "other.db") + "'":          "VACUUM",
		"UPDATE sqlite_dbpage SET data = zeroblob(4096) WHERE pgno = 2; SELECT raise(no)": "statement 3",
	} {
		db.Fails("sqlite_execute", args{"sql": "DELETE FROM orders; CREATE TABLE extra (x); " + third}, "nothing was applied", why)
	}
	db.Fails("sqlite_execute", args{"sql": "DELETE FROM orders", "params": []int{1}}, "nothing was applied", "1 more than")
	testkit.Equal(t, testkit.ReadFile(t, db.path) == before, true)
}

func TestATableCanBeRebuiltWithoutCascading(t *testing.T) {
	db := create(t, "a.db", shop)
	db.Text("sqlite_execute", args{"sql": `PRAGMA foreign_keys = OFF; BEGIN;
		CREATE TABLE fresh (id INTEGER PRIMARY KEY, name); INSERT INTO fresh SELECT id, name FROM users;
		DROP TABLE users; ALTER TABLE fresh RENAME TO users; PRAGMA user_version = 2; COMMIT; PRAGMA foreign_keys = ON`})
	testkit.Equal(t, db.rows("SELECT name, note FROM users JOIN orders ON user = users.id"), `["Ann","first"]`)
	testkit.Equal(t, db.rows("PRAGMA user_version"), "[2]")
	db.Fails("sqlite_execute", args{"sql": "INSERT INTO orders (user) VALUES (9)"}, "FOREIGN KEY")
}
