// Package sqlite has the tools that query and change SQLite databases.
//
// It drives the engine's C interface, which modernc.org/sqlite/lib has in Go.
// Through database/sql, date text would come back as something else, a query
// could not be stopped after its first row, and no authorizer could be set.
// What a statement may do is decided by the engine, never by reading the SQL.
package sqlite

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
)

// Options adjust the tools. The zero value is read-only.
type Options struct {
	// Unshared promises that nothing else in this process has the files open.
	// Open then need not start SQLite, which costs 2 MB before the first query.
	Unshared bool
	// Write adds sqlite_execute.
	Write bool
}

// Databases are the files that the tools work on. While they are open, the
// file tools in this process leave them alone.
type Databases struct {
	all     []*database
	options Options
}

// Open checks that each path is a database. It creates none.
func Open(paths []string, options Options) (*Databases, error) {
	if len(paths) == 0 {
		return nil, errors.New("name a database")
	}
	d := &Databases{options: options}
	for _, given := range paths {
		db, err := openDatabase(given, options)
		if err != nil {
			d.Close()
			return nil, fmt.Errorf("%s: %w", given, err)
		}
		if slices.ContainsFunc(d.all, func(known *database) bool { return known.path == db.path }) {
			db.close()
			continue
		}
		for stem, n := db.name, 2; d.named(db.name) != nil; n++ {
			db.name = fmt.Sprintf("%s-%d", stem, n)
		}
		d.all = append(d.all, db)
	}
	return d, nil
}

// Tools returns sqlite_query and sqlite_schema, and sqlite_execute if writing is allowed.
func (d *Databases) Tools() []bridge.Tool {
	tools := []bridge.Tool{d.queryTool(), d.schemaTool()}
	if d.options.Write {
		tools = append(tools, d.executeTool())
	}
	return tools
}

// Close releases the databases. A call that is under way may still finish.
func (d *Databases) Close() {
	for _, db := range d.all {
		db.close()
	}
}

func (d *Databases) named(name string) *database {
	if i := slices.IndexFunc(d.all, func(db *database) bool { return strings.EqualFold(db.name, name) }); i >= 0 {
		return d.all[i]
	}
	return nil
}

// choose finds a database by its name or its file; with neither, it is the first.
func (d *Databases) choose(name string) (*database, error) {
	if name == "" {
		return d.all[0], nil
	}
	if db := d.named(name); db != nil {
		return db, nil
	}
	matches := slices.DeleteFunc(slices.Clone(d.all), func(db *database) bool {
		return name != db.given && name != db.path && name != filepath.Base(db.given) && (name != "main" || len(d.all) > 1)
	})
	if len(matches) != 1 {
		return nil, fmt.Errorf("no one database is named %q; choose from %s", name, d.names())
	}
	return matches[0], nil
}

func (d *Databases) names() string {
	names := make([]string, len(d.all))
	for i, db := range d.all {
		names[i] = db.name
	}
	return strings.Join(names, ", ")
}
