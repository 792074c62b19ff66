package supervisor

import (
	"errors"
	"runtime"
	"syscall"
	"unsafe"
)

const prSetNoNewPrivs = 38

// keptCapabilities let root work on files of any owner, as it does in a
// container: CHOWN, DAC_OVERRIDE, FOWNER, FSETID and NET_BIND_SERVICE.
const keptCapabilities = 1<<0 | 1<<1 | 1<<3 | 1<<4 | 1<<10

// spawnConfined restricts one thread, starts the program from it, and lets the
// thread end, which leaves the supervisor beyond the reach of Landlock-scoped signals.
func spawnConfined(plan *Plan) (pid int, err error) {
	// Without this, the program could use that thread to reach the memory of the unrestricted ones.
	if err := prctl(syscall.PR_SET_DUMPABLE, 0); err != nil {
		return 0, failed("shielding the supervisor", err)
	}
	closeInheritedOnExec()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if err = confine(&plan.Confinement); err == nil {
			pid, err = spawn(plan, syscall.SysProcAttr{})
		}
	}()
	<-done
	return pid, err
}

// closeInheritedOnExec keeps out descriptors that a host left open to the server.
func closeInheritedOnExec() {
	const sysCloseRange, onExec = 436, 0x4
	_, _ = call(sysCloseRange, uintptr(server), ^uintptr(0), onExec) // older than Landlock and mount_setattr
}

func confine(confinement *Confinement) error {
	if len(confinement.Mounts) > 0 {
		if err := enterNewRoot(confinement); err != nil {
			return err
		}
	}
	if err := prctl(prSetNoNewPrivs, 1); err != nil {
		return failed("giving up new privileges", err)
	}
	if confinement.Handled != 0 {
		if err := applyLandlock(confinement); err != nil {
			return failed("applying Landlock", err)
		}
	}
	if err := dropCapabilities(); err != nil {
		return failed("dropping capabilities", err)
	}
	return failed("applying seccomp", applyFilter([]byte(confinement.Filter)))
}

func applyLandlock(confinement *Confinement) error {
	attributes := [3]uint64{uint64(confinement.Handled), 0, uint64(confinement.Scoped)}
	ruleset, err := call(sysLandlockCreate, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes))
	if err != nil {
		return err
	}
	for _, rule := range confinement.Rules {
		// A rule that is left out only takes access away.
		if place, err := locate(workingFolder, rule.Path); err == nil {
			if err := errors.Join(addRule(ruleset, place, rule.Access&confinement.Handled), syscall.Close(place)); err != nil {
				return err
			}
		}
	}
	_, err = call(sysLandlockRestrictSelf, uintptr(ruleset))
	return err
}

func addRule(ruleset, place, access int) error {
	// EXECUTE, WRITE_FILE, READ_FILE, TRUNCATE, IOCTL_DEV and RESOLVE_UNIX are all that a file can have.
	const fileRights, pathBeneath = 0x1 | 0x2 | 0x4 | 0x4000 | 0x8000 | 0x10000, 1
	if !isFolder(place) {
		access &= fileRights
	}
	rule := struct {
		access uint64
		place  int32
	}{uint64(access), int32(place)}
	_, err := call(sysLandlockAddRule, uintptr(ruleset), pathBeneath, uintptr(unsafe.Pointer(&rule)))
	return err
}

// dropCapabilities holds across exec, even for root, because no new privileges can be gained.
func dropCapabilities() error {
	const version3 = 0x20080522
	header := [2]uint32{version3}
	var sets [2]struct{ effective, permitted, inheritable uint32 }
	if _, err := call(syscall.SYS_CAPGET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets))); err != nil {
		return err
	}
	kept := sets[0].permitted & keptCapabilities
	clear(sets[:])
	sets[0].effective, sets[0].permitted = kept, kept
	_, err := call(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)))
	return err
}

func applyFilter(filter []byte) error {
	const modeFilter = 2
	program := syscall.SockFprog{Len: uint16(len(filter) / syscall.SizeofSockFilter), Filter: (*syscall.SockFilter)(unsafe.Pointer(&filter[0]))}
	_, err := call(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, modeFilter, uintptr(unsafe.Pointer(&program)))
	return err
}
