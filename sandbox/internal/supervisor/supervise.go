//go:build unix

package supervisor

import (
	"errors"
	"syscall"
)

const roleVariable = "MCPBRIDGE_INTERNAL_ROLE"

// Supervise is the role that runs one Plan. The program's standard streams are sent before it.
const Supervise = "supervisor"

// server is the socket that a role is started with.
const server descriptor = 3

// graceMillis is the time between SIGTERM and SIGKILL, in which git, say, removes its lock files.
const graceMillis = 300

// Invocation returns the arguments and environment that give a new process of this binary a role.
func Invocation(role string) (args, env []string) {
	return []string{"mcpbridge-" + role}, []string{roleVariable + "=" + role, "GOMAXPROCS=2"}
}

func init() {
	if role, _ := syscall.Getenv(roleVariable); role == Supervise {
		supervise()
		syscall.Exit(0)
	}
}

func supervise() {
	syscall.CloseOnExec(int(server))
	var plan Plan
	if plan.streams = receiveFiles(3); plan.streams == nil || Receive(server, &plan) != nil {
		return
	}
	family, err := start(&plan)
	for _, stream := range plan.streams {
		_ = syscall.Close(int(stream))
	}
	if err != nil {
		_ = Send(server, reportOf(err))
		return
	}
	_ = Send(server, &Report{}) // a server that is gone shows in the read below
	go func() {
		_, _ = server.Read(make([]byte, 1))
		end(family)
	}()

	report := Report{ExitCode: awaitExit(family.leader)}
	report.Lingers = family.alive()
	_ = Send(server, &report)
	if report.Lingers && !plan.Linger {
		go end(family)
	}
	family.wait()
	_ = syscall.Shutdown(int(server), syscall.SHUT_WR) // sooner than exit, which first takes the mounts down
}

// receiveFiles returns the descriptors that come with the next byte, or nil if the server has gone.
func receiveFiles(count int) (files []uintptr) {
	control := make([]byte, syscall.CmsgSpace(count*4))
	_, size, _, _, err := syscall.Recvmsg(int(server), make([]byte, 1), control, 0)
	if errors.Is(err, syscall.EINTR) {
		return receiveFiles(count)
	}
	messages, _ := syscall.ParseSocketControlMessage(control[:size])
	if len(messages) != 1 {
		return nil
	}
	received, _ := syscall.ParseUnixRights(&messages[0])
	for _, file := range received {
		syscall.CloseOnExec(file)
		files = append(files, uintptr(file))
	}
	return files
}

// end signals until the process exits, which it does when the last descendant has.
func end(family *tree) {
	family.signal(syscall.SIGTERM)
	sleep(graceMillis)
	for pause := int64(1); ; pause = min(pause+1, 1000) {
		family.signal(syscall.SIGKILL)
		sleep(pause)
	}
}

// awaitExit reaps children, adopted ones too, until the given one has exited.
func awaitExit(child int) int {
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case err != nil && !errors.Is(err, syscall.EINTR):
			return -1
		case pid == child && status.Signaled():
			return 128 + int(status.Signal())
		case pid == child:
			return status.ExitStatus()
		}
	}
}

// spawn starts the program in a session of its own, where it has no terminal to prompt on.
func spawn(plan *Plan, attributes syscall.SysProcAttr) (int, error) {
	if plan.Dir != "" {
		if err := syscall.Chdir(plan.Dir); err != nil {
			return 0, failed("entering "+plan.Dir, err)
		}
	}
	attributes.Setsid = true
	pid, err := syscall.ForkExec(plan.Path, plan.Args, &syscall.ProcAttr{Env: plan.Env, Files: plan.streams, Sys: &attributes})
	return pid, failed("starting "+plan.Path, err)
}

// stepError is a system call's error with what the call was for.
type stepError struct {
	step  string
	errno syscall.Errno
}

func (e stepError) Error() string { return e.step + ": " + e.errno.Error() }
func (e stepError) Unwrap() error { return e.errno }

func failed(step string, err error) error {
	if err == nil {
		return nil
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return stepError{step, errno}
}

func reportOf(err error) *Report {
	failure, _ := errors.AsType[stepError](err)
	return &Report{Failure: failure.step, Errno: int(failure.errno)}
}

// Err returns why the program did not start, or nil.
func (r *Report) Err() error {
	if r.Failure == "" {
		return nil
	}
	return stepError{r.Failure, syscall.Errno(r.Errno)}
}

// descriptor is a blocking Stream.
type descriptor int

func (d descriptor) Read(data []byte) (int, error) {
	for {
		switch n, err := syscall.Read(int(d), data); {
		case errors.Is(err, syscall.EINTR):
		case n == 0:
			return 0, syscall.EPIPE
		default:
			return n, err
		}
	}
}

func (d descriptor) Write(data []byte) (int, error) { return syscall.Write(int(d), data) }
