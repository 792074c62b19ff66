package sqlite_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/builtins/sqlite"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const counting = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "

func TestValuesAreAsStored(t *testing.T) {
	db := create(t, "a.db", shop)
	for sql, want := range map[string]string{
		"SELECT 9007199254740993, -9223372036854775808": "[9007199254740993,-9223372036854775808]",
		"SELECT born, name FROM users":                  `["2001-02-03 04:05:06","Ann"],[null,"123"]`,
		"SELECT x'00ff', x'', ''":                       `[{"blob":"00ff","bytes":2},{"blob":"","bytes":0},""]`,
		"SELECT 1e999, -1e999":                          `[{"real":"Infinity"},{"real":"-Infinity"}]`,
		"SELECT 2.0, 0.1 + 0.2, 1e300":                  "[2.0,0.30000000000000004,1e+300]",
		"SELECT 'a' || char(0) || 'é'":                  `["a\u0000é"]`,
		"SELECT CAST(x'e9' AS TEXT)":                    `[{"textHex":"e9","bytes":1}]`,
	} {
		testkit.Equal(t, db.rows(sql), want)
	}
	testkit.Equal(t, db.Text("sqlite_query", args{"sql": "SELECT users.id, orders.id FROM users, orders WHERE name = '123'"}),
		`{"columns":["id","id"],"rows":[[2,1]],"rowCount":1,"truncated":false}`)
	testkit.Equal(t, db.Text("sqlite_query", args{"sql": "SELECT id FROM users WHERE 0"}), `{"columns":["id"],"rows":[],"rowCount":0,"truncated":false}`)
}

func TestParamsStayValues(t *testing.T) {
	db := create(t, "a.db", shop)
	testkit.Equal(t, db.rows("SELECT ?, ?, ?, ?, ?, ?, ?, :named, :named", json.Number("9007199254740993"), 1.5, "'; --\x00x", "", nil, true, args{"blob": "00ff"}, "5"),
		`[9007199254740993,1.5,"'; --\u0000x","",null,1,{"blob":"00ff","bytes":2},"5","5"]`)
	for why, params := range map[string][]any{
		"takes 1 from params": nil, "1 more than": {1, 2}, "64 bits": {json.Number("9223372036854775808")}, "JSON goes in a string": {[]int{1}},
		"was cut": {args{"blob": "00", "bytes": 9, "cut": true}},
	} {
		db.Fails("sqlite_query", args{"sql": "SELECT ?", "params": params}, why)
	}
}

func TestEveryKindOfReadRuns(t *testing.T) {
	db := serve(t, false, create(t, "a.db", shop+`CREATE VIRTUAL TABLE docs USING fts5(body); INSERT INTO docs VALUES ('green tea');
		CREATE VIRTUAL TABLE boxes USING rtree(id, low, high); INSERT INTO boxes VALUES (7, 1, 2)`).path)
	for sql, want := range map[string]string{
		"WITH u AS (SELECT name FROM users) SELECT * FROM u":        "Ann",
		"-- DELETE\n/* ; */ SELECT replace('drop', 'd', '') ; -- x": "rop",
		"; SELECT 'a;b';;":                                "a;b",
		"PRAGMA table_info(users)":                        "born",
		"SELECT name FROM pragma_table_info('users')":     "born",
		"PRAGMA journal_mode":                             "delete",
		"PRAGMA integrity_check":                          "ok",
		"EXPLAIN QUERY PLAN SELECT * FROM users":          "SCAN",
		"EXPLAIN DELETE FROM users":                       "Halt",
		"SELECT body FROM docs WHERE docs MATCH 'tea'":    "green",
		"SELECT id FROM boxes WHERE low < 5":              "7",
		`SELECT value FROM json_each('["x"]')`:            "x",
		"SELECT date('2001-02-03', 'localtime') NOT NULL": "1",
	} {
		testkit.Contains(t, db.rows(sql), want)
	}
	db.Fails("sqlite_query", args{"sql": "SELECT nickname FROM users"}, "no such column: nickname", "sqlite_schema")
	db.Fails("sqlite_query", args{"sql": `SELECT "nickname" FROM users`}, "no such column")
	db.Fails("sqlite_query", args{"sql": "SELEC 1"}, `near "SELEC": syntax error`)
	db.Fails("sqlite_query", args{"sql": " -- nothing"}, "no statement")
}

func TestAQueryChangesNothing(t *testing.T) {
	writable := create(t, "a.db", shop)
	before, folder := testkit.ReadFile(t, writable.path), filepath.Dir(writable.path)
	for _, db := range []*database{writable, serve(t, false, writable.path)} {
		for sql, why := range map[string]string{
			"WITH u AS (SELECT 1) DELETE FROM users":            "read-only",
			"UPDATE users SET born = 1 RETURNING id":            "read-only",
			"CREATE TEMP TABLE t (x)":                           "read-only",
			"ANALYZE":                                           "read-only",
			"VACUUM":                                            "read-only",
			"VACUUM INTO '" + folder + "/copy.db'":              "read-only",
			"ATTACH '" + folder + "/other.db' AS other":         "ATTACH",
			"PRAGMA user_version = 5":                           "not allowed",
			"PRAGMA journal_mode = wal":                         "not allowed",
			"PRAGMA query_only = 0":                             "not allowed",
			"PRAGMA hard_heap_limit = 1":                        "not allowed",
			"SELECT * FROM pragma_database_list":                "not allowed",
			"BEGIN":                                             "transaction",
			"SELECT 1; DELETE FROM users":                       "more than one statement",
			"SELECT 1; PRAGMA query_only = 0":                   "more than one statement",
			"SELECT 1 \x00; DELETE FROM users":                  "NUL",
			"SELECT load_extension('" + folder + "/extension')": "not authorized",
		} {
			testkit.Lacks(t, db.Fails("sqlite_query", args{"sql": sql}, why), folder)
		}
		testkit.Equal(t, db.rows("PRAGMA query_only"), "[1]")
	}
	entries, _ := os.ReadDir(folder)
	testkit.Equal(t, len(entries), 1)
	testkit.Equal(t, testkit.ReadFile(t, writable.path) == before, true)
}

