package sandbox

import (
	"os/exec"
	"slices"

	"github.com/mcpbridge/mcpbridge/sandbox/internal/seatbelt"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// systemFolders leaves out /System itself, whose Volumes/Data is the whole disk.
func systemFolders() []string {
	return []string{
		"/usr", "/bin", "/sbin", "/private/etc", "/private/var/select", "/private/var/db/dyld", "/private/var/db/timezone",
		"/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Library/Apple", "/Library/Developer",
		"/Library/Frameworks", "/Library/Java", "/Library/Perl", "/Library/Preferences/com.apple.dt.Xcode.plist",
		"/Applications/Xcode.app", "/nix/store",
	}
}

func enforcers(network bool) []enforcer { return []enforcer{seatbeltEnforcer{network}} }

type seatbeltEnforcer struct{ network bool }

func (seatbeltEnforcer) plausible() bool { return exists(sandboxExec) }
func (seatbeltEnforcer) protects() bool  { return true }
func (seatbeltEnforcer) close()          {}

func (seatbeltEnforcer) level() Level {
	return Level{Name: "Seatbelt", Gaps: []string{gapNewFiles, "names and sizes of files outside", "shared memory", "other programs' mktemp files"}}
}

func (s seatbeltEnforcer) start(cmd *exec.Cmd, v *view) (*Process, error) {
	policy := seatbelt.Policy{Writable: []string{v.tmp}, Pinned: v.pins(), Network: s.network}
	for _, g := range v.grants {
		if g.writable {
			policy.Writable = append(policy.Writable, g.path)
		} else {
			policy.Readable = append(policy.Readable, g.path)
		}
	}
	for _, found := range v.hidden {
		policy.Hidden = append(policy.Hidden, found.path)
	}
	for _, found := range v.protected {
		policy.Protected = append(policy.Protected, found.path)
	}
	return startUnconfined(&exec.Cmd{
		Path: sandboxExec, Args: slices.Concat([]string{sandboxExec}, policy.Arguments(), []string{cmd.Path}, cmd.Args[1:]),
		Env: cmd.Env, Dir: cmd.Dir, Stdin: cmd.Stdin, Stdout: cmd.Stdout, Stderr: cmd.Stderr, Err: cmd.Err,
	}, true)
}
