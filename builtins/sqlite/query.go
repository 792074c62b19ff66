package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mcpbridge/mcpbridge/bridge"
)

type queryArgs struct {
	SQL      string        `json:"sql"`
	Params   []bridge.JSON `json:"params,omitempty" audit:"size" desc:"Values for the ? placeholders"`
	Database string        `json:"database,omitempty"`
	MaxRows  int           `json:"max_rows" default:"100" min:"1" max:"100000"`
	bridge.Paged
}

var errNoStatement = errors.New("the SQL has no statement")

func (d *Databases) queryTool() bridge.Tool {
	description := "Run one read-only SQLite statement, for up to 55 s. Gives JSON rows with values as stored; blobs and cut values are tagged objects."
	if len(d.all) > 1 {
		description += " Databases, the default first: " + d.names()
	}
	return bridge.NewTool(bridge.Tool{Name: "sqlite_query", Description: description, Effect: bridge.ReadOnly}, d.query)
}

func (d *Databases) query(ctx context.Context, call *bridge.Call, args queryArgs) (bridge.Result, error) {
	db, err := d.choose(args.Database)
	if err != nil {
		return bridge.Result{}, err
	}
	cursor, _ := call.Resume()
	budget := call.Budget()
	return db.read(ctx, func(c *conn) (bridge.Result, error) {
		s, err := c.prepareOnly(args.SQL)
		if err != nil {
			return bridge.Result{}, err
		}
		defer s.finalize()
		// The engine would refuse too, but less helpfully.
		if s.writes() && !s.pragma {
			if d.options.Write {
				return bridge.Result{}, errors.New("sqlite_query is read-only, and this statement writes; use sqlite_execute")
			}
			return bridge.Result{}, errors.New("the database is read-only, and this statement writes; --sqlite-write adds sqlite_execute")
		}
		rest, err := s.bind(args.Params)
		if err = cmp.Or(err, mustBeUsedUp(rest)); err != nil {
			return bridge.Result{}, err
		}
		return s.page(cursor, args.MaxRows, budget)
	})
}

// prepareOnly prepares SQL that has to be a single statement.
func (c *conn) prepareOnly(sql string) (*statement, error) {
	script, err := c.load(sql)
	if err != nil {
		return nil, err
	}
	defer script.free()
	s, err := script.prepare()
	if s == nil {
		return nil, cmp.Or(err, errNoStatement)
	}
	first := c.verdict
	second, err := script.prepare()
	if c.verdict = first; second == nil && err == nil {
		return s, nil
	}
	if second != nil {
		second.finalize()
	}
	s.finalize()
	return nil, errors.New("the SQL has more than one statement, so none was run; send one at a time")
}

// page runs the query anew and passes the rows of earlier pages. Their checksum
// shows whether they are still the same, however busy the rest of the database is.
func (s *statement) page(cursor bridge.Cursor, maxRows, budget int) (bridge.Result, error) {
	more, err := s.step()
	columns := s.columns() // a step prepares again if the schema has changed
	cells, page := make([]cell, len(columns)), newTable(columns, maxRows, budget)
	var seen checksum
	var passed int64
	for ; more; more, err = s.step() {
		if passed == cursor.Offset && seen.sum != cursor.Stamp {
			break
		}
		if err = s.row(cells); err != nil || passed >= cursor.Offset && !page.add(cells) {
			break
		}
		seen.add(cells)
		passed++
	}
	switch {
	case err != nil:
		return bridge.Result{}, err
	case cursor.Offset > 0 && page.rows == 0:
		return bridge.Result{}, bridge.ErrSourceChanged
	case page.truncated:
		next := bridge.Cursor{Offset: passed, Stamp: seen.sum}
		return bridge.Result{Text: page.finish(), More: &bridge.More{Left: fmt.Sprintf("rows from %d on", passed+1), Next: next}}, nil
	}
	return bridge.Result{Text: page.finish(), Whole: true}, nil
}
