package sqlite

import (
	"errors"
	"fmt"
	"strings"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// script is SQL in SQLite's memory, from which statements are taken in turn.
type script struct {
	*conn
	start, next, end uintptr
}

func (c *conn) load(sql string) (*script, error) {
	switch {
	case len(sql) > maxSQL:
		return nil, fmt.Errorf("the SQL is over the limit of %d MiB", maxSQL>>20)
	case strings.ContainsRune(sql, 0): // SQLite would stop there, perhaps before a WHERE
		return nil, errors.New("the SQL holds a NUL character; pass such text in params")
	}
	start, err := libc.CString(sql)
	return &script{c, start, start, start + uintptr(len(sql))}, err
}

func (s *script) free() { libc.Xfree(s.tls, s.start) }

// prepare returns the next statement, or nil if only spaces and comments are left.
func (s *script) prepare() (*statement, error) {
	out := s.tls.Alloc(2 * pointerSize)
	defer s.tls.Free(2 * pointerSize)
	tail := out + uintptr(pointerSize)
	for s.next < s.end {
		s.verdict = verdict{own: s.own}
		if err := s.check(lib.Xsqlite3_prepare_v3(s.tls, s.db, s.next, -1, 0, out, tail)); err != nil {
			return nil, err
		}
		if s.next = pointerAt(tail); pointerAt(out) != 0 {
			return &statement{s.conn, pointerAt(out)}, nil
		}
	}
	return nil, nil
}

// statement is prepared and can be stepped.
type statement struct {
	*conn
	handle uintptr
}

func (s *statement) finalize() { lib.Xsqlite3_finalize(s.tls, s.handle) }

// step reports whether there is another row.
func (s *statement) step() (bool, error) {
	switch code := lib.Xsqlite3_step(s.tls, s.handle); code {
	case lib.SQLITE_ROW, lib.SQLITE_DONE:
		return code == lib.SQLITE_ROW, nil
	default:
		return false, s.check(code)
	}
}

func (s *statement) writes() bool {
	return lib.Xsqlite3_stmt_readonly(s.tls, s.handle) == 0 && lib.Xsqlite3_stmt_isexplain(s.tls, s.handle) == 0
}

func (s *statement) columns() []string {
	names := make([]string, lib.Xsqlite3_column_count(s.tls, s.handle))
	for i := range names {
		names[i] = libc.GoString(lib.Xsqlite3_column_name(s.tls, s.handle, int32(i)))
	}
	return names
}

// cell is a value in the current row. Its bytes are SQLite's, until the next step.
type cell struct {
	kind    int32
	integer int64
	real    float64
	bytes   []byte
}

func (s *statement) row(cells []cell) error {
	for i := range cells {
		column := int32(i)
		c := cell{kind: lib.Xsqlite3_column_type(s.tls, s.handle, column)}
		var data uintptr
		switch c.kind {
		case lib.SQLITE_INTEGER:
			c.integer = lib.Xsqlite3_column_int64(s.tls, s.handle, column)
		case lib.SQLITE_FLOAT:
			c.real = lib.Xsqlite3_column_double(s.tls, s.handle, column)
		case lib.SQLITE_TEXT:
			data = lib.Xsqlite3_column_text(s.tls, s.handle, column)
		case lib.SQLITE_BLOB:
			data = lib.Xsqlite3_column_blob(s.tls, s.handle, column)
		}
		if data != 0 {
			c.bytes = libc.GoBytes(data, int(lib.Xsqlite3_column_bytes(s.tls, s.handle, column)))
		} else if lib.Xsqlite3_errcode(s.tls, s.db) == lib.SQLITE_NOMEM { // and not an empty value
			return s.check(lib.SQLITE_NOMEM)
		}
		cells[i] = c
	}
	return nil
}

// each runs one statement of ours, giving visit the text of each row.
func (c *conn) each(sql string, visit func(row []string), params ...string) error {
	c.own = true
	defer func() { c.own = false }()
	script, err := c.load(sql)
	if err != nil {
		return err
	}
	defer script.free()
	s, err := script.prepare()
	if err != nil {
		return err
	}
	defer s.finalize()
	for i, param := range params {
		if err := s.bindBytes(int32(i+1), param, lib.Xsqlite3_bind_text); err != nil {
			return err
		}
	}
	for {
		if more, err := s.step(); !more {
			return err
		}
		row := make([]string, lib.Xsqlite3_column_count(c.tls, s.handle))
		for i := range row {
			row[i] = libc.GoString(lib.Xsqlite3_column_text(c.tls, s.handle, int32(i)))
		}
		visit(row)
	}
}

func (c *conn) run(sql string) error { return c.each(sql, func([]string) {}) }
