package sandbox

import (
	"encoding/binary"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// syscallPolicy says which calls are safe, because a namespace or Landlock governs them.
type syscallPolicy struct {
	internet    bool
	unixSockets bool
	truncate    bool
	systemV     bool // shared memory, semaphores and queues
}

// Offsets in the kernel's seccomp_data. An argument's low half comes first on both architectures.
const (
	offsetNumber       = 0
	offsetArchitecture = 4
	offsetArguments    = 16
)

// Numbers that not every architecture's constants have.
const (
	amd64Open = 2
	x32Calls  = 0x40000000
)

func auditArchitecture() uint32 {
	switch runtime.GOARCH {
	case "amd64":
		return unix.AUDIT_ARCH_X86_64
	case "arm64":
		return unix.AUDIT_ARCH_AARCH64
	}
	return 0
}

// filter is a classic BPF program. Each piece either returns or falls through to the next.
type filter []unix.SockFilter

func load(offset uint32) filter {
	return filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

func loadArgument(index, mask uint32) filter {
	return append(load(offsetArguments+8*index), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask})
}

func allowCall() filter { return filter{{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}} }

func refuseCall(errno unix.Errno) filter {
	return filter{{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
}

// when runs the pieces if the loaded value passes the comparison.
func (f filter) when(comparison uint16, value uint32, pieces ...filter) filter {
	body := slices.Concat(pieces...)
	return append(append(f, unix.SockFilter{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jf: uint8(len(body))}), body...)
}

func (f filter) on(value uint32, pieces ...filter) filter {
	return f.when(unix.BPF_JEQ, value, pieces...)
}

func (f filter) refusing(errno unix.Errno, values ...uint32) filter {
	for _, value := range values {
		f = f.on(value, refuseCall(errno))
	}
	return f
}

func (p syscallPolicy) compile() string {
	// Calls of another architecture have other numbers, and would pass every rule.
	program := append(load(offsetArchitecture).on(auditArchitecture(), p.calls()), refuseCall(unix.ENOSYS)...)
	encoded, _ := binary.Append(nil, binary.NativeEndian, program) // fails only for types of no fixed size
	return string(encoded)
}

func (p syscallPolicy) calls() filter {
	f := load(offsetNumber).when(unix.BPF_JGE, x32Calls, refuseCall(unix.ENOSYS)).
		on(unix.SYS_SOCKET, p.socketFamilies()).
		// io_uring makes sockets without the socket call, and keyrings hold the user's secrets.
		refusing(unix.ENOSYS, unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY).
		refusing(unix.EPERM, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG)
	if !p.unixSockets { // one of a datagram pair can still send to any address
		const typeMask = 0xf
		f = f.on(unix.SYS_SOCKETPAIR, loadArgument(1, typeMask).on(unix.SOCK_STREAM, allowCall()).on(unix.SOCK_SEQPACKET, allowCall()), refuseCall(unix.EAFNOSUPPORT))
	}
	if !p.systemV {
		f = f.refusing(unix.ENOSYS, systemVCalls...)
	}
	if !p.truncate { // opening for writing is governed; truncating without it is not
		truncatingOpen := func(flags uint32) filter {
			return append(loadArgument(flags, unix.O_TRUNC|unix.O_ACCMODE).refusing(unix.EACCES, unix.O_TRUNC, unix.O_TRUNC|unix.O_ACCMODE), allowCall()...)
		}
		f = f.refusing(unix.EACCES, unix.SYS_TRUNCATE).refusing(unix.ENOSYS, unix.SYS_OPENAT2).on(unix.SYS_OPENAT, truncatingOpen(2))
		if runtime.GOARCH == "amd64" {
			f = f.on(amd64Open, truncatingOpen(1))
		}
	}
	return append(f, allowCall()...)
}

// systemVCalls leaves out semop, which carries no data and which 386 lacks.
var systemVCalls = []uint32{
	unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMCTL,
	unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
}

// socketFamilies refuses by family, since Landlock's network rules miss protocols such as multipath TCP.
func (p syscallPolicy) socketFamilies() filter {
	const whole = 1<<32 - 1
	f := loadArgument(0, whole)
	if p.unixSockets {
		f = f.on(unix.AF_UNIX, allowCall())
	}
	if p.internet {
		f = f.on(unix.AF_INET, allowCall()).on(unix.AF_INET6, allowCall())
	} else {
		f = f.refusing(unix.ENETUNREACH, unix.AF_INET, unix.AF_INET6)
	}
	// Programs list the interfaces through routing sockets.
	f = f.on(unix.AF_NETLINK, loadArgument(2, whole).on(unix.NETLINK_ROUTE, allowCall()))
	return append(f, refuseCall(unix.EAFNOSUPPORT)...)
}
