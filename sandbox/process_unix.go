//go:build unix

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/mcpbridge/mcpbridge/sandbox/internal/supervisor"
)

var errSupervisorLost = errors.New("the process that watched over the program was killed")

// launcher starts a supervisor whose descriptors are these files: the standard streams, then its socket.
type launcher func(files []*os.File) error

func startUnconfined(cmd *exec.Cmd, linger bool) (*Process, error) {
	return startSupervised(cmd, supervisor.Plan{Linger: linger}, launchSupervisor)
}

func launchSupervisor(files []*os.File) error {
	return launchRole(supervisor.Supervise, files, syscall.SysProcAttr{})
}

// launchRole runs this binary again, in a session of its own so that a signal to our group spares it.
func launchRole(role string, files []*os.File, attributes syscall.SysProcAttr) (err error) {
	self := "/proc/self/exe" // still there after an upgrade has replaced the file
	if selfRunsByPath {
		if self, err = os.Executable(); err != nil {
			return err
		}
	}
	attributes.Setsid = true
	name, env := supervisor.Invocation(role)
	helper, err := os.StartProcess(self, name, &os.ProcAttr{Env: env, Files: files, Sys: &attributes})
	if err != nil {
		return fmt.Errorf("starting the %s: %w", role, errors.Unwrap(err))
	}
	go helper.Wait() //nolint:errcheck // only reaps; the socket tells how it went
	return nil
}

// startSupervised completes plan from cmd, and has a new supervisor carry it out.
func startSupervised(cmd *exec.Cmd, plan supervisor.Plan, launch launcher) (*Process, error) {
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	plan.Path, plan.Dir, plan.Args, plan.Env = cmd.Path, cmd.Dir, cmd.Args, cmd.Environ()
	if len(plan.Args) == 0 {
		plan.Args = []string{cmd.Path}
	}
	socket, err := connectSupervisor(launch, cmd.Stdin, cmd.Stdout, cmd.Stderr)
	if err != nil {
		return nil, err
	}
	var started supervisor.Report
	if supervisor.Send(socket, &plan) != nil || supervisor.Receive(socket, &started) != nil {
		err = errSupervisorLost
	} else {
		err = started.Err()
	}
	if err != nil {
		closeFiles(socket)
		return nil, err
	}
	process := newProcess(func() { _, _ = socket.Write([]byte{0}) }) // fails only if the tree is gone
	go func() {
		defer close(process.gone)
		defer socket.Close()
		ended := supervisor.Report{ExitCode: -1}
		if supervisor.Receive(socket, &ended) != nil {
			process.err = errSupervisorLost
		}
		process.exitCode, process.lingers = ended.ExitCode, ended.Lingers
		close(process.exited)
		_, _ = socket.Read(make([]byte, 1))
	}()
	return process, nil
}

func connectSupervisor(launch launcher, streams ...any) (*os.File, error) {
	var files []*os.File
	for _, stream := range streams {
		file, isFile := stream.(*os.File)
		if stream != nil && !isFile {
			return nil, fmt.Errorf("a standard stream must be an *os.File or nil, not %T", stream)
		}
		if file == nil {
			var err error
			if file, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err != nil {
				return nil, err
			}
			defer file.Close()
		}
		files = append(files, file)
	}
	ours, theirs, err := socketPair(syscall.SOCK_STREAM)
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	if err := launch(append(files, theirs)); err != nil {
		closeFiles(ours)
		return nil, err
	}
	return ours, nil
}

// socketPair returns an end for this process, which the runtime polls, and a blocking one for a helper.
func socketPair(kind int) (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // macOS cannot set close-on-exec as it makes them
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, kind, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	_ = syscall.SetNonblock(ends[0], true) // a blocking end would work too, at the cost of a thread
	return os.NewFile(uintptr(ends[0]), "helper"), os.NewFile(uintptr(ends[1]), "server"), nil
}
