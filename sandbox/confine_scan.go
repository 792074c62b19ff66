package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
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

// Watching folders pays only where there are many, and from the second command on.
const (
	fewestWatched    = 200
	scansBeforeWatch = 2
)

// scannedFolder remembers one listing. Before and after each command every folder
// that is not quiet is checked, which costs one stat, and only a changed one is listed again.
type scannedFolder struct {
	finding
	// denyOnly is set in installed packages, whose keys are published test
	// data, and which package managers must be free to move and delete.
	denyOnly bool

	quiet       atomic.Bool // watched, and unchanged since it was checked
	unwatchable bool
	inode       uint64
	stamp       changeStamp // zero if the listing cannot be trusted to last
	folders     []*scannedFolder
	found       listing
}

// listing is what a folder, or all of them, hold that a rule applies to.
type listing struct {
	hidden, protected []scannedEntry
	// steering adds to the protected files those that lead git or a host to others.
	steering []scannedEntry
	held     []scannedEntry
}

type scannedEntry struct {
	finding
	symlink bool
}

// changeStamp changes with a file or a folder's entries. It uses the change time, which no program can set.
type changeStamp struct {
	inode   uint64
	changed int64
}

// settled reports whether a later change would get a later time, given the clock's coarseness.
func (s changeStamp) settled() bool {
	tick := 20 * time.Millisecond
	if s.changed%int64(10*time.Millisecond) == 0 { // a file system that keeps no fine times
		tick = 2 * time.Second
	}
	return time.Since(time.Unix(0, s.changed)) > tick
}

// scan is one pass over the roots.
type scan struct {
	*workplace
	deadline time.Time
	visited  atomic.Int64
	late     atomic.Bool
	spare    chan struct{} // one place for each further goroutine
	workers  sync.WaitGroup

	mu    sync.Mutex
	found listing
}

// scan returns what is beneath the tops; with an error, the part that it reached.
func (w *workplace) scan() (listing, error) {
	s := &scan{workplace: w, deadline: time.Now().Add(maxScanTime), spare: make(chan struct{}, min(runtime.GOMAXPROCS(0), 8)-1)}
	w.watcher.catchUp()
	for _, top := range w.tops {
		top.unwatchable = true // no watch would report that a folder above it was moved
		s.visit(top)
	}
	s.workers.Wait()
	if s.visited.Load() >= fewestWatched {
		if w.largeScans++; w.largeScans == scansBeforeWatch {
			w.watcher = newWatcher()
		}
	}
	return s.found, s.failure()
}

func (s *scan) failure() error {
	const advice = "give --fs-root a smaller folder, or leave parts out with --deny-path"
	switch {
	case s.visited.Load() > maxScannedFolders:
		return fmt.Errorf("the roots have over %d folders, too many to search for secrets; %s", maxScannedFolders, advice)
	case s.late.Load():
		return fmt.Errorf("searching the roots for secrets took over %s; call again to go on, %s", maxScanTime, advice)
	case len(s.found.hidden)+len(s.found.protected) > maxFindings:
		return fmt.Errorf("the roots have over %d hidden or protected files; lift some with --allow-path, %s", maxFindings, advice)
	}
	return nil
}

func (s *scan) visit(folder *scannedFolder) {
	if s.visited.Add(1) > maxScannedFolders || s.late.Load() {
		return
	}
	if !folder.quiet.Load() || folder.stamp == (changeStamp{}) {
		s.refresh(folder)
	}
	if found := &folder.found; len(found.hidden)+len(found.steering)+len(found.held) > 0 {
		s.mu.Lock()
		s.found.hidden, s.found.protected = append(s.found.hidden, found.hidden...), append(s.found.protected, found.protected...)
		s.found.steering, s.found.held = append(s.found.steering, found.steering...), append(s.found.held, found.held...)
		s.mu.Unlock()
	}
	for _, inner := range folder.folders {
		if len(inner.folders) == 0 && inner.stamp != (changeStamp{}) { // most likely one stat, not worth a goroutine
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

func (s *scan) refresh(folder *scannedFolder) {
	s.watcher.watch(folder)
	stamp := stampOf(folder.path)
	if stamp == folder.stamp && stamp != (changeStamp{}) {
		return
	}
	if folder.stamp = (changeStamp{}); time.Now().After(s.deadline) {
		s.late.Store(true)
		return
	}
	if stamp.inode != folder.inode { // the watches beneath went with the other folder
		folder.inode, folder.folders = stamp.inode, nil
	}
	if stamp.settled() {
		folder.stamp = stamp
	}
	s.list(folder)
}

func (s *scan) list(folder *scannedFolder) {
	known := map[string]*scannedFolder{}
	for _, inner := range folder.folders {
		known[inner.path] = inner
	}
	folder.folders, folder.found = nil, listing{}
	entries, err := os.ReadDir(folder.path)
	if errors.Is(err, fs.ErrPermission) && s.reopen(folder.path) {
		entries, err = os.ReadDir(folder.path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		// What cannot be searched is hidden whole, or a chmod would uncover its secrets.
		if folder.stamp = (changeStamp{}); couldEnter(folder.path) {
			folder.found.hidden = []scannedEntry{{finding: folder.finding}}
		}
		return
	}
	base := filepath.Base(folder.name)
	denyOnly := folder.denyOnly || base == "node_modules" || base == "site-packages" || strings.HasSuffix(folder.name, "/.git/objects")
	descend := !denyOnly || len(s.roots.deny.absolute)+len(s.roots.deny.relative) > 0
	inProtected, inRepository := s.roots.Protected(folder.name), isGitFolder(entries)
	keys := keySearch{roots: s.roots, skip: denyOnly || strings.Contains(folder.name+"/", "/.git/")}
	for _, entry := range entries {
		found := scannedEntry{folder.child(entry.Name()), entry.Type()&fs.ModeSymlink != 0}
		protected := !folder.denyOnly && (!inProtected || found.symlink) && (s.roots.Protected(found.name) ||
			inRepository && steersGit(fold(entry.Name())) && !s.roots.allowed(fold(found.name)))
		if strings.HasSuffix(found.name, heldSuffix) {
			folder.found.held, protected = append(folder.found.held, found), false
		}
		if protected || !folder.denyOnly && s.redirects(found.name, entry) {
			folder.found.steering = append(folder.found.steering, found)
		}
		if folder.denyOnly && s.roots.denied(fold(found.name)) || !folder.denyOnly && s.roots.Hidden(found.name) || keys.finds(found.path, entry) {
			folder.found.hidden = append(folder.found.hidden, found)
			continue
		}
		if protected {
			folder.found.protected = append(folder.found.protected, found)
		}
		if entry.IsDir() && descend {
			if known[found.path] == nil {
				known[found.path] = &scannedFolder{finding: found.finding, denyOnly: denyOnly}
			}
			folder.folders = append(folder.folders, known[found.path])
		}
	}
}

// redirects reports whether an entry is a .git file, or a symlink such as .cursor that stands for a folder with protected files.
func (s *scan) redirects(name string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return !entry.IsDir() && strings.EqualFold(entry.Name(), ".git") && !s.roots.allowed(fold(name))
	}
	refusal := s.roots.judgeArrival(name, fs.ModeSymlink)
	return refusal != nil && !errors.Is(refusal, errDenied) && !errors.Is(refusal, ErrSecret) && !errors.Is(refusal, ErrReserved)
}
