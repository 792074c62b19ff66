package sandbox

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// review takes out of effect the protected files that commands create, which
// the kernel cannot refuse by name. What appears while none runs is the user's.
type review struct {
	running    int
	unfinished bool // the last look missed part of the roots
	// trusted maps each path that was there when no command ran to where it led.
	trusted map[string]string
	// undoesChanges is set where commands can write the protected files that exist, which originals then holds.
	undoesChanges bool
	originals     originals
	notes         []string
}

func (r *review) active() bool { return r.running > 0 || r.unfinished }

// reviewed returns a Process that ends only when what inner made has been reviewed.
func (c *Confiner) reviewed(inner *Process) *Process {
	outer := newProcess(inner.stop)
	go func() {
		<-inner.exited
		c.reviewNow(!inner.lingers)
		outer.exitCode, outer.lingers, outer.err = inner.exitCode, inner.lingers, inner.err
		close(outer.exited)
		if <-inner.gone; inner.lingers {
			c.reviewNow(true)
		}
		close(outer.gone)
	}()
	return outer
}

func (c *Confiner) reviewNow(commandEnded bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.workplace
	if slices.ContainsFunc(w.tops, func(top *scannedFolder) bool { return w.fixed.inWritable(top.path) }) {
		if _, err := w.look(); err != nil {
			w.review.note("new hooks and host settings may have been missed: " + err.Error())
		}
	}
	if commandEnded {
		w.review.running--
	}
}

// Held says, once, which new files were taken out of effect.
func (c *Confiner) Held() (notes []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.workplace != nil {
		notes, c.workplace.review.notes = c.workplace.review.notes, nil
	}
	return notes
}

func (r *review) note(text string) {
	if !slices.Contains(r.notes, text) {
		slog.Warn("shell: " + text)
		r.notes = append(r.notes, text)
	}
}

// look searches the roots, and trusts or reviews what it finds.
func (w *workplace) look() (listing, error) {
	if w.review.running > 0 {
		w.undoChanges() // first, so that nothing new is trusted for being like a changed file
	}
	found, err := w.scan()
	steering := slices.DeleteFunc(found.steering, func(entry scannedEntry) bool {
		g, _ := w.fixed.grantOf(entry.path)
		return !g.writable
	})
	if !w.review.active() {
		w.review.trusted = map[string]string{}
		for _, entry := range slices.Concat(steering, found.hidden) {
			w.review.trusted[entry.path] = destination(entry)
		}
		return found, err
	}
	var unsafe []finding
	for _, entry := range steering {
		if led, known := w.review.trusted[entry.path]; !known || led != destination(entry) {
			unsafe = append(unsafe, w.unsafeParts(entry)...)
		}
	}
	if len(unsafe) > 0 {
		w.holdAll(unsafe, "as they could run programs outside the sandbox", w.harmlessPart)
		found, err = w.scan()
	}
	w.review.unfinished = err != nil
	return found, err
}

// destination changes when a symlink or a .git file comes to lead elsewhere.
func destination(entry scannedEntry) (where string) {
	if entry.symlink {
		where, _ = filepath.EvalSymlinks(entry.path)
	}
	if fold(filepath.Base(entry.name)) == ".git" {
		where += string(headOf(entry.path, largestReviewed)) + pointedTo(entry.path, gitPointerLabel)
	}
	return where
}

// unsafeParts returns what of a new entry could run something. What git itself makes could not.
func (w *workplace) unsafeParts(entry scannedEntry) (parts []finding) {
	harmless := false
	switch name := fold(filepath.Base(entry.name)); {
	case entry.symlink:
	case name == ".git":
		harmless = w.searches(pointedTo(entry.path, gitPointerLabel))
	case name == "commondir":
		worktrees := filepath.Dir(filepath.Dir(entry.path))
		harmless = filepath.Base(worktrees) == "worktrees" && pointedTo(entry.path, "") == filepath.Dir(worktrees)
	case isGitConfig(name):
		_, others, err := w.sortSettings(entry.path, contentOf(entry.path))
		harmless = err == nil && len(others) == 0
	case name == "hooks":
		hooks, err := os.ReadDir(entry.path)
		for _, hook := range hooks {
			found := entry.child(hook.Name())
			if w.takesEffect(found) {
				parts = append(parts, found)
			}
		}
		harmless = err == nil
	default:
		harmless = w.copiesTrusted(entry)
	}
	if !harmless {
		return []finding{entry.finding}
	}
	return parts
}

// takesEffect is for an entry of a protected folder.
func (w *workplace) takesEffect(found finding) bool {
	return !strings.HasSuffix(found.name, ".sample") && !strings.HasSuffix(found.name, heldSuffix) && !w.roots.allowed(fold(found.name))
}

// copiesTrusted is true of the project's own settings in a new worktree or clone of it.
func (w *workplace) copiesTrusted(entry scannedEntry) bool {
	content := contentOf(entry.path)
	if content == nil {
		return false
	}
	for path := range w.review.trusted {
		if filepath.Base(path) == filepath.Base(entry.path) && bytes.Equal(headOf(path, largestReviewed+1), content) {
			return true
		}
	}
	return false
}

// searches reports whether a folder is one that each look lists.
func (w *workplace) searches(path string) bool {
	folders := w.tops
	for {
		i := slices.IndexFunc(folders, func(folder *scannedFolder) bool { return holds(folder.path, path) })
		if i < 0 || folders[i].denyOnly {
			return false
		}
		if folders[i].path == path {
			return true
		}
		folders = folders[i].folders
	}
}

// reopen undoes a command's making a folder one that git can enter and a look cannot list.
func (w *workplace) reopen(folder string) bool {
	_, trusted := w.review.trusted[folder]
	info, err := os.Lstat(folder + "/.")
	if trusted || err != nil || !w.review.active() || !w.fixed.inWritable(folder) {
		return false
	}
	if !w.fixed.inWritable(filepath.Dir(folder)) { // no command can put a symlink in its place
		return os.Chmod(folder, info.Mode()|0o400) == nil
	}
	slot, err := w.enter(folder)
	if err != nil {
		return false
	}
	defer slot.Close()
	return slot.root.Chmod(slot.name, info.Mode()|0o400) == nil
}
