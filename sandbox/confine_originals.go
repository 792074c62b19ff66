package sandbox

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// originals are the protected files as they were when no command ran. Landlock
// cannot make them read-only inside a writable root, so a change is taken back instead.
type originals struct {
	tops  []finding // files, and folders such as .git/hooks
	files map[string]original
}

type original struct {
	standIn
	stamp changeStamp // for a file whose content cannot be kept
}

func originalOf(path string, mode fs.FileMode) (o original) {
	if o.mode = mode; mode.IsRegular() {
		if o.content = contentOf(path); o.content == nil {
			o.stamp = stampOf(path)
		}
	}
	return o
}

func (w *workplace) keepOriginals(protected []finding) originals {
	tops := slices.DeleteFunc(slices.Clone(protected), func(found finding) bool {
		name := fold(found.name)
		// The server itself writes the audit log, which is among the files that flags name.
		return withinAny(name, w.roots.protect) && !w.roots.runs(name)
	})
	kept := originals{tops: tops, files: map[string]original{}}
	w.walkProtected(tops, func(found finding, now original) { kept.files[found.path] = now })
	return kept
}

// undoChanges holds what was changed or added, and puts the originals back. What was removed runs nothing, and stays removed.
func (w *workplace) undoChanges() {
	kept := w.review.originals
	changed := map[string]finding{} // a symlink's target is met twice
	w.walkProtected(kept.tops, func(found finding, now original) {
		switch was, known := kept.files[found.path]; {
		case known && was.mode == now.mode && was.stamp == now.stamp && bytes.Equal(was.content, now.content):
		case now.mode == fs.ModeDir: // its entries are judged
		case known && was.mode == now.mode && isGitConfig(found.path) && w.differHarmlessly(found.path, was.content, now.content):
			kept.files[found.path] = now
		default:
			changed[found.path] = found
		}
	})
	w.holdAll(slices.Collect(maps.Values(changed)), "with any earlier version put back, as they could run programs outside the sandbox",
		func(path string) standIn { return kept.files[path].standIn })
}

// walkProtected follows no symlink. A folder has just the mode fs.ModeDir, or is irregular if it cannot be listed.
func (w *workplace) walkProtected(entries []finding, visit func(finding, original)) {
	for _, found := range entries {
		info, err := os.Lstat(found.path)
		if err != nil || !w.takesEffect(found) {
			continue
		}
		if !info.IsDir() {
			visit(found, originalOf(found.path, info.Mode()))
			continue
		}
		listed, err := os.ReadDir(found.path)
		if err != nil {
			visit(found, originalOf(found.path, fs.ModeIrregular))
			continue
		}
		visit(found, originalOf(found.path, fs.ModeDir))
		for _, entry := range listed {
			w.walkProtected([]finding{found.child(entry.Name())}, visit)
		}
	}
}
