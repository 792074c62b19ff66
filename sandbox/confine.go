package sandbox

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/userdir"
)

// ConfineOptions describe a [Confiner].
type ConfineOptions struct {
	// Roots are where commands work. With none, that is the folder that this
	// process started in, or a private one if that holds the home folder.
	Roots RootOptions
	// Network gives commands the machine's network.
	Network bool
	// Env adds variables, as NAME=value, to the few that commands get.
	Env []string
	// Disabled runs commands with all of the user's rights.
	Disabled bool
}

// Level says how commands are confined.
type Level struct {
	Name string
	// Gaps are what it does not cover.
	Gaps []string
	// Private is true if commands have a /tmp and a process list of their own,
	// and, without the network, one loopback that they share.
	Private bool
}

func (l Level) String() string {
	if len(l.Gaps) == 0 {
		return l.Name
	}
	return l.Name + ". Not covered: " + strings.Join(l.Gaps, "; ")
}

// gapNewFiles is the gap of every level that applies its rules to the files that exist as a command starts.
const gapNewFiles = "secrets that appear during a command"

// enforcer is one way to have the system hold a command to a view.
type enforcer interface {
	level() Level
	// plausible reports, without starting a process, whether start is likely to work.
	plausible() bool
	// protects reports whether it can make a file read-only inside a writable folder.
	protects() bool
	start(cmd *exec.Cmd, v *view) (*Process, error)
	close()
}

// Confiner starts commands that the kernel holds to the roots. It does nothing
// slow until the first one. Its methods are safe for concurrent use.
type Confiner struct {
	options    ConfineOptions
	roots      *Roots
	home       string     // the user's own
	candidates []enforcer // strongest first
	expected   Level

	mu        sync.Mutex
	closed    bool
	enforcer  enforcer // nil until a self-test has passed
	workplace *workplace
	latest    *view
	spare     string // stands in for a cache folder that cannot be made
}

// NewConfiner checks the options. Its errors name the flag to change.
func NewConfiner(options ConfineOptions) (*Confiner, error) {
	if options.Disabled && options.Roots.ReadOnly {
		return nil, errors.New("--read-only cannot bind a shell that has --no-sandbox; drop one of them")
	}
	c := &Confiner{options: options, home: homeFolder(), candidates: enforcers(options.Network)}
	if len(options.Roots.Write)+len(options.Roots.Read) == 0 {
		if launch := realPath("."); !c.holdsHome(launch) && !withinAny(launch, systemFolders()) {
			c.options.Roots.Write = []string{launch}
		}
	}
	var err error
	if c.roots, err = NewRoots(c.options.Roots); err != nil {
		return nil, err
	}
	if options.Disabled {
		c.expected = Level{Name: "none (--no-sandbox): commands have all of the user's rights"}
		return c, nil
	}
	for _, root := range c.roots.List() {
		if c.holdsHome(root.Path) {
			return nil, fmt.Errorf("the root %s holds the home folder, which the shell's sandbox cannot keep safe; "+
				"give --fs-root or --read-root a project's folder, or add --no-sandbox", root.Path)
		}
	}
	c.expected = Level{Name: "unavailable here, so commands need --no-sandbox"}
	if i := slices.IndexFunc(c.candidates, enforcer.plausible); i >= 0 {
		c.expected = c.candidates[i].level()
	}
	return c, nil
}

func homeFolder() string {
	if home, err := os.UserHomeDir(); err == nil {
		return realPath(home)
	}
	if account, err := user.Current(); err == nil {
		return realPath(account.HomeDir)
	}
	return realPath("/nonexistent")
}

// holdsHome ignores letter case, as the disk may.
func (c *Confiner) holdsHome(folder string) bool { return holds(fold(folder), fold(c.home)) }

// Expected returns the level that the system's settings promise, with no test of it.
func (c *Confiner) Expected() Level { return c.expected }

// Level returns the level reached, testing it on first use. The error says why commands cannot run.
func (c *Confiner) Level() (Level, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.prepare(); err != nil || c.options.Disabled {
		return c.expected, err
	}
	return c.enforcer.level(), nil
}

// prepare does the slow work once; after a failure, the next command tries again.
func (c *Confiner) prepare() (err error) {
	switch {
	case c.closed:
		return errors.New("the server is shutting down")
	case c.workplace != nil:
		return nil
	case c.options.Disabled:
		c.workplace, err = c.openWorkplace()
		return err
	}
	if c.enforcer == nil {
		if c.enforcer, err = strongestWorking(c.candidates); err != nil {
			return fmt.Errorf("commands cannot be confined on this system (%w); --no-sandbox runs them with all of the user's rights", err)
		}
		if reached := c.enforcer.level(); reached.Name != c.expected.Name {
			slog.Warn("the shell's sandbox is not the one expected", "level", reached)
		}
	}
	c.workplace, err = c.confinedWorkplace()
	return err
}

// Start runs cmd's Path, Args and standard streams as [StartProcess] does, but
// confined, with the sandbox's environment, and letting descendants go on after
// the program has exited. A relative Dir starts at the first root; Start sets it to the folder used.
func (c *Confiner) Start(cmd *exec.Cmd) (*Process, error) {
	v, err := c.survey(cmd)
	if err != nil {
		return nil, err
	}
	if c.options.Disabled {
		return startUnconfined(cmd, true)
	}
	process, err := c.enforcer.start(cmd, v)
	if err != nil {
		c.reviewNow(true)
		return nil, err
	}
	return c.reviewed(process), nil
}

// survey completes cmd and looks at the roots as they are now.
func (c *Confiner) survey(cmd *exec.Cmd) (v *view, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.prepare(); err != nil {
		return nil, err
	}
	cmd.Env = slices.Clip(c.workplace.env)
	if cmd.Dir, err = c.resolveDir(cmd.Dir); err != nil || c.options.Disabled {
		return nil, err
	}
	if v, err = c.workplace.view(); err != nil {
		return nil, err
	}
	shim, err := c.workplace.gitShimFolder(v)
	if err != nil {
		return nil, err
	}
	if shim != "" {
		cmd.Env = append(cmd.Env, "PATH="+shim+":"+lastValue(cmd.Env, "PATH"))
	}
	c.latest = v
	c.workplace.review.running++
	return v, nil
}

func (c *Confiner) resolveDir(given string) (string, error) {
	w := c.workplace
	path := absoluteFrom(w.dir, userdir.Expand(given))
	resolved := realPath(path)
	if !c.options.Disabled && !withinAny(resolved, []string{w.dir, w.home, w.tmp}) && !c.inRoots(resolved) {
		rest, inTmp := below(path, "/tmp")
		if inTmp && c.enforcer.level().Private && isDir(filepath.Join(w.tmp, rest)) {
			return path, nil
		}
		return "", fmt.Errorf("cwd %s is outside the roots; --fs-root adds one", given)
	}
	if !c.options.Disabled && c.inRoots(resolved) && c.roots.Hidden(resolved) {
		return "", fmt.Errorf("cwd %s is hidden; --allow-path and --deny-path decide that", given)
	}
	if !isDir(resolved) {
		return "", fmt.Errorf("cwd %s is not a folder; relative paths start at %s", given, w.dir)
	}
	return resolved, nil
}

func (c *Confiner) inRoots(path string) bool {
	return slices.ContainsFunc(c.roots.List(), func(root Root) bool { return holds(root.Path, path) })
}

// Close removes the temporary folders. End the commands first.
func (c *Confiner) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.enforcer != nil {
		c.enforcer.close()
	}
	if c.workplace != nil {
		c.workplace.remove()
	}
	RemoveTree(c.spare)
}
