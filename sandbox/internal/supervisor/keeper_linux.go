package supervisor

import (
	"errors"
	"syscall"
	"unsafe"
)

// Keep is the role that holds the user and network namespaces which all
// commands share; a Go process, having threads, cannot join them later. For each
// message on its socket it starts a supervisor on the descriptors that came with it.
const Keep = "keeper"

const filesPerSupervisor = 4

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
		files, err := receiveFiles()
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if len(files) != filesPerSupervisor {
			return
		}
		if err = loopbackErr; err == nil {
			err = startInNamespaces(files)
		}
		if socket := descriptor(files[server]); err != nil && Receive(socket, new(Plan)) == nil {
			_ = Send(socket, reportOf(err))
		}
		for _, file := range files {
			_ = syscall.Close(int(file))
		}
	}
}

func startInNamespaces(files []uintptr) error {
	args, env := Invocation(Supervise)
	pid, err := syscall.ForkExec("/proc/self/exe", args, &syscall.ProcAttr{Env: env, Files: files, Sys: &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC,
	}})
	if err == nil {
		go syscall.Wait4(pid, nil, 0, nil) //nolint:errcheck // only reaps
	}
	return failed("making namespaces", err)
}

func receiveFiles() (files []uintptr, err error) {
	control := make([]byte, syscall.CmsgSpace(filesPerSupervisor*4))
	_, size, _, _, err := syscall.Recvmsg(int(server), make([]byte, 1), control, syscall.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if len(messages) == 0 {
		return nil, err
	}
	received, err := syscall.ParseUnixRights(&messages[0])
	for _, file := range received {
		files = append(files, uintptr(file))
	}
	return files, err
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
