package supervisor

import (
	"errors"
	"slices"
	"strconv"
	"syscall"
	"unsafe"
)

const prSetChildSubreaper = 36

// tree is a program and its descendants. Orphans among them become our children.
type tree struct{ leader int }

func start(plan *Plan) (*tree, error) {
	if err := prctl(prSetChildSubreaper, 1); err != nil {
		return nil, failed("becoming a subreaper", err)
	}
	defer ignoreStopRequests()
	if plan.Confinement.Filter != "" {
		leader, err := spawnConfined(plan)
		return &tree{leader}, err
	}
	leader, err := spawn(plan, syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL})
	return &tree{leader}, err
}

// ignoreStopRequests keeps a signal meant for the server from leaving the tree
// unwatched. It follows the spawn, since a program inherits what is ignored.
func ignoreStopRequests() {
	const ignore, maskSize = 1, 8
	action := [4]uintptr{ignore}
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM} {
		_, _ = call(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0, maskSize)
	}
}

func (*tree) alive() bool { return reap(syscall.WNOHANG) }
func (*tree) wait()       { reap(0) }

// reap collects the children that have exited, and reports whether any is left.
func reap(options int) bool {
	for {
		if pid, err := syscall.Wait4(-1, nil, options|syscall.WALL, nil); pid <= 0 && !errors.Is(err, syscall.EINTR) {
			return err == nil
		}
	}
}

// signal reaches our children and their process groups. Those further down
// become children as their parents die, so repeating it reaches all.
func (*tree) signal(signal syscall.Signal) {
	self := syscall.Getpid()
	if self == 1 { // of a PID namespace, which holds the tree and nothing else
		_ = syscall.Kill(-1, signal)
		return
	}
	var groups []int
	for _, name := range namesIn("/proc") {
		if pid, err := strconv.Atoi(name); err == nil && parentOf(name) == self {
			if group, err := syscall.Getpgid(pid); err == nil && group > 1 && !slices.Contains(groups, group) {
				groups = append(groups, group)
				_ = syscall.Kill(-group, signal)
			}
		}
	}
}

func namesIn(folder string) (names []string) {
	fd, err := syscall.Open(folder, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	buffer := make([]byte, 16<<10)
	for {
		n, _ := syscall.ReadDirent(fd, buffer)
		if n <= 0 {
			return names
		}
		_, _, names = syscall.ParseDirent(buffer[:n], -1, names)
	}
}

// parentOf reads "pid (name) state ppid ...", where the name can hold anything.
func parentOf(pid string) (parent int) {
	fd, err := syscall.Open("/proc/"+pid+"/stat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer syscall.Close(fd)
	var line [128]byte
	end, _ := syscall.Read(fd, line[:])
	at := end - 1
	for at > 0 && line[at] != ')' {
		at--
	}
	for at += len(") S "); at < end && line[at] != ' '; at++ {
		parent = parent*10 + int(line[at]-'0')
	}
	return parent
}

func sleep(millis int64) {
	left := syscall.NsecToTimespec(millis * 1e6)
	for errors.Is(syscall.Nanosleep(&left, &left), syscall.EINTR) {
		continue
	}
}
