package sandbox

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/userdir"
)

// workplace is what all of a Confiner's commands share.
type workplace struct {
	dir string // where they start
	env []string

	home, tmp string // private; the home folder outlasts the server
	roots     *Roots
	fixed     view   // all but what a scan finds
	git       string // the user's own, or ""

	tops       []*scannedFolder
	largeScans int
	watcher    *watcher
	review     review
}

func (w *workplace) view() (*view, error) {
	found, err := w.look()
	if err != nil {
		return nil, err
	}
	v := w.fixed
	v.held = found.held
	v.hidden = slices.Concat(v.hidden, w.resolveEntries(&v, found.hidden))
	protected := slices.DeleteFunc(w.resolveEntries(&v, found.protected), func(found finding) bool { return !v.inWritable(found.path) })
	v.protected = slices.Concat(protected, v.protected)
	if w.review.undoesChanges && w.review.running == 0 {
		w.review.originals = w.keepOriginals(v.protected)
	}
	return &v, nil
}

// resolveEntries replaces each symlink with its target, if that is in a root, and notes the link in v.
func (w *workplace) resolveEntries(v *view, entries []scannedEntry) (findings []finding) {
	for _, entry := range entries {
		if entry.symlink {
			v.symlinks = append(v.symlinks, entry.finding)
			target, err := filepath.EvalSymlinks(entry.path)
			if err != nil || !w.inTops(filepath.Dir(target)) {
				continue
			}
			entry.path = target
		}
		findings = append(findings, entry.finding)
	}
	slices.SortFunc(findings, func(a, b finding) int { return strings.Compare(a.path, b.path) })
	return findings
}

func (w *workplace) inTops(path string) bool {
	return slices.ContainsFunc(w.tops, func(top *scannedFolder) bool { return holds(top.path, path) })
}

// openWorkplace is for commands that are not confined.
func (c *Confiner) openWorkplace() (w *workplace, err error) {
	w = &workplace{env: slices.Concat(environmentLessSecrets(), []string{"PATH=" + UserPath()}, unattendedEnv, c.options.Env)}
	w.dir, err = c.startFolder()
	return w, err
}

func (c *Confiner) startFolder() (string, error) {
	if roots := c.roots.List(); len(roots) > 0 {
		return roots[0].Path, nil
	}
	return c.lastingFolder("work")
}

func (c *Confiner) confinedWorkplace() (*workplace, error) {
	w := &workplace{roots: c.roots, review: review{undoesChanges: !c.enforcer.protects()}}
	if err := c.makePrivateFolders(w); err != nil {
		w.remove()
		return nil, fmt.Errorf("cannot make the shell's private folders (check TMPDIR and XDG_CACHE_HOME): %w", err)
	}
	v := &w.fixed
	v.tmp, v.links, v.grants = w.tmp, map[string]string{}, []grant{{w.home, true}}
	for _, root := range c.roots.List() {
		v.grants = append(v.grants, grant{root.Path, root.Writable})
		top := finding{root.Path, root.Path}
		if parent := filepath.Dir(root.Path); !c.inRoots(parent) || c.roots.Hidden(parent) {
			w.tops = append(w.tops, &scannedFolder{finding: top})
		}
		if root.Writable && c.roots.Protected(root.Path) {
			v.protected = append(v.protected, top)
		}
	}
	if len(w.tops) == 0 {
		v.grants = append(v.grants, grant{w.dir, true})
	}
	for _, given := range slices.Concat(c.options.Roots.Write, c.options.Roots.Read) {
		if spelling, err := filepath.Abs(userdir.Expand(given)); err == nil {
			v.follow(spelling)
		}
	}
	c.addGitFolders(w)
	if self, err := os.Executable(); err == nil && selfRunsByPath && v.inWritable(realPath(self)) {
		v.protected = append(v.protected, finding{realPath(self), self})
	}
	borrowed := c.allowToolchains(v)
	w.git = findGit(v)
	c.hideOutsideRoots(v)
	w.env = c.confinedEnvironment(w)
	if err := c.furnishHome(w, borrowed); err != nil {
		slog.Warn("the shell's private home folder is incomplete", "folder", w.home, "error", err)
	}
	return w, nil
}

func (c *Confiner) makePrivateFolders(w *workplace) (err error) {
	if w.tmp, err = os.MkdirTemp(temporaryParent(), "mcpbridge-shell-"); err != nil {
		return err
	}
	w.tmp = realPath(w.tmp)
	if w.home, err = c.lastingFolder("home"); err != nil {
		return err
	}
	w.dir, err = c.startFolder()
	return err
}

// lastingFolder makes a private folder that belongs to the first root, so that
// one project's commands cannot poison another's caches.
func (c *Confiner) lastingFolder(name string) (string, error) {
	owner := "no-root"
	if roots := c.roots.List(); len(roots) > 0 {
		sum := sha256.Sum256([]byte(roots[0].Path))
		owner = hex.EncodeToString(sum[:8])
	}
	cache, err := userdir.Cache()
	folder := filepath.Join(cache, "shell", owner, name)
	if err == nil {
		err = os.MkdirAll(folder, 0o700)
	}
	if err != nil { // as in a container with no home folder
		if c.spare == "" {
			slog.Warn("the shell's caches will not outlast the server", "error", err)
			if c.spare, err = os.MkdirTemp("", "mcpbridge-cache-"); err != nil {
				return "", err
			}
		}
		folder = filepath.Join(c.spare, name)
		err = os.MkdirAll(folder, 0o700)
	}
	return realPath(folder), err
}

// furnishHome links the roots and toolchains that lie in the user's home folder
// from the private one, so that ~/.rustup and ~/project mean what they do outside.
// Commands own that folder, so it is only touched through an os.Root.
func (c *Confiner) furnishHome(w *workplace, borrowed []string) error {
	home, err := os.OpenRoot(w.home)
	if err != nil {
		return err
	}
	defer home.Close()
	for _, name := range offlineCaches {
		if _, err := home.Readlink(name); err == nil && c.options.Network {
			_ = home.Remove(name) // downloads need a folder that can be written
		}
	}
	for _, root := range c.roots.List() {
		borrowed = append(borrowed, root.Path)
	}
	for _, path := range borrowed {
		if name, inHome := below(path, c.home); inHome && home.MkdirAll(filepath.Dir(name), 0o700) == nil {
			_ = home.Symlink(path, name) // what is there already stays
		}
	}
	return writeGitConfig(home, c.userGitConfig(w))
}

func (w *workplace) remove() {
	w.watcher.close()
	w.watcher = nil
	RemoveTree(w.tmp)
}

// replaceIn writes a file in one step.
func replaceIn(home *os.Root, path, content string, mode fs.FileMode) error {
	draft := path + "." + rand.Text()
	return errors.Join(home.MkdirAll(filepath.Dir(path), 0o700), home.WriteFile(draft, []byte(content), mode), home.Rename(draft, path))
}

// temporaryParent leaves room for a Unix socket, such as Python's multiprocessing
// makes, whose whole path may have 104 bytes. macOS's own folder leaves too little.
func temporaryParent() string {
	const longest = 32
	if parent := os.TempDir(); len(realPath(parent)) <= longest || !isDir("/tmp") {
		return parent
	}
	return "/tmp"
}
