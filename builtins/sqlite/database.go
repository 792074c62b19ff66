package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	lib "modernc.org/sqlite/lib"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/rescue"
	"github.com/mcpbridge/mcpbridge/internal/userdir"
	"github.com/mcpbridge/mcpbridge/internal/warm"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

const (
	maxReaders     = 32
	maxIdleReaders = 4
)

// database is one file, and the connections to it.
type database struct {
	name, given, path string
	writable          bool
	release           func()
	readers, writers  chan struct{} // hold a token for each that is at work

	mu     sync.Mutex
	idle   []reader
	closed bool
}

// reader is a connection that cannot write.
type reader struct {
	*conn
	file fs.FileInfo // what was at the path when it was opened; nil if it must not be used again
}

func openDatabase(given string, options Options) (*database, error) {
	path, err := filepath.Abs(userdir.Expand(given))
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	if err := checkHeader(path, options.Unshared); err != nil {
		return nil, err
	}
	base := filepath.Base(given)
	return &database{
		name: cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base), given: given, path: path, writable: options.Write,
		release: sandbox.Reserve(path, path+"-wal", path+"-shm", path+"-journal"),
		readers: make(chan struct{}, maxReaders), writers: make(chan struct{}, 1),
	}, nil
}

// checkHeader refuses a file that is no database. Closing one that the process
// has open elsewhere would drop its locks, so then SQLite does the reading: as
// immutable, it waits for no writer and makes no file.
func checkHeader(path string, unshared bool) error {
	if unshared && hasMagic(path) {
		return nil
	}
	c, err := connect(path, immutable)
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.run("PRAGMA schema_version"); hasCode(err, lib.SQLITE_NOTADB) {
		return err
	}
	return nil
}

func hasMagic(path string) bool {
	const magic = "SQLite format 3\x00"
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	return err == nil && (len(head) == 0 || string(head) == magic) // an empty file is an empty database
}

func (db *database) close() {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, r := range db.idle {
		r.close()
	}
	db.idle, db.closed = nil, true
	db.release()
}

func acquire(ctx context.Context, tokens chan<- struct{}) error {
	select {
	case tokens <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// read runs work on a connection that cannot write. It returns when ctx ends
// even if SQLite is inside one long function call, which nothing can interrupt.
func (db *database) read(ctx context.Context, work func(*conn) (bridge.Result, error)) (bridge.Result, error) {
	if err := acquire(ctx, db.readers); err != nil {
		return bridge.Result{}, err
	}
	var result bridge.Result
	done := make(chan error, 1)
	warm.Go(func() {
		var err error
		defer func() {
			<-db.readers
			done <- err
		}()
		defer rescue.As(&err, "SQLite")
		r, err := db.takeReader()
		if err == nil {
			err = r.until(ctx, func() (err error) {
				result, err = work(r.conn)
				return err
			})
			db.putBack(r)
		}
	})
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return bridge.Result{}, ctx.Err()
	}
}

func (db *database) takeReader() (reader, error) {
	file, err := os.Stat(db.path)
	if err != nil {
		return reader{}, fmt.Errorf("the file of the database %s: %w", db.name, err)
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	for len(db.idle) > 0 {
		r := db.idle[len(db.idle)-1]
		if db.idle = db.idle[:len(db.idle)-1]; os.SameFile(r.file, file) {
			return r, nil
		}
		r.close() // the file has been replaced, as by a restore from a backup
	}
	mode := readOnly
	if db.writable {
		mode = queryOnly // which can roll back what a killed writer left
	}
	c, err := connect(db.path, mode)
	if err != nil {
		return reader{}, err
	}
	if c.cannotJoinLog(db.path) {
		c.close()
		c, err = connect(db.path, immutable)
		file = nil // it would never notice a change
	}
	return reader{c, file}, err
}

func (db *database) putBack(r reader) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if r.file == nil || r.inTransaction() || db.closed || len(db.idle) == maxIdleReaders {
		r.close()
		return
	}
	db.idle = append(db.idle, r)
}

// cannotJoinLog reports a WAL database in a read-only folder, where SQLite
// cannot make the log's index. With no log there, the file alone is complete.
func (c *conn) cannotJoinLog(path string) bool {
	err := c.run("PRAGMA schema_version") // waits for no lock
	if !hasCode(err, lib.SQLITE_CANTOPEN) && !hasCode(err, lib.SQLITE_READONLY_DIRECTORY) {
		return false
	}
	for _, suffix := range []string{"-wal", "-journal"} {
		if info, err := os.Stat(path + suffix); err == nil && info.Size() > 0 {
			return false
		}
	}
	return true
}
