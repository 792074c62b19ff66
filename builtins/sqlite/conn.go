package sqlite

import (
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unsafe"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

const (
	maxHeap  = 512 << 20 // of SQLite in this process
	maxValue = 256 << 20
	maxSQL   = 16 << 20
	// busyWait is how long a statement waits for another process's lock.
	busyWait = 10 * time.Second
	busyStep = 2 * time.Millisecond

	pointerSize = int(unsafe.Sizeof(uintptr(0)))
)

type mode uint8

const (
	readOnly mode = iota
	queryOnly
	immutable
	readWrite
)

// conn is a connection, for one goroutine at a time.
type conn struct {
	tls  *libc.TLS
	db   uintptr
	mode mode
	verdict
	// ctx is that of the call that is being served, for SQLite's callbacks.
	ctx context.Context
}

// conns finds a connection from a callback, which can be given only a number.
var conns sync.Map

func connOf(db uintptr) *conn {
	c, _ := conns.Load(db)
	return c.(*conn)
}

var configureEngine = sync.OnceFunc(func() {
	tls := libc.NewTLS()
	defer tls.Close()
	on := libc.NewVaList(int32(1))
	defer libc.Xfree(tls, on)
	lib.Xsqlite3_config(tls, lib.SQLITE_CONFIG_MEMSTATUS, on) // the heap limit needs the count
	lib.Xsqlite3_hard_heap_limit64(tls, maxHeap)
	lib.PatchIssue199()
})

func connect(path string, mode mode) (*conn, error) {
	configureEngine()
	flags, uri := int32(lib.SQLITE_OPEN_READONLY), url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	switch mode {
	case immutable:
		uri.RawQuery = "immutable=1"
	case queryOnly, readWrite:
		flags = lib.SQLITE_OPEN_READWRITE
	}
	name, err := libc.CString(uri.String())
	if err != nil {
		return nil, err
	}
	c := &conn{tls: libc.NewTLS(), mode: mode}
	out := c.tls.Alloc(pointerSize)
	code := lib.Xsqlite3_open_v2(c.tls, name, out, flags|lib.SQLITE_OPEN_URI|lib.SQLITE_OPEN_NOMUTEX|lib.SQLITE_OPEN_EXRESCODE, 0)
	c.db = pointerAt(out)
	c.tls.Free(pointerSize)
	libc.Xfree(c.tls, name)
	if err = c.check(code); err == nil {
		conns.Store(c.db, c)
		err = c.confine()
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *conn) confine() error {
	for _, setting := range [][2]int32{
		{lib.SQLITE_DBCONFIG_DEFENSIVE, 1},
		{lib.SQLITE_DBCONFIG_ENABLE_FKEY, 1},
		// Otherwise a misspelt "column" is a string, and the query succeeds.
		{lib.SQLITE_DBCONFIG_DQS_DML, 0},
		{lib.SQLITE_DBCONFIG_DQS_DDL, 0},
	} {
		values := libc.NewVaList(setting[1], uintptr(0))
		code := lib.Xsqlite3_db_config(c.tls, c.db, setting[0], values)
		libc.Xfree(c.tls, values)
		if err := c.check(code); err != nil {
			return err
		}
	}
	lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_ATTACHED, 0)
	lib.Xsqlite3_limit(c.tls, c.db, lib.SQLITE_LIMIT_LENGTH, maxValue)
	if c.mode != readWrite {
		if err := c.run("PRAGMA query_only=1"); err != nil {
			return err
		}
	}
	return c.check(lib.Xsqlite3_set_authorizer(c.tls, c.db, callback(onAuthorize), c.db))
}

// close rolls back a transaction that is still open.
func (c *conn) close() {
	conns.Delete(c.db)
	lib.Xsqlite3_close_v2(c.tls, c.db)
	c.tls.Close()
}

// until runs work, letting it wait for locks, and stops SQLite when ctx ends.
func (c *conn) until(ctx context.Context, work func() error) error {
	c.ctx = ctx
	lib.Xsqlite3_busy_handler(c.tls, c.db, callback(onBusy), c.db) // anew, since SQLite remembers one that gave up
	finished, stopped := make(chan struct{}), make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(stopped)
		tls := libc.NewTLS()
		defer tls.Close()
		for { // a statement that starts forgets an earlier interrupt
			lib.Xsqlite3_interrupt(tls, c.db)
			select {
			case <-finished:
				return
			case <-time.After(busyStep):
			}
		}
	})
	defer func() {
		if close(finished); !unwatch() {
			<-stopped
		}
		c.ctx = nil
	}()
	return work()
}

func onBusy(_ *libc.TLS, db uintptr, tries int32) int32 {
	if ctx := connOf(db).ctx; ctx == nil || ctx.Err() != nil || time.Duration(tries)*busyStep > busyWait {
		return 0
	}
	time.Sleep(busyStep)
	return 1
}

// engineError is SQLite's own message.
type engineError struct {
	code    int32
	message string
}

func (e *engineError) Error() string { return e.message }

// hasCode takes a primary or an extended result code.
func hasCode(err error, code int32) bool {
	failure, ok := errors.AsType[*engineError](err)
	return ok && (failure.code == code || failure.code&0xff == code)
}

// check turns a result code into an error that says what to try.
func (c *conn) check(code int32) error {
	if code == lib.SQLITE_OK {
		return nil
	}
	message := libc.GoString(lib.Xsqlite3_errmsg(c.tls, c.db))
	switch primary := code & 0xff; {
	case c.refusal != "" && (primary == lib.SQLITE_AUTH || primary == lib.SQLITE_ERROR):
		message = c.refusal
	case code == lib.SQLITE_READONLY_ROLLBACK:
		message = "a writer was interrupted, and its journal has to be rolled back first; open the database once with write access, as --sqlite-write does"
	case primary == lib.SQLITE_NOMEM:
		message += ": SQLite may use 512 MiB; ask for less at a time"
	case primary == lib.SQLITE_TOOBIG:
		message += ": the limit is 256 MiB"
	case primary == lib.SQLITE_BUSY:
		message += ": another process has held it for 10 seconds; try again"
	case strings.HasPrefix(message, "no such table"), strings.HasPrefix(message, "no such column"):
		message += "; sqlite_schema shows what there is"
	}
	return &engineError{code, message}
}

// callback returns a declared function as the translated C code takes one: the word that is its Go value.
func callback[F any](function F) uintptr { return *(*uintptr)(unsafe.Pointer(&function)) }

func pointerAt(address uintptr) uintptr {
	return *(*uintptr)(unsafe.Pointer(unsafe.SliceData(libc.GoBytes(address, pointerSize))))
}
