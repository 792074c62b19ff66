package sandbox

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// standbyLife is short because a supervisor's namespace holds a copy of the machine's mounts.
const standbyLife = 2 * time.Minute

// standby keeps one supervisor started ahead of the next command, which is then
// spared the start of a Go process. It knows nothing until it gets its plan.
type standby struct {
	mu     sync.Mutex
	socket *os.File
	expiry *time.Timer
}

// instead returns a launcher that hands over the waiting supervisor, and starts the next.
func (s *standby) instead(launch launcher) launcher {
	return func() (socket *os.File, err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if socket, s.socket = s.socket, nil; !isWaiting(socket) {
			closeFiles(socket)
			if socket, err = launch(); err != nil {
				return nil, err
			}
		}
		s.socket, _ = launch() // the next command will meet the error itself
		if s.expiry == nil {
			s.expiry = time.AfterFunc(standbyLife, s.dismiss)
		}
		s.expiry.Reset(standbyLife)
		return socket, nil
	}
}

func (s *standby) dismiss() {
	s.mu.Lock()
	defer s.mu.Unlock()
	closeFiles(s.socket)
	s.socket = nil
}

// isWaiting reports whether a supervisor has neither died nor reported a failure.
func isWaiting(socket *os.File) (waiting bool) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			waiting = ready == 0
		})
	}
	return waiting
}
