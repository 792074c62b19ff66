package supervisor

import (
	"syscall"
	"unsafe"
)

// Keep is the role that holds the user and network namespaces which all
// commands share; a Go process, having threads, cannot join them later. For each
// message on its socket it starts a supervisor on the socket that came with it.
const Keep = "keeper"

func init() {
	if role, _ := syscall.Getenv(roleVariable); role == Keep {
		keep()
		syscall.Exit(0)
	}
}

func keep() {
	syscall.CloseOnExec(int(server))
	loopbackErr := failed("bringing up the private loopback", raiseLoopback())
	for {
		files := receiveFiles(1)
		if files == nil {
			return
		}
		socket, err := descriptor(files[0]), loopbackErr
		if err == nil {
			err = startInNamespaces(socket)
		}
		if err != nil {
			_ = Send(socket, reportOf(err))
		}
		_ = syscall.Close(int(socket))
	}
}

func startInNamespaces(socket descriptor) error {
	args, env := Invocation(Supervise)
	pid, err := syscall.ForkExec("/proc/self/exe", args, &syscall.ProcAttr{
		Env: env, Files: []uintptr{0, 1, 2, uintptr(socket)},
		Sys: &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC},
	})
	if err == nil {
		go syscall.Wait4(pid, nil, 0, nil) //nolint:errcheck // only reaps
	}
	return failed("making namespaces", err)
}

// raiseLoopback does nothing on the machine's own network, where it is up already.
func raiseLoopback() error {
	socket, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(socket)
	request := struct { // ifreq
		name  [16]byte
		flags uint16
		_     [22]byte
	}{name: [16]byte{'l', 'o'}}
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(socket), syscall.SIOCGIFFLAGS, uintptr(unsafe.Pointer(&request)))
	if errno == 0 && request.flags&syscall.IFF_UP == 0 {
		request.flags |= syscall.IFF_UP
		_, _, errno = syscall.Syscall(syscall.SYS_IOCTL, uintptr(socket), syscall.SIOCSIFFLAGS, uintptr(unsafe.Pointer(&request)))
	}
	return errorOf(errno)
}
