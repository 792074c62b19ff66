package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/builtins/sqlite"
)

func init() {
	suites["sqlite"] = benchSQLite
	suites["sqlite-large"] = benchLargeDatabase
}

const (
	pointQuery = "SELECT * FROM orders WHERE id = 654321"
	pageQuery  = "SELECT * FROM orders WHERE id BETWEEN 654301 AND 654400"
	groupQuery = "SELECT region, count(*), sum(amount) FROM orders GROUP BY region"
)

// orders makes a database with one table of so many million rows.
func (b *bench) orders(millions int) string {
	path := filepath.Join(b.folder("sqlite"), fmt.Sprintf("orders%d.db", millions))
	check(os.WriteFile(path, nil, 0o644))
	for million := range millions {
		sql := fmt.Sprintf(`sql=CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, customer TEXT, region TEXT, amount REAL, placed TEXT);
			WITH RECURSIVE n(i) AS (SELECT %d UNION ALL SELECT i + 1 FROM n LIMIT 1000000)
			INSERT INTO orders SELECT i, 'customer-' || i, 'region-' || (i * 7919 %% 50), i %% 9973 / 100.0, date(1600000000 + i * 10, 'unixepoch') FROM n`, million*1000000+1)
		check(b.command(b.binary, "call", "sqlite_execute", sql, "--sqlite", path, "--sqlite-write").Run())
	}
	return path
}

// compareQueries starts both servers on a database, and returns a function that times one query on each.
func (b *bench) compareQueries(path string) (compare func(work string, runs int, goal float64, sql, want string), ours, theirs *server) {
	ours = b.start(b.binary, "--sqlite", path)
	theirs = b.start(b.npm("dbhub"), "--transport", "stdio", "--dsn", "sqlite://"+path)
	return func(work string, runs int, goal float64, sql, want string) {
		times := medians(runs, ours.caller("sqlite_query", params{"sql": sql}, want), theirs.caller("execute_sql", params{"sql": sql}, want))
		b.report(row{work: work, ours: times[0], peer: "dbhub", theirs: times[1], atLeast: goal})
	}, ours, theirs
}

func benchSQLite(b *bench) {
	path := b.orders(1)
	compare, ours, theirs := b.compareQueries(path)
	defer ours.stop()
	defer theirs.stop()
	compare("Point query, in a new server", sessionCalls, 2, pointQuery, "customer-654321")
	compare("Point query", 3000, 2, pointQuery, "customer-654321")
	compare("Query 100 rows", 2000, 2, pageQuery, "customer-654400")
	compare("Group 1M rows", 10, 0.5, groupQuery, "region-49")

	databases := must(sqlite.Open([]string{path}, sqlite.Options{}))
	defer databases.Close()
	inProcess := bridge.NewServer(bridge.Options{})
	inProcess.Add(databases.Tools()...)
	b.report(row{work: "Point query through the Go API", ours: medians(5000, func() {
		request := bridge.Request{Tool: "sqlite_query", Arguments: bridge.JSON(`{"sql":"` + pointQuery + `"}`)}
		mustHold(must(inProcess.Call(context.Background(), request)).Text, "customer-654321")
	})[0]})
	b.report(row{work: "Point query with `call`", ours: medians(50, func() {
		mustHold(string(must(b.command(b.binary, "call", "sqlite_query", "sql="+pointQuery, "--sqlite", path).Output())), "customer-654321")
	})[0]})
}

func benchLargeDatabase(b *bench) {
	path := b.orders(10)
	defer os.Remove(path)
	compare, ours, theirs := b.compareQueries(path)
	defer ours.stop()
	defer theirs.stop()
	compare("Point query in 10M rows", 3000, 2, pointQuery, "customer-654321")
	compare("Scan 10M rows", 3, 0.5, "SELECT customer FROM orders WHERE customer = 'customer-9999999'", "customer-9999999")
	compare("Group 10M rows", 3, 0.5, groupQuery, "region-49")
	b.report(row{work: "Peak memory for those", ours: ours.memory("VmHWM"), peer: "dbhub", theirs: theirs.memory("VmHWM")})
}
