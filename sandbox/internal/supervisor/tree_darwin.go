package supervisor

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	zombie     = 5 // SZOMB
	pollMillis = 200
)

// tree is a program and its descendants. macOS has no subreaper, so they are
// known by their session, their parent, or a mark in their environment.
type tree struct {
	leader int
	mark   string

	mu    sync.Mutex
	known map[identity]bool // whether each process seen so far is a member
}

// identity tells a process from a later one with its number.
type identity struct {
	pid     int32
	started unix.Timeval
}

func start(plan *Plan) (family *tree, err error) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM)
	family = &tree{mark: "MCPBRIDGE_TREE_" + rand.Text() + "=1"}
	plan.Env = append(plan.Env, family.mark)
	family.leader, err = spawn(plan, syscall.SysProcAttr{})
	return family, err
}

func (t *tree) members() map[int]bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	members, known := map[int]bool{}, map[identity]bool{}
	for grew := true; grew; {
		grew = false
		for i := range processes {
			process := &processes[i]
			pid, id := int(process.Proc.P_pid), identity{process.Proc.P_pid, process.Proc.P_starttime}
			if members[pid] || process.Proc.P_stat == zombie {
				continue
			}
			member, seen := known[id]
			if !seen {
				if member, seen = t.known[id]; !seen {
					member = t.claims(pid)
				}
			}
			if known[id] = member || members[int(process.Eproc.Ppid)]; known[id] {
				members[pid], grew = true, true
			}
		}
	}
	t.known = known
	return members
}

func (t *tree) claims(pid int) bool {
	if session, _ := unix.Getsid(pid); session == t.leader {
		return true
	}
	argumentsAndEnvironment, _ := unix.SysctlRaw("kern.procargs2", pid)
	return bytes.Contains(argumentsAndEnvironment, []byte(t.mark))
}

func (t *tree) alive() bool { return len(t.members()) > 0 }

func (t *tree) wait() {
	for t.alive() {
		sleep(pollMillis)
	}
}

func (t *tree) signal(signal syscall.Signal) {
	for pid := range t.members() {
		_ = syscall.Kill(pid, signal)
	}
}

func sleep(millis int64) { time.Sleep(time.Duration(millis) * time.Millisecond) }
