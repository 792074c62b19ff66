package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// killDuring makes one call to its end, queues more, and kills the server while it works on them.
func killDuring(t *testing.T, host *testkit.Host, random *rand.Rand, call func(n int) (tool string, arguments args)) {
	started := time.Now()
	host.Text(call(0))
	took := time.Since(started)
	for n := 1; n <= 6; n++ {
		tool, arguments := call(n)
		host.Begin("tools/call", args{"name": tool, "arguments": arguments})
	}
	time.Sleep(time.Duration(random.Int64N(int64(min(2*took, time.Second)))))
	testkit.Must(t, host.Process.Process.Kill())
	_ = host.Wait()
}

// memoryKB fails if the field cannot be read, as 0 would pass every bound.
func memoryKB(t *testing.T, pid int, field string) int {
	t.Helper()
	kilobytes := statusField(pid, field)
	if kilobytes == 0 {
		t.Fatalf("process %d has no %s", pid, field)
	}
	return kilobytes
}

// smallDisk mounts a disk of one megabyte.
func smallDisk(t *testing.T) string {
	folder := t.TempDir()
	if err := syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=1m"); err != nil {
		t.Skipf("cannot mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { testkit.Must(t, syscall.Unmount(folder, syscall.MNT_DETACH)) })
	return folder
}

func TestKilledFileWritesLeaveWholeFiles(t *testing.T) {
	const lines = 30000
	version := func(n int) string { return strings.Repeat(fmt.Sprintf("version %06d\n", n), lines) }
	user := testkit.NewUser(t)
	path := testkit.WriteFile(t, filepath.Join(user.Dir, "f"), version(0))
	mustBeWhole := func() string {
		content := testkit.ReadFile(t, path)
		if first, _, _ := strings.Cut(content, "\n"); content != strings.Repeat(first+"\n", lines) {
			t.Fatalf("the file is torn: %d bytes, starting %.30q", len(content), content)
		}
		return content
	}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range testkit.Count("MCPBRIDGE_TEST_KILLS", 6) {
		before := mustBeWhole()
		killDuring(t, user.Serve("--fs-root", "."), random, func(n int) (string, args) {
			if n%2 == 0 {
				return "write_file", args{"path": "f", "content": version(10*round + n + 1)}
			}
			return "edit_file", args{"path": "f", "edits": []args{{"oldText": "version", "newText": "version+", "replaceAll": true}}}
		})
		testkit.Equal(t, mustBeWhole() != before, true) // the first write was acknowledged
		user.MustRun("undo")
		mustBeWhole()
		entries, _ := os.ReadDir(user.Dir)
		testkit.Equal(t, len(entries), 1) // a draft is gone with the next change
	}
}

func TestAFullDiskLosesNoFile(t *testing.T) {
	large := strings.Repeat("x", 2<<20)
	t.Run("of the root", func(t *testing.T) {
		disk, user := smallDisk(t), testkit.NewUser(t)
		path := testkit.WriteFile(t, filepath.Join(disk, "f"), "old")
		outside := testkit.WriteFile(t, filepath.Join(user.Dir, "folder", "large"), large)
		host := user.Serve("--fs-root", disk, "--fs-root", ".")
		host.Fails("write_file", args{"path": "f", "content": large}, "f: no space left")
		host.Fails("edit_file", args{"path": "f", "edits": []args{{"oldText": "old", "newText": large}}}, "no space left")
		host.Fails("move_file", args{"source": filepath.Dir(outside), "destination": "folder"}, "no space left")
		testkit.Equal(t, host.Text("list_directory", nil), "f")
		testkit.Equal(t, testkit.ReadFile(t, path), "old")
		testkit.Equal(t, len(testkit.ReadFile(t, outside)), len(large))
		testkit.Contains(t, user.MustRun("undo", "--list"), "nothing to undo")
	})
	t.Run("of the undo copies", func(t *testing.T) {
		user := testkit.NewUser(t, "XDG_STATE_HOME="+smallDisk(t))
		path := testkit.WriteFile(t, filepath.Join(user.Dir, "folder", "large"), large)
		host := user.Serve("--fs-root", ".")
		host.Fails("write_file", args{"path": "folder/large", "content": ""}, "no space left", "--no-undo")
		host.Fails("delete_file", args{"path": "folder", "recursive": true}, "no space left", "--no-undo")
		testkit.Equal(t, len(testkit.ReadFile(t, path)), len(large))
		host.Text("write_file", args{"path": "small", "content": ""})
	})
}

func TestAFIFOIsRefusedAtOnce(t *testing.T) {
	user := testkit.NewUser(t)
	for _, name := range []string{"pipe", ".gitignore"} {
		testkit.Must(t, syscall.Mkfifo(filepath.Join(user.Dir, name), 0o644))
	}
	host := user.Serve("--fs-root", ".")
	host.Fails("read_file", args{"path": "pipe"}, "not a regular file")
	host.Fails("write_file", args{"path": "pipe", "content": ""}, "not a regular file")
	host.Fails("grep", args{"path": "pipe", "pattern": "x"}, "not a regular file")
	host.Fails("list_directory", args{"path": "pipe"}, "not a folder")
	testkit.Equal(t, host.Text("grep", args{"pattern": "x"}), "No matches.")
}

func TestARootOfSlashHidesProcesses(t *testing.T) {
	testkit.NewUser(t).Serve("--read-root", "/").Fails("read_file", args{"path": "/proc/self/environ"}, "hidden")
}

func TestAHugeLogIsReadInBoundedMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("reads 2 GB")
	}
	user := testkit.NewUser(t)
	file, err := os.Create(filepath.Join(user.Dir, "log"))
	testkit.Must(t, err)
	defer file.Close()
	_, err = file.WriteString(strings.Repeat("early\n", 10000))
	for mark := int64(1); mark <= 2048 && err == nil; mark++ { // the holes between take no disk
		_, err = file.WriteAt(fmt.Appendf(nil, "\nmark %d\n", mark), mark<<20)
	}
	testkit.Must(t, err)
	host := user.Serve("--read-root", ".")
	testkit.Contains(t, host.Text("read_file", args{"path": "log"}), "early\n\n[more: 2147")
	testkit.Equal(t, host.Text("read_file", args{"path": "log", "tail": 1}), "mark 2048\n")
	testkit.Equal(t, host.Text("read_file", args{"path": "log", "offset": 14000, "limit": 1}), "mark 2000\n")
	testkit.Equal(t, host.Text("grep", args{"pattern": "mark 2000"}), "log:14000:mark 2000")
	if kilobytes := memoryKB(t, host.Process.Process.Pid, "VmHWM"); kilobytes > 200<<10 {
		t.Errorf("the server reached %d KB", kilobytes)
	}
}
