package sandbox

import (
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

// killPatience bounds Kill, for a process that is stuck in the kernel or has become another user's.
const killPatience = 5 * time.Second

// selfRunsByPath is true where a helper is started from this binary's path,
// which commands must then not replace. Linux has /proc/self/exe.
const selfRunsByPath = runtime.GOOS != "linux"

// Process is a running program and all that it starts. None of them outlives
// this process, even if that is killed.
type Process struct {
	stop   func()
	exited chan struct{}
	gone   chan struct{}

	// These are set before exited is closed.
	exitCode int
	lingers  bool
	err      error
}

func newProcess(stop func()) *Process {
	return &Process{stop: sync.OnceFunc(stop), exited: make(chan struct{}), gone: make(chan struct{})}
}

// StartProcess starts cmd, unconfined. It uses the Path, Args, Env and Dir, and
// the standard streams, each of which must be an *os.File or nil; the caller
// closes its own copies. When the program exits, its descendants are ended.
func StartProcess(cmd *exec.Cmd) (*Process, error) { return startUnconfined(cmd, false) }

// Wait waits for the program itself. If a signal ended it, the exit code is 128
// plus the signal's number. An error means that the code could not be learnt.
func (p *Process) Wait() (exitCode int, err error) {
	<-p.exited
	return p.exitCode, p.err
}

// Lingers reports, once Wait has returned, whether descendants outlived the program.
func (p *Process) Lingers() bool { return p.lingers }

// Gone is closed when the program and every descendant have ended.
func (p *Process) Gone() <-chan struct{} { return p.gone }

// Kill ends the program and every descendant, and waits until they are gone.
// On Unix they get SIGTERM, and SIGKILL 300 ms later.
func (p *Process) Kill() {
	p.stop()
	select {
	case <-p.gone:
	case <-time.After(killPatience):
	}
}

func closeFiles(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
