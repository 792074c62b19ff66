package sqlite

import (
	"fmt"
	"strings"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

// verdict is what the authorizer saw in the statement that was last prepared.
type verdict struct {
	refusal string
	// pragma is set by any that is allowed, and beforeTransaction by one that works only outside of one.
	pragma, beforeTransaction bool
	// own is set while a statement of ours runs.
	own bool
}

// onAuthorize is asked about each thing that a statement would do. Reads and
// writes pass: a reader's engine refuses to write, and R-Tree prepares inserts even to read.
func onAuthorize(_ *libc.TLS, db uintptr, action int32, first, second, _, _ uintptr) int32 {
	switch action {
	case lib.SQLITE_ATTACH, lib.SQLITE_DETACH, lib.SQLITE_TRANSACTION, lib.SQLITE_SAVEPOINT, lib.SQLITE_PRAGMA:
		return connOf(db).authorize(action, strings.ToLower(libc.GoString(first)), strings.ToLower(libc.GoString(second)), second != 0)
	}
	return lib.SQLITE_OK
}

func (c *conn) authorize(action int32, name, value string, hasValue bool) int32 {
	writes := c.mode == readWrite
	switch {
	case c.own, action == lib.SQLITE_SAVEPOINT && writes:
		return lib.SQLITE_OK
	case action == lib.SQLITE_PRAGMA && (describes(name) || !hasValue && isSetting(name) || writes && c.maySet(name, value)):
		c.pragma = true
		return lib.SQLITE_OK
	case action == lib.SQLITE_PRAGMA:
		c.refusal = fmt.Sprintf("PRAGMA %s is not allowed here; those that describe the schema or show a setting are", name)
		if writes && name == "foreign_keys" {
			c.refusal = "PRAGMA foreign_keys=OFF has to be the first statement"
		}
	case action == lib.SQLITE_TRANSACTION && writes && name != "rollback":
		return lib.SQLITE_IGNORE // the call is one transaction already
	case action == lib.SQLITE_TRANSACTION, action == lib.SQLITE_SAVEPOINT:
		c.refusal = "each call is a transaction of its own; leave out BEGIN, COMMIT, ROLLBACK and SAVEPOINT"
	default:
		c.refusal = "ATTACH and VACUUM are not allowed; another --sqlite serves another database"
	}
	return lib.SQLITE_DENY
}

func (c *conn) maySet(name, value string) bool {
	switch name {
	case "foreign_keys": // SQLite ignores it in a transaction, and a DROP TABLE would then cascade
		c.beforeTransaction = !c.inTransaction()
		return c.beforeTransaction || value == "on" || value == "1" || value == "true"
	case "user_version", "application_id", "defer_foreign_keys", "legacy_alter_table", "recursive_triggers":
		return true
	}
	return false
}

// describes reports a pragma whose argument only says what to look at.
func describes(pragma string) bool {
	switch pragma {
	case "table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo", "foreign_key_list",
		"foreign_key_check", "integrity_check", "quick_check",
		"collation_list", "function_list", "module_list", "pragma_list", "compile_options":
		return true
	}
	return false
}

// isSetting reports a pragma that only shows a value when it has no argument.
func isSetting(pragma string) bool {
	switch pragma {
	case "application_id", "auto_vacuum", "cache_size", "data_version", "encoding", "foreign_keys", "freelist_count", "journal_mode",
		"page_count", "page_size", "query_only", "schema_version", "synchronous", "user_version":
		return true
	}
	return false
}

func (c *conn) inTransaction() bool { return lib.Xsqlite3_get_autocommit(c.tls, c.db) == 0 }
