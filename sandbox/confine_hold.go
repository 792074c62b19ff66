package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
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

// standIn is what takes a held file's place. With nil content, nothing does.
type standIn struct {
	content []byte
	mode    fs.FileMode
}

// holdAll holds files, and notes that with the reason.
func (w *workplace) holdAll(unsafe []finding, reason string, standInFor func(path string) standIn) {
	var held []string
	for _, found := range unsafe {
		switch err := w.hold(found.path, standInFor(found.path)); {
		case err == nil:
			held = append(held, found.name)
		case !errors.Is(err, fs.ErrNotExist):
			w.review.note(fmt.Sprintf("the new %s can run programs outside the sandbox and could not be set aside (%v); tell the user", found.name, err))
		}
	}
	if len(held) > 0 {
		slices.Sort(held)
		w.review.note(fmt.Sprintf("renamed to *%s, %s (--allow-path lifts that; the user can rename their own back once no job runs): %s",
			heldSuffix, reason, nameSome(held, mostHeldNamed)))
	}
}

// hold renames a file, and replaces nothing.
func (w *workplace) hold(path string, instead standIn) error {
	slot, err := w.enter(path)
	if err != nil {
		return err
	}
	defer slot.Close()
	if info, err := slot.root.Stat("."); err == nil && info.Mode()&0o200 == 0 {
		_ = slot.root.Chmod(".", info.Mode()|0o200) // the rename reports what matters
	}
	held := *slot
	held.name += heldSuffix
	if err = renameNew(slot, &held); errors.Is(err, fs.ErrExist) {
		held.name = slot.name + "." + rand.Text()[:8] + heldSuffix
		err = renameNew(slot, &held)
	}
	if err != nil || instead.content == nil {
		return err
	}
	file, err := slot.root.OpenFile(slot.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, instead.mode.Perm())
	if err != nil {
		return err
	}
	_ = file.Chmod(instead.mode) // FAT and some shares have no modes
	_, err = file.Write(instead.content)
	return errors.Join(err, file.Sync(), file.Close())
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
