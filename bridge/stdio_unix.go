//go:build unix

package bridge

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const hostCheckInterval = 500 * time.Millisecond

// takeStdout moves the real stdout to a private descriptor and points descriptor 1 at stderr.
func takeStdout() (*os.File, error) {
	private, err := unix.FcntlInt(uintptr(unix.Stdout), unix.F_DUPFD_CLOEXEC, unix.Stderr+1)
	if err != nil {
		return nil, err
	}
	// Otherwise a log line to a dead host's stderr kills us before we clean up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return os.NewFile(uintptr(private), "stdout"), unix.Dup2(unix.Stderr, unix.Stdout)
}

// awaitHostDeath returns when nobody reads our output, or our parent is gone.
// The end of input cannot tell: it also comes from a host that awaits its answers.
func awaitHostDeath(ctx context.Context, protocol *os.File) {
	parent := os.Getppid()
	ticker := time.NewTicker(hostCheckInterval)
	defer ticker.Stop()
	for os.Getppid() == parent && !readerIsGone(protocol) {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func readerIsGone(file *os.File) (gone bool) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(descriptor uintptr) {
			watched := []unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLOUT}}
			_, _ = unix.Poll(watched, 0)
			gone = watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
		})
	}
	return gone
}
