package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	lib "modernc.org/sqlite/lib"

	"github.com/mcpbridge/mcpbridge/bridge"
)

const (
	maxReturnedRows = 100
	summaryRoom     = 200
)

type executeArgs struct {
	SQL      string        `json:"sql"`
	Params   []bridge.JSON `json:"params,omitempty" audit:"size" desc:"Values for the ? placeholders, in order"`
	Database string        `json:"database,omitempty"`
}

func (d *Databases) executeTool() bridge.Tool {
	return bridge.NewTool(bridge.Tool{
		Name:        "sqlite_execute",
		Description: "Run SQLite statements that write, as one transaction: all apply or none. Foreign keys are enforced. There is no undo.",
	}, d.execute)
}

func (d *Databases) execute(ctx context.Context, call *bridge.Call, args executeArgs) (bridge.Result, error) {
	if args.Database == "" && len(d.all) > 1 {
		return bridge.Result{}, fmt.Errorf("say which database to change: %s", d.names())
	}
	db, err := d.choose(args.Database)
	if err == nil {
		err = acquire(ctx, db.writers)
	}
	if err != nil {
		return bridge.Result{}, err
	}
	defer func() { <-db.writers }()
	// A connection of its own leaves no pragma or temporary table to the next call, and rolls back as it closes.
	c, err := connect(db.path, readWrite)
	if err != nil {
		return bridge.Result{}, err
	}
	defer c.close()
	t := transaction{conn: c, params: args.Params, budget: call.Budget() - summaryRoom}
	if err := c.until(ctx, func() error { return t.apply(args.SQL) }); err != nil {
		return bridge.Result{}, fmt.Errorf("nothing was applied: %w", err)
	}
	return bridge.Result{Text: t.summary(), Whole: true}, nil
}

// transaction is one call's statements.
type transaction struct {
	*conn
	params []bridge.JSON // those not yet used
	budget int

	statements      int
	changed, others int64  // rows changed by the statements themselves, and by triggers and foreign keys
	returned        *table // by the last statement that has columns
}

func (t *transaction) apply(sql string) error {
	script, err := t.load(sql)
	if err != nil {
		return err
	}
	defer script.free()
	for {
		s, err := script.prepare()
		if s == nil && err == nil {
			break
		}
		if t.statements++; err == nil {
			err = cmp.Or(t.runStatement(s), t.ctx.Err())
			s.finalize()
		}
		if err != nil {
			return fmt.Errorf("statement %d failed: %w", t.statements, err)
		}
	}
	if t.statements == 0 {
		return errNoStatement
	}
	if err := errors.Join(mustBeUsedUp(t.params), t.ctx.Err()); err != nil || !t.inTransaction() {
		return err
	}
	return t.run("COMMIT")
}

func (t *transaction) runStatement(s *statement) (err error) {
	if !t.inTransaction() && !t.beforeTransaction {
		if err := t.run("BEGIN IMMEDIATE"); err != nil {
			return err
		}
	}
	if t.params, err = s.bind(t.params); err != nil {
		return err
	}
	before := lib.Xsqlite3_total_changes64(t.tls, t.db)
	more, err := s.step()
	if columns := s.columns(); len(columns) > 0 {
		cells := make([]cell, len(columns))
		for t.returned = newTable(columns, maxReturnedRows, t.budget); more; more, err = s.step() {
			if err := s.row(cells); err != nil {
				return err
			}
			t.returned.add(cells)
		}
	}
	for more { // some statements give rows of no columns
		more, err = s.step()
	}
	// A statement that changes no rows leaves the count of the last that did.
	if total := lib.Xsqlite3_total_changes64(t.tls, t.db) - before; total > 0 {
		direct := min(lib.Xsqlite3_changes64(t.tls, t.db), total)
		t.changed, t.others = t.changed+direct, t.others+total-direct
	}
	return err
}

func (t *transaction) summary() string {
	text := fmt.Sprintf("Committed. Rows changed: %d.", t.changed)
	if t.others > 0 {
		text += fmt.Sprintf(" Through triggers, foreign keys and virtual tables: %d more.", t.others)
	}
	if id := lib.Xsqlite3_last_insert_rowid(t.tls, t.db); id != 0 {
		text += fmt.Sprintf(" Last inserted rowid: %d.", id)
	}
	if t.returned != nil {
		text += "\n" + t.returned.finish()
	}
	return text
}
