// Package seatbelt writes the profile that macOS's sandbox-exec enforces. It
// makes no system call, so its tests run everywhere.
package seatbelt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Policy lists real, absolute paths. Where they nest, the innermost decides.
type Policy struct {
	Readable, Writable []string
	Hidden, Protected  []string
	// Pinned cannot be renamed or removed, though what is in them can.
	Pinned  []string
	Network bool
}

// base names no service that could start a program outside the sandbox or open
// the keychain, and no sysctl that shows another process's environment.
const base = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max")
  (sysctl-name-prefix "net.routetable.") (sysctl-name-prefix "vm.") (sysctl-name-prefix "sysctl.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ngroups" "kern.secure_kernel" "kern.usrstack64" "kern.version")
  (sysctl-name "kern.ipc.somaxconn" "kern.sysv.semmns"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center") (global-name "com.apple.logd")
  (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.PowerManagement.control"))
(allow ipc-posix-sem ipc-posix-shm)
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
; mktemp prefers the user's temporary folder to TMPDIR.
(allow file-read* file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/tmp\."))
(allow system-socket (socket-domain AF_UNIX))
`

const network = `(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip "*:*"))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow mach-lookup
  (global-name "com.apple.dnssd.service") (global-name "com.apple.networkd") (global-name "com.apple.ocspd")
  (global-name "com.apple.trustd") (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
`

// Each rule has $ for its path. Of the rules that match, the last decides.
const (
	readable  = "(allow file-read* (subpath $))\n(deny file-write* (subpath $))\n"
	writable  = "(allow file-read* file-write* (subpath $))\n(allow network-bind network-inbound network-outbound (subpath $))\n"
	protected = "(deny file-write* file-link (subpath $))\n"
	hidden    = "(deny file-read* file-write* file-link (subpath $))\n"
	pinned    = "(deny file-write-unlink (literal $))\n"
)

// Arguments returns those for sandbox-exec, up to the command. Paths travel as
// parameters, so that no name can be read as part of the profile.
func (p Policy) Arguments() (arguments []string) {
	type rule struct{ text, path string }
	var rules []rule
	add := func(text string, paths []string) {
		for _, path := range paths {
			rules = append(rules, rule{text, path})
		}
	}
	add(readable, p.Readable)
	add(writable, p.Writable)
	add(protected, p.Protected)
	add(hidden, p.Hidden)
	slices.SortStableFunc(rules, func(a, b rule) int { return cmp.Compare(a.path, b.path) })
	add(pinned, slices.Concat(p.Pinned, p.Writable))

	var profile strings.Builder
	profile.WriteString(base)
	if p.Network {
		profile.WriteString(network)
	}
	for i, rule := range rules {
		profile.WriteString(strings.ReplaceAll(rule.text, "$", fmt.Sprintf(`(param "P%d")`, i)))
		arguments = append(arguments, "-D", fmt.Sprintf("P%d=%s", i, rule.path))
	}
	return append(arguments, "-p", profile.String(), "--")
}
