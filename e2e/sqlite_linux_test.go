package e2e

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// manyRows is more than SQLite's cache holds, so that pages reach the file before the commit.
const manyRows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 1000) SELECT 0 AS version, zeroblob(3000) AS filler FROM n"

func TestKilledTransactionsApplyWholeOrNotAtAll(t *testing.T) {
	for _, mode := range []string{"delete", "wal"} {
		t.Run(mode, func(t *testing.T) {
			user := newSQLiteUser(t, "CREATE TABLE t AS "+manyRows+"; CREATE TABLE log (round)")
			if mode == "wal" {
				testkit.Equal(t, sqliteShell(t, filepath.Join(user.Dir, "app.db"))("PRAGMA journal_mode = wal;"), mode)
			}
			random := rand.New(rand.NewPCG(3, 4))
			for round := range testkit.Count("MCPBRIDGE_TEST_KILLS", 6) {
				killDuring(t, user.Serve("--sqlite", "app.db", "--sqlite-write"), random, func(int) (string, args) {
					return "sqlite_execute", args{"sql": "UPDATE t SET version = version + 2; UPDATE t SET version = version - 1; INSERT INTO log VALUES (?)", "params": []int{round}}
				})
				check := fmt.Sprintf(`sql=SELECT count(*), (SELECT max(round) = %d FROM log), (SELECT * FROM pragma_integrity_check)
					FROM t WHERE version = (SELECT count(*) FROM log)`, round)
				if readOnly := user.Run("call", "sqlite_query", check, "--sqlite", "app.db"); readOnly.Code != 0 {
					testkit.Contains(t, readOnly.Stdout, "has to be rolled back")
				}
				testkit.Contains(t, user.MustRun("call", "sqlite_query", check, "--sqlite", "app.db", "--sqlite-write"), `[[1000,1,"ok"]]`)
			}
		})
	}
}

func TestAFullDiskLosesNoRow(t *testing.T) {
	path := testkit.WriteFile(t, filepath.Join(smallDisk(t), "app.db"), "")
	host := testkit.NewUser(t).Serve("--sqlite", path, "--sqlite-write")
	host.Text("sqlite_execute", args{"sql": "CREATE TABLE t AS SELECT 7 AS version, NULL AS filler"})
	host.Fails("sqlite_execute", args{"sql": "DELETE FROM t; INSERT INTO t " + manyRows}, "nothing was applied", "full")
	testkit.Contains(t, host.Text("sqlite_query", args{"sql": "SELECT * FROM t, pragma_integrity_check"}), `[[7,null,"ok"]]`)
}

func TestAWALDatabaseOnAReadOnlyDisk(t *testing.T) {
	disk := smallDisk(t)
	path := filepath.Join(disk, "app.db")
	sqliteShell(t, path)("CREATE TABLE t AS SELECT 7; PRAGMA journal_mode = wal;\n.open")
	testkit.Eventually(t, "the disk is read-only", func() bool { return syscall.Mount("", disk, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, "") == nil })
	testkit.Contains(t, testkit.NewUser(t).MustRun("call", "sqlite_query", "sql=SELECT * FROM t", "--sqlite", path), "[[7]]")
}
