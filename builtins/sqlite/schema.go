package sqlite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	lib "modernc.org/sqlite/lib"

	"github.com/mcpbridge/mcpbridge/bridge"
)

type schemaArgs struct {
	Database string `json:"database,omitempty"`
	Table    string `json:"table,omitempty" desc:"Show this table's or view's full SQL"`
	bridge.Paged
}

func (d *Databases) schemaTool() bridge.Tool {
	return bridge.NewTool(bridge.Tool{
		Name:        "sqlite_schema",
		Description: "List SQLite tables and views, one a line, with columns, keys and indexes.",
		Effect:      bridge.ReadOnly,
	}, d.schema)
}

func (d *Databases) schema(ctx context.Context, _ *bridge.Call, args schemaArgs) (bridge.Result, error) {
	chosen := d.all
	if args.Database != "" {
		db, err := d.choose(args.Database)
		if err != nil {
			return bridge.Result{}, err
		}
		chosen = []*database{db}
	}
	var parts []string
	for _, db := range chosen {
		part, err := db.read(ctx, func(c *conn) (bridge.Result, error) {
			text, err := c.describe(args.Table)
			return bridge.Text(text), err
		})
		switch {
		case err != nil:
			return bridge.Result{}, fmt.Errorf("%s: %w", db.name, err)
		case part.Text != "" && len(chosen) > 1:
			parts = append(parts, "-- database "+db.name, part.Text)
		case part.Text != "":
			parts = append(parts, part.Text)
		}
	}
	if parts == nil {
		return bridge.Result{}, fmt.Errorf("no such table: %s; leave table out to list them all", args.Table)
	}
	return bridge.Text(strings.Join(parts, "\n")), nil
}

// describe returns the SQL of one table, which is "" if there is none, or else the outline of all.
func (c *conn) describe(table string) (string, error) {
	var lines []string
	if table != "" {
		err := c.each(`SELECT sql || ';' FROM sqlite_schema WHERE sql NOTNULL AND ?1 COLLATE NOCASE IN (tbl_name, name) ORDER BY type NOT IN ('table', 'view'), type, name`,
			func(row []string) { lines = append(lines, row[0]) }, table)
		return strings.Join(lines, "\n"), err
	}
	// One snapshot, and one lock for all the tables.
	if err := c.run("BEGIN"); err != nil {
		return "", err
	}
	defer func() { _ = c.run("ROLLBACK") }() // should that fail, the connection is closed
	var tables [][]string
	err := c.each(`SELECT name, type FROM pragma_table_list WHERE schema = 'main' AND type != 'shadow' AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name`,
		func(row []string) { tables = append(tables, row) })
	if err != nil {
		return "", err
	}
	for _, table := range tables {
		line, err := c.outline(table[0])
		if hasCode(err, lib.SQLITE_ERROR) { // a view of a dropped table, or a module that we lack
			line = fmt.Sprintf("%s [unreadable: %v]", identifier(table[0]), err)
		} else if err = cmp.Or(err, c.ctx.Err()); err != nil {
			return "", err
		}
		if table[1] != "table" {
			line = strings.ToUpper(table[1]) + " " + line
		}
		lines = append(lines, line)
	}
	return cmp.Or(strings.Join(lines, "\n"), "The database has no tables."), nil
}

// outline is a table on one line: its columns, then its keys over several columns and its indexes.
func (c *conn) outline(table string) (string, error) {
	references, compound, err := c.foreignKeys(table)
	if err != nil {
		return "", err
	}
	var columns []string
	err = c.each("PRAGMA table_xinfo("+quoted(table)+")", func(row []string) {
		name, kind, notNull, key, hidden := row[1], row[2], row[3] == "1", row[5] != "0", row[6]
		words := []string{identifier(name), kind}
		if key {
			words = append(words, "PK")
		} else if notNull {
			words = append(words, "NOT NULL")
		}
		if hidden == "2" || hidden == "3" {
			words = append(words, "GENERATED")
		}
		if hidden != "1" { // a virtual table's own
			columns = append(columns, strings.Join(append(slices.DeleteFunc(words, func(word string) bool { return word == "" }), references[name]...), " "))
		}
	})
	if err != nil {
		return "", err
	}
	indexes, err := c.indexes(table)
	return strings.Join(slices.Concat([]string{identifier(table) + "(" + strings.Join(columns, ", ") + ")"}, compound, indexes), " "), err
}

// foreignKeys returns those of one column by its name, and then the others.
func (c *conn) foreignKeys(table string) (references map[string][]string, compound []string, err error) {
	type key struct {
		parent   string
		from, to []string
	}
	var keys []key
	err = c.each("PRAGMA foreign_key_list("+quoted(table)+")", func(row []string) {
		if row[1] == "0" {
			keys = append(keys, key{parent: row[2]})
		}
		last := &keys[len(keys)-1]
		if last.from = append(last.from, row[3]); row[4] != "" {
			last.to = append(last.to, row[4])
		}
	})
	references = map[string][]string{}
	for _, k := range keys {
		target := "->" + identifier(k.parent) + columnList(k.to)
		if len(k.from) == 1 {
			references[k.from[0]] = append(references[k.from[0]], target)
		} else {
			compound = append(compound, "FK"+columnList(k.from)+target)
		}
	}
	return references, compound, err
}

func (c *conn) indexes(table string) (described []string, err error) {
	var indexes [][]string
	if err := c.each("PRAGMA index_list("+quoted(table)+")", func(row []string) { indexes = append(indexes, row) }); err != nil {
		return nil, err
	}
	for _, index := range slices.Backward(indexes) {
		name, unique, origin, partial := index[1], index[2] == "1", index[3], index[4] == "1"
		if origin == "pk" {
			continue
		}
		var columns []string
		if err := c.each("PRAGMA index_info("+quoted(name)+")", func(row []string) { columns = append(columns, row[2]) }); err != nil {
			return nil, err
		}
		text := "INDEX"
		if unique {
			text = "UNIQUE"
		}
		if origin == "c" {
			text += " " + identifier(name)
		}
		if text += columnList(columns); partial {
			text += " WHERE …"
		}
		described = append(described, text)
	}
	return described, nil
}

func columnList(names []string) string {
	if names == nil {
		return ""
	}
	shown := make([]string, len(names))
	for i, name := range names {
		if shown[i] = identifier(name); name == "" {
			shown[i] = "…" // an expression
		}
	}
	return "(" + strings.Join(shown, ", ") + ")"
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// identifier spells a name as a query can.
func identifier(name string) string {
	odd := func(letter rune) bool { return letter != '_' && !unicode.IsLetter(letter) && !unicode.IsDigit(letter) }
	if name == "" || unicode.IsDigit(rune(name[0])) || strings.ContainsFunc(name, odd) {
		return quoted(name)
	}
	return name
}
