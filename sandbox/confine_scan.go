package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Limits of the search for hidden and protected files.
const (
	maxScannedFolders = 200_000
	maxScanTime       = 20 * time.Second
	maxFindings       = 5000
)

// scannedFolder remembers one listing. Before each command every folder is
// checked for a change, which costs one stat, and only a changed one is listed again.
type scannedFolder struct {
	finding
	// denyOnly is set in installed packages, whose keys are published test
	// data, and which package managers must be free to move and delete.
	denyOnly bool

	stamp             folderStamp // zero if the listing cannot be trusted to last
	folders           []*scannedFolder
	hidden, protected []scannedEntry
}

type scannedEntry struct {
	finding
	symlink bool
}

// folderStamp changes with a folder's entries. It uses the change time, which no program can set.
type folderStamp struct {
	inode   uint64
	changed int64
}

// settled reports whether a later change would get a later time, given the clock's coarseness.
func (s folderStamp) settled() bool {
	tick := 20 * time.Millisecond
	if s.changed%int64(10*time.Millisecond) == 0 { // a file system that keeps no fine times
		tick = 2 * time.Second
	}
	return time.Since(time.Unix(0, s.changed)) > tick
}

// scan is one pass over the roots.
type scan struct {
	roots    *Roots
	deadline time.Time
	visited  atomic.Int64
	late     atomic.Bool
	spare    chan struct{} // one place for each further goroutine
	workers  sync.WaitGroup

	mu                sync.Mutex
	hidden, protected []scannedEntry
}

// scanInto adds to v what is hidden and protected beneath the tops.
func scanInto(v *view, roots *Roots, tops []*scannedFolder) error {
	s := &scan{roots: roots, deadline: time.Now().Add(maxScanTime), spare: make(chan struct{}, min(runtime.GOMAXPROCS(0), 8)-1)}
	for _, top := range tops {
		s.visit(top)
	}
	s.workers.Wait()
	const advice = "give --fs-root a smaller folder, or leave parts out with --deny-path"
	switch {
	case s.visited.Load() > maxScannedFolders:
		return fmt.Errorf("the roots have over %d folders, too many to search for secrets; %s", maxScannedFolders, advice)
	case s.late.Load():
		return fmt.Errorf("searching the roots for secrets took over %s; call again to go on, %s", maxScanTime, advice)
	case len(s.hidden)+len(s.protected) > maxFindings:
		return fmt.Errorf("the roots have over %d hidden or protected files; lift some with --allow-path, %s", maxFindings, advice)
	}
	v.hidden = append(v.hidden, v.resolveEntries(s.hidden, tops)...)
	v.protected = slices.DeleteFunc(v.resolveEntries(s.protected, tops), func(found finding) bool { return !v.inWritable(found.path) })
	return nil
}

// resolveEntries replaces each symlink with its target, if that is in a root.
func (v *view) resolveEntries(entries []scannedEntry, tops []*scannedFolder) (findings []finding) {
	for _, entry := range entries {
		if entry.symlink {
			v.symlinks = append(v.symlinks, entry.finding)
			target, err := filepath.EvalSymlinks(entry.path)
			if err != nil || !slices.ContainsFunc(tops, func(top *scannedFolder) bool { return holds(top.path, filepath.Dir(target)) }) {
				continue
			}
			entry.path = target
		}
		findings = append(findings, entry.finding)
	}
	slices.SortFunc(findings, func(a, b finding) int { return strings.Compare(a.path, b.path) })
	return findings
}

func (s *scan) visit(folder *scannedFolder) {
	if s.visited.Add(1) > maxScannedFolders || s.late.Load() {
		return
	}
	if stamp := stampOf(folder.path); stamp != folder.stamp || stamp == (folderStamp{}) {
		if time.Now().After(s.deadline) {
			s.late.Store(true)
			return
		}
		if !stamp.settled() {
			stamp = folderStamp{}
		}
		folder.stamp = stamp
		s.list(folder)
	}
	if len(folder.hidden)+len(folder.protected) > 0 {
		s.mu.Lock()
		s.hidden, s.protected = append(s.hidden, folder.hidden...), append(s.protected, folder.protected...)
		s.mu.Unlock()
	}
	for _, inner := range folder.folders {
		if len(inner.folders) == 0 && inner.stamp != (folderStamp{}) { // most likely one stat, not worth a goroutine
			s.visit(inner)
			continue
		}
		select {
		case s.spare <- struct{}{}:
			s.workers.Go(func() {
				s.visit(inner)
				<-s.spare
			})
		default:
			s.visit(inner)
		}
	}
}

func (s *scan) list(folder *scannedFolder) {
	known := map[string]*scannedFolder{}
	for _, inner := range folder.folders {
		known[inner.path] = inner
	}
	folder.folders, folder.hidden, folder.protected = nil, nil, nil
	entries, err := os.ReadDir(folder.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		// What cannot be searched is hidden whole, or a chmod would uncover its secrets.
		if folder.stamp = (folderStamp{}); couldEnter(folder.path) {
			folder.hidden = []scannedEntry{{finding: folder.finding}}
		}
		return
	}
	base := filepath.Base(folder.name)
	denyOnly := folder.denyOnly || base == "node_modules" || base == "site-packages" || strings.HasSuffix(folder.name, "/.git/objects")
	descend := !denyOnly || len(s.roots.deny.absolute)+len(s.roots.deny.relative) > 0
	inProtected := s.roots.Protected(folder.name)
	keys := keySearch{roots: s.roots, skip: denyOnly || strings.Contains(folder.name+"/", "/.git/")}
	for _, entry := range entries {
		path := folder.path + "/" + entry.Name()
		found := scannedEntry{finding{path, path}, entry.Type()&fs.ModeSymlink != 0}
		if folder.name != folder.path {
			found.name = folder.name + "/" + entry.Name()
		}
		if folder.denyOnly && s.roots.denied(fold(found.name)) || !folder.denyOnly && s.roots.Hidden(found.name) || keys.finds(path, entry) {
			folder.hidden = append(folder.hidden, found)
			continue
		}
		if !folder.denyOnly && (!inProtected || found.symlink) && s.roots.Protected(found.name) {
			folder.protected = append(folder.protected, found)
		}
		if entry.IsDir() && descend {
			if known[path] == nil {
				known[path] = &scannedFolder{finding: found.finding, denyOnly: denyOnly}
			}
			folder.folders = append(folder.folders, known[path])
		}
	}
}
