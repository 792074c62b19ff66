package sqlite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestSchema(t *testing.T) {
	db := create(t, "a.db", shop+`CREATE INDEX noted ON orders (user, lower(note)) WHERE note NOTNULL;
		CREATE TABLE "line ""items" (a, b, "unit price" REAL, twice AS (a * 2), PRIMARY KEY (a, b), FOREIGN KEY (a, b) REFERENCES pairs);
		CREATE VIEW names AS SELECT name FROM users; CREATE VIEW stale AS SELECT * FROM gone; CREATE VIRTUAL TABLE docs USING fts5(body)`)
	testkit.Equal(t, db.Text("sqlite_schema", nil), `VIRTUAL docs(body)
"line ""items"(a PK, b PK, "unit price" REAL, twice GENERATED) FK(a, b)->pairs
VIEW names(name TEXT)
orders(id INTEGER PK, user INTEGER ->users(id), note TEXT) INDEX noted(user, …) WHERE …
VIEW stale [unreadable: no such table: main.gone; sqlite_schema shows what there is]
users(id INTEGER PK, name TEXT NOT NULL, born DATETIME) UNIQUE(name)`)
	testkit.Contains(t, db.Text("sqlite_schema", args{"table": "Orders"}), "ON DELETE CASCADE, note TEXT);\nCREATE INDEX noted")
	db.Fails("sqlite_schema", args{"table": "x' OR 1 --"}, "no such table")
	testkit.Equal(t, create(t, "b.db", "SELECT 1").Text("sqlite_schema", nil), "The database has no tables.")
}

func TestSchemaOfFiveHundredTables(t *testing.T) {
	var sql strings.Builder
	for i := range 500 {
		fmt.Fprintf(&sql, "CREATE TABLE table%03d (id INTEGER PRIMARY KEY, name TEXT NOT NULL, parent INTEGER REFERENCES table000(id));", i)
	}
	pages := create(t, "a.db", sql.String()).Pages("sqlite_schema", nil)
	testkit.Equal(t, len(pages), 2)
	testkit.Equal(t, strings.Count(strings.Join(pages, ""), "->table000(id))"), 500)
}