type page struct {
	Rows      [][]json.RawMessage
	RowCount  int
	Truncated bool
}

func parsePage(t *testing.T, text string) (p page) {
	t.Helper()
	testkit.Must(t, json.Unmarshal([]byte(text), &p))
	testkit.Equal(t, p.RowCount, len(p.Rows))
	testkit.Equal(t, len(text) <= bridge.DefaultMaxOutput, true)
	return p
}

func TestPagesOfRowsJoinToTheWhole(t *testing.T) {
	db := create(t, "a.db", "CREATE TABLE t AS "+counting+"SELECT i FROM n LIMIT 101")
	testkit.Equal(t, len(db.Pages("sqlite_query", args{"sql": "SELECT * FROM t LIMIT 100"})), 1)
	for _, call := range []args{
		{"sql": "SELECT * FROM t"},
		{"sql": "SELECT * FROM t", "max_rows": 7},
		{"sql": "SELECT i, printf('%.*c', i * 7919 % 9000, 'é') FROM t", "max_rows": 1000},
	} {
		pages, next := db.Pages("sqlite_query", call), 1
		for i, text := range pages {
			p := parsePage(t, text)
			testkit.Equal(t, p.Truncated, i < len(pages)-1)
			testkit.Lacks(t, text, `"cut"`)
			for _, row := range p.Rows {
				testkit.Equal(t, string(row[0]), fmt.Sprint(next))
				next++
			}
		}
		testkit.Equal(t, next, 102)
	}
	_, cursor := testkit.SplitPage(db.Text("sqlite_query", args{"sql": "SELECT * FROM t"}))
	db.Text("sqlite_execute", args{"sql": "DELETE FROM t WHERE i = 5; INSERT INTO t VALUES (102)"})
	db.Fails("sqlite_query", args{"sql": "SELECT * FROM t", "cursor": cursor}, "has changed")
	testkit.Contains(t, db.Text("sqlite_query", args{"sql": counting + "SELECT i FROM n"}), `"rowCount":100,"truncated":true`)
}

func TestLargeValuesAreCutWithTheirLength(t *testing.T) {
	db := create(t, "a.db", shop)
	text := db.Text("sqlite_query", args{"sql": "SELECT 'short', printf('%.*c', 25000000, 'é'), zeroblob(50000000)"})
	parsePage(t, text)
	testkit.Contains(t, text, `["short",{"text":"éé`, `é","bytes":50000000,"cut":true},{"blob":"0000`, `00","bytes":50000000,"cut":true}]`)
	wide := db.Text("sqlite_query", args{"sql": "SELECT " + strings.Repeat("hex(zeroblob(500)) AS c, ", 1500) + "1"})
	testkit.Equal(t, json.Valid([]byte(wide)), true)
}

func TestMemoryIsLimited(t *testing.T) {
	if testing.Short() {
		t.Skip("fills half a gigabyte")
	}
	db := create(t, "a.db", shop)
	db.Fails("sqlite_query", args{"sql": "SELECT zeroblob(300000000)"}, "256 MiB")
	db.Fails("sqlite_query", args{"sql": "SELECT " + strings.Repeat("zeroblob(100000000 + id) || '', ", 8) + "1 FROM users"}, "512 MiB")
	testkit.Equal(t, db.rows("SELECT count(*) FROM users"), "[2]")
}

func TestEndlessStatementsStop(t *testing.T) {
	databases, err := sqlite.Open([]string{create(t, "a.db", shop).path}, sqlite.Options{Write: true})
	testkit.Must(t, err)
	defer databases.Close()
	server := bridge.NewServer(bridge.Options{})
	server.Add(databases.Tools()...)
	call := func(limit time.Duration, tool, sql string) (bridge.Result, error) {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		arguments, _ := json.Marshal(args{"sql": sql})
		return server.Call(ctx, bridge.Request{Tool: tool, Arguments: arguments})
	}
	// More than there are connections, so that one which ran on would starve the last call.
	for round := range 70 {
		tool, sql := "sqlite_query", counting+"SELECT count(*) FROM n"
		if round%2 == 0 {
			sql = counting + "SELECT i FROM n WHERE i = 1"
		}
		if round >= 66 {
			tool, sql = "sqlite_execute", "DELETE FROM users; "+sql
		}
		if _, err := call(time.Duration(1+round%10)*time.Millisecond, tool, sql); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("%s: %v", sql, err)
		}
	}
	result, err := call(testkit.Patience, "sqlite_query", "SELECT count(*) FROM users")
	testkit.Must(t, err)
	testkit.Contains(t, result.Text, "[[2]]")
}

func TestReadsAndWritesAtOnce(t *testing.T) {
	db := create(t, "a.db", "CREATE TABLE accounts (id, balance); INSERT INTO accounts VALUES (1, 100), (2, 0)")
	var calls sync.WaitGroup
	for range 30 {
		calls.Go(func() {
			db.Text("sqlite_execute", args{"sql": "UPDATE accounts SET balance = balance - 1 WHERE id = 1; UPDATE accounts SET balance = balance + 1 WHERE id = 2"})
		})
		calls.Go(func() { testkit.Equal(t, db.rows("SELECT sum(balance) FROM accounts"), "[100]") })
	}
	calls.Wait()
	testkit.Equal(t, db.rows("SELECT balance FROM accounts"), "[70],[30]")
}
