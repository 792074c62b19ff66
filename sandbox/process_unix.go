//go:build unix

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/mcpbridge/mcpbridge/sandbox/internal/supervisor"
)

var errSupervisorLost = errors.New("the process that watched over the program was killed")

// launcher starts a supervisor and returns its socket.
type launcher func() (*os.File, error)

func startUnconfined(cmd *exec.Cmd, linger bool) (*Process, error) {
	return startSupervised(cmd, supervisor.Plan{Linger: linger}, launchSupervisor)
}

func launchSupervisor() (*os.File, error) {
	return launchRole(supervisor.Supervise, syscall.SysProcAttr{})
}

// launchRole runs this binary again, in a session of its own so that a signal to our group spares it.
func launchRole(role string, attributes syscall.SysProcAttr) (socket *os.File, err error) {
	self := "/proc/self/exe" // still there after an upgrade has replaced the file
	if selfRunsByPath {
		if self, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer null.Close()
	return withSocket(func(theirs *os.File) error {
		attributes.Setsid = true
		name, env := supervisor.Invocation(role)
		helper, err := os.StartProcess(self, name, &os.ProcAttr{Env: env, Files: []*os.File{null, null, null, theirs}, Sys: &attributes})
		if err != nil {
			return fmt.Errorf("starting the %s: %w", role, errors.Unwrap(err))
		}
		go helper.Wait() //nolint:errcheck // only reaps; the socket tells how it went
		return nil
	})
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
	streams, release, err := streamsOf(cmd)
	if err != nil {
		return nil, err
	}
	defer release()
	socket, err := launch()
	if err != nil {
		return nil, err
	}
	if sendFiles(socket, streams...) == nil {
		_ = supervisor.Send(socket, &plan) // if it failed early, its report says why
	}
	var started supervisor.Report
	if err = errSupervisorLost; supervisor.Receive(socket, &started) == nil {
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

func streamsOf(cmd *exec.Cmd) (files []*os.File, release func(), err error) {
	var null *os.File
	for _, stream := range []any{cmd.Stdin, cmd.Stdout, cmd.Stderr} {
		file, isFile := stream.(*os.File)
		if stream != nil && !isFile {
			closeFiles(null)
			return nil, nil, fmt.Errorf("a standard stream must be an *os.File or nil, not %T", stream)
		}
		if file == nil && null == nil {
			if null, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err != nil {
				return nil, nil, err
			}
		}
		files = append(files, cmp.Or(file, null))
	}
	return files, func() { closeFiles(null) }, nil
}

// sendFiles ends the socket's sending side if it fails, so that the helper does not wait.
func sendFiles(socket *os.File, files ...*os.File) error {
	var descriptors []int
	for _, file := range files {
		descriptors = append(descriptors, int(file.Fd())) // which also makes it blocking, as programs expect
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Write(func(fd uintptr) bool {
		if sendErr = syscall.Sendmsg(int(fd), []byte{0}, syscall.UnixRights(descriptors...), nil, 0); errors.Is(sendErr, syscall.EAGAIN) {
			return false
		}
		if sendErr != nil {
			_ = syscall.Shutdown(int(fd), syscall.SHUT_WR)
		}
		return true
	})
	return errors.Join(err, sendErr)
}

// withSocket returns one end of a new socket, once hand has passed on the other.
func withSocket(hand func(theirs *os.File) error) (*os.File, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	if err := hand(theirs); err != nil {
		closeFiles(ours)
		return nil, err
	}
	return ours, nil
}

// socketPair returns an end for this process, which the runtime polls, and a blocking one for a helper.
func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // macOS cannot set close-on-exec as it makes them
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	_ = syscall.SetNonblock(ends[0], true) // a blocking end would work too, at the cost of a thread
	return os.NewFile(uintptr(ends[0]), "helper"), os.NewFile(uintptr(ends[1]), "server"), nil
}
