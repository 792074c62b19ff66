package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mcpbridge/mcpbridge/sandbox/internal/supervisor"
)

// namespaces gives each command a root of its own that holds just its view, with
// Landlock as a second wall. A keeper process holds the namespaces that commands share.
type namespaces struct {
	abi     int
	network bool
	standby standby

	mu     sync.Mutex
	keeper *os.File
}

// usesLandlock is false for the first ABI, which forbids all moves between folders.
func (n *namespaces) usesLandlock() bool { return n.abi >= abiRefer }

func (n *namespaces) protects() bool { return true }

func (n *namespaces) level() Level {
	level := Level{Name: "namespaces and seccomp", Gaps: []string{gapNewFiles}, Private: true}
	if n.usesLandlock() {
		level.Name = fmt.Sprintf("namespaces, Landlock ABI %d and seccomp", n.abi)
	}
	return level
}

func (n *namespaces) plausible() bool {
	is := func(setting, value string) bool {
		content, _ := os.ReadFile("/proc/sys/" + setting)
		return strings.TrimSpace(string(content)) == value
	}
	// A process with threads always gets EINVAL, unless a container's filter answers first.
	return errors.Is(unix.Unshare(unix.CLONE_NEWUSER), unix.EINVAL) && !is("user/max_user_namespaces", "0") &&
		(os.Geteuid() == 0 || !is("kernel/unprivileged_userns_clone", "0") && !is("kernel/apparmor_restrict_unprivileged_userns", "1"))
}

func (n *namespaces) start(cmd *exec.Cmd, v *view) (*Process, error) {
	// Abstract sockets belong to the network, and a desktop's lead out of the sandbox.
	scoped := n.network && n.abi >= abiScopes
	confinement := supervisor.Confinement{
		Pins:   v.pins(),
		Filter: syscallPolicy{internet: true, unixSockets: !n.network || scoped, truncate: true, systemV: true}.compile(),
	}
	if scoped {
		confinement.Scoped = unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	tmp := "/tmp"
	if _, isRoot := v.grantOf(tmp); isRoot {
		tmp = v.tmp
	}
	if i := slices.Index(cmd.Env, "TMPDIR="+v.tmp); i >= 0 {
		cmd.Env = slices.Clone(cmd.Env)
		cmd.Env[i] = "TMPDIR=" + tmp
	}
	confinement.Mounts = mountsFor(v, tmp)
	if n.usesLandlock() {
		confinement.Handled = handledRights(n.abi)
		confinement.Rules = []supervisor.Rule{{Path: "/", Access: readRights}, {Path: "/dev", Access: deviceRights}, {Path: "/dev/shm", Access: writeRights}}
		for _, mount := range confinement.Mounts {
			if mount.Kind == supervisor.Writable {
				confinement.Rules = append(confinement.Rules, supervisor.Rule{Path: mount.Target, Access: writeRights})
			}
		}
	}
	return startSupervised(cmd, supervisor.Plan{Linger: true, Confinement: confinement}, n.standby.instead(n.launch))
}

func mountsFor(v *view, tmp string) []supervisor.Mount {
	var mounts []supervisor.Mount
	add := func(kind int, source, target string) {
		mounts = append(mounts, supervisor.Mount{Kind: kind, Source: source, Target: target})
	}
	for _, device := range harmlessDevices {
		add(supervisor.Device, device, device)
	}
	add(supervisor.Fresh, "proc", "/proc")
	add(supervisor.Fresh, "devpts", "/dev/pts")
	add(supervisor.Fresh, "tmpfs", "/dev/shm")
	add(supervisor.Symlink, "pts/ptmx", "/dev/ptmx")
	add(supervisor.Symlink, "/proc/self/fd", "/dev/fd")
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		add(supervisor.Symlink, fmt.Sprint("/proc/self/fd/", fd), "/dev/"+name)
	}
	fixed := len(mounts)

	add(supervisor.Writable, v.tmp, tmp)
	for _, g := range v.grants {
		if g.writable {
			add(supervisor.Writable, g.path, g.path)
		} else {
			add(supervisor.ReadOnly, g.path, g.path)
		}
	}
	for link, target := range v.links {
		if _, covered := v.grantOf(link); !covered {
			add(supervisor.Symlink, target, link)
		}
	}
	granted := len(mounts)
	for _, found := range v.protected {
		add(supervisor.Protect, "", found.path)
	}
	for _, found := range v.hidden {
		mode := "0" // git takes a file that it may not look for as unchanged, and an absent one as deleted
		if slices.ContainsFunc(mounts[fixed:granted], func(m supervisor.Mount) bool { return holds(found.path, m.Target) }) {
			mode = "0111"
		}
		add(supervisor.Hide, mode, found.path)
	}
	// Folders go before what lies in them, so that the innermost decides.
	slices.SortStableFunc(mounts[fixed:], func(a, b supervisor.Mount) int { return cmp.Compare(a.Target, b.Target) })
	return mounts
}

// launch has the keeper start a supervisor, replacing a keeper that has died.
func (n *namespaces) launch() (*os.File, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return withSocket(func(theirs *os.File) (err error) {
		if n.keeper != nil && sendFiles(n.keeper, theirs) == nil {
			return nil
		}
		closeFiles(n.keeper)
		if n.keeper, err = startKeeper(n.network); err != nil {
			return err
		}
		return sendFiles(n.keeper, theirs)
	})
}

func (n *namespaces) close() {
	n.standby.dismiss()
	n.mu.Lock()
	defer n.mu.Unlock()
	closeFiles(n.keeper)
	n.keeper = nil
}

func startKeeper(network bool) (*os.File, error) {
	attributes := syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_NET_ADMIN},
	}
	if !network {
		attributes.Cloneflags |= syscall.CLONE_NEWNET
	}
	if os.Geteuid() == 0 { // root may keep every owner as it is, unless it lacks the capability
		attributes.UidMappings, attributes.GidMappings = allIDs("uid_map"), allIDs("gid_map")
		if keeper, err := launchRole(supervisor.Keep, attributes); err == nil {
			return keeper, nil
		}
	}
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	return launchRole(supervisor.Keep, attributes)
}

// allIDs maps each ID that exists in our own namespace to itself.
func allIDs(table string) (mappings []syscall.SysProcIDMap) {
	content, _ := os.ReadFile("/proc/self/" + table)
	for line := range strings.Lines(string(content)) {
		var first, outside, count int
		if _, err := fmt.Sscan(line, &first, &outside, &count); err == nil {
			mappings = append(mappings, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: count})
		}
	}
	return mappings
}
