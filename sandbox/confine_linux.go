package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/mcpbridge/mcpbridge/sandbox/internal/supervisor"
)

// The Landlock ABI versions that brought each control.
const (
	abiRefer       = 2
	abiTruncate    = 3
	abiDeviceIoctl = 5
	abiScopes      = 6
	abiUnixPaths   = 9
)

const (
	readRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	// writeRights are all but making and controlling devices.
	writeRights = (unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX<<1 - 1) &^
		(unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV)
	deviceRights = readRights | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
)

var harmlessDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

func systemFolders() []string {
	return []string{
		"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/sys", "/snap",
		"/nix/store", "/gnu/store", "/run/current-system", "/home/linuxbrew/.linuxbrew",
	}
}

func enforcers(network bool) []enforcer {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		version = 0
	}
	return linuxEnforcers(int(version), network)
}

func linuxEnforcers(abi int, network bool) []enforcer {
	if auditArchitecture() == 0 {
		return nil
	}
	candidates := []enforcer{&namespaces{abi: abi, network: network}}
	if abi > 0 {
		candidates = append(candidates, &landlock{abi: abi, network: network})
	}
	return candidates
}

// handledRights returns every right over files that an ABI knows.
func handledRights(abi int) int {
	newest := unix.LANDLOCK_ACCESS_FS_MAKE_SYM
	switch {
	case abi >= abiUnixPaths:
		newest = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	case abi >= abiDeviceIoctl:
		newest = unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	case abi >= abiTruncate:
		newest = unix.LANDLOCK_ACCESS_FS_TRUNCATE
	case abi >= abiRefer:
		newest = unix.LANDLOCK_ACCESS_FS_REFER
	}
	return newest<<1 - 1
}

// landlock confines without namespaces, which stock Ubuntu and many containers refuse.
type landlock struct {
	abi     int
	network bool
	standby standby
}

func (l *landlock) plausible() bool { return true }
func (l *landlock) protects() bool  { return false }
func (l *landlock) close()          { l.standby.dismiss() }

func (l *landlock) level() Level {
	gaps := []string{
		"read-only files inside writable roots (git hooks and the like are put back afterwards)", gapNewFiles,
		"modes and times of files outside", "/dev/shm", "other processes' command lines",
	}
	if l.abi < abiScopes {
		gaps = append(gaps, "signals to them")
	}
	return Level{Name: fmt.Sprintf("Landlock ABI %d and seccomp, without namespaces", l.abi), Gaps: gaps}
}

func (l *landlock) start(cmd *exec.Cmd, v *view) (*Process, error) {
	if err := refuseExposedSecrets(v); err != nil {
		return nil, err
	}
	confinement := supervisor.Confinement{
		Handled: handledRights(l.abi),
		Filter: syscallPolicy{
			internet: l.network, unixSockets: l.abi >= abiUnixPaths, truncate: l.abi >= abiTruncate,
		}.compile(),
		Rules: []supervisor.Rule{
			{Path: "/proc", Access: readRights},
			{Path: v.tmp, Access: writeRights},
			// Python's multiprocessing keeps its semaphores there.
			{Path: realPath("/dev/shm"), Access: writeRights &^ (unix.LANDLOCK_ACCESS_FS_READ_DIR | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX)},
		},
	}
	if l.abi >= abiScopes {
		confinement.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	for _, device := range harmlessDevices {
		confinement.Rules = append(confinement.Rules, supervisor.Rule{Path: device, Access: deviceRights})
	}
	for _, g := range v.grants {
		if g.writable {
			confinement.Rules = append(confinement.Rules, supervisor.Rule{Path: g.path, Access: writeRights})
		} else {
			confinement.Rules = appendReadRules(confinement.Rules, g.path, v.hidden)
		}
	}
	return startSupervised(cmd, supervisor.Plan{Linger: true, Confinement: confinement}, l.standby.instead(launchSupervisor))
}

// appendReadRules grants a tree less what is hidden in it. Landlock cannot take
// a right away further down, so each folder on the way is granted entry by entry.
func appendReadRules(rules []supervisor.Rule, path string, hidden []finding) []supervisor.Rule {
	var inside []finding
	for _, found := range hidden {
		if found.path == path {
			return rules
		}
		if holds(path, found.path) {
			inside = append(inside, found)
		}
	}
	if len(inside) == 0 {
		return append(rules, supervisor.Rule{Path: path, Access: readRights})
	}
	rules = append(rules, supervisor.Rule{Path: path, Access: unix.LANDLOCK_ACCESS_FS_READ_DIR})
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			rules = appendReadRules(rules, filepath.Join(path, entry.Name()), inside)
		}
	}
	return rules
}

// refuseExposedSecrets is for writable roots, which must be granted whole or new files would be unreadable.
func refuseExposedSecrets(v *view) error {
	const mostNamed = 10
	var exposed []string
	for _, found := range v.hidden {
		if v.inWritable(found.path) {
			exposed = append(exposed, found.name)
		}
	}
	if exposed = slices.Compact(exposed); len(exposed) == 0 {
		return nil
	}
	return fmt.Errorf("this system refuses user namespaces, so the sandbox cannot hide these from commands: %s. "+
		"Move them out of the roots, or let commands read them with --allow-path (and no --deny-path)", nameSome(exposed, mostNamed))
}
