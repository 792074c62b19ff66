package sandbox

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// heldSuffix takes a file out of effect.
	heldSuffix    = ".mcpbridge-held"
	mostHeldNamed = 5
)

// review takes out of effect the protected files that commands create, which
// the kernel cannot refuse by name. What appears while none runs is the user's.
type review struct {
	running    int
	unfinished bool // the last look missed part of the roots
	// trusted maps each path that was there when no command ran to where it led.
	trusted map[string]string
	notes   []string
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
		w.holdAll(unsafe)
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
		_, harmless = w.harmlessSettings(entry.path)
	case name == "hooks":
		hooks, err := os.ReadDir(entry.path)
		for _, hook := range hooks {
			found := entry.child(hook.Name())
			if !strings.HasSuffix(found.name, ".sample") && !strings.HasSuffix(found.name, heldSuffix) && !w.roots.allowed(fold(found.name)) {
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

func (w *workplace) holdAll(unsafe []finding) {
	var held []string
	for _, found := range unsafe {
		switch err := w.hold(found.path); {
		case err == nil:
			held = append(held, found.name)
		case !errors.Is(err, fs.ErrNotExist):
			w.review.note(fmt.Sprintf("the new %s can run programs outside the sandbox and could not be renamed (%v); tell the user", found.name, err))
		}
	}
	if len(held) > 0 {
		slices.Sort(held)
		w.review.note(fmt.Sprintf("renamed to *%s, as they could run programs outside the sandbox (--allow-path lets commands create them): %s",
			heldSuffix, nameSome(held, mostHeldNamed)))
	}
}

// hold renames a file, and replaces nothing. A repository keeps the harmless part of its configuration.
func (w *workplace) hold(path string) error {
	slot, err := w.enter(path)
	if err != nil {
		return err
	}
	defer slot.Close()
	var kept string
	if isGitConfig(fold(slot.name)) {
		kept, _ = w.harmlessSettings(path)
	}
	if info, err := slot.root.Stat("."); err == nil && info.Mode()&0o200 == 0 {
		_ = slot.root.Chmod(".", info.Mode()|0o200) // the rename reports what matters
	}
	held := *slot
	held.name += heldSuffix
	if err = renameNew(slot, &held); errors.Is(err, fs.ErrExist) {
		held.name = slot.name + "." + rand.Text()[:8] + heldSuffix
		err = renameNew(slot, &held)
	}
	if err != nil || kept == "" {
		return err
	}
	return writeNew(slot.root, slot.name, strings.NewReader(kept), nil, false)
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

// enter follows no symlink that a running command may have put on the way.
func (w *workplace) enter(path string) (*Slot, error) {
	place := Place{Path: path, anchor: filepath.Dir(path)}
	for w.fixed.inWritable(filepath.Dir(place.anchor)) {
		place.anchor = filepath.Dir(place.anchor)
	}
	return place.Enter()
}

func nameSome(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
