//go:build unix

package supervisor

// Plan tells a supervisor what to run.
type Plan struct {
	Path, Dir string
	Args, Env []string
	// Linger lets descendants go on after the program has exited.
	Linger bool
	// Confinement is for Linux alone.
	Confinement Confinement

	streams []uintptr
}

// Confinement is what the kernel is asked to enforce on the program. The
// server decides all of it. No path in it may pass through a symlink.
type Confinement struct {
	// Mounts, in order, make up a new root. They need the namespaces that the keeper gives.
	Mounts []Mount
	// Pins are paths that cannot be renamed or removed.
	Pins []string

	// Handled and Scoped are Landlock's bit masks. With no Handled, Landlock is not used.
	Handled, Scoped int
	Rules           []Rule

	// Filter is a seccomp program. With none, nothing at all is confined.
	Filter string
}

// Mount puts something at Target in the new root.
type Mount struct {
	Kind           int
	Source, Target string
}

// The kinds of Mount. One whose source, or whose subject in the new root, is gone is skipped.
const (
	Writable = iota // Source, from the old root
	ReadOnly
	Device
	Symlink // to Source
	Fresh   // a new file system of the type Source
	Hide    // what is at Target; a folder gets the mode Source
	Protect
)

// Rule grants Landlock's rights beneath a path, if it exists.
type Rule struct {
	Path   string
	Access int
}

func (p *Plan) fields(c *codec) {
	c.text(&p.Path)
	c.text(&p.Dir)
	list(c, &p.Args, c.text)
	list(c, &p.Env, c.text)
	c.flag(&p.Linger)
	confinement := &p.Confinement
	list(c, &confinement.Mounts, func(mount *Mount) {
		c.number(&mount.Kind)
		c.text(&mount.Source)
		c.text(&mount.Target)
	})
	list(c, &confinement.Pins, c.text)
	c.number(&confinement.Handled)
	c.number(&confinement.Scoped)
	list(c, &confinement.Rules, func(rule *Rule) {
		c.text(&rule.Path)
		c.number(&rule.Access)
	})
	c.text(&confinement.Filter)
}

// Report is a supervisor's answer. It sends one when the program has started
// or could not, one when the program has exited, and closes its socket when no descendant is left.
type Report struct {
	Failure  string // the step that failed
	Errno    int
	ExitCode int  // 128 plus the signal's number, if one ended the program
	Lingers  bool // descendants are still running
}

func (r *Report) fields(c *codec) {
	c.text(&r.Failure)
	c.number(&r.Errno)
	c.number(&r.ExitCode)
	c.flag(&r.Lingers)
}
