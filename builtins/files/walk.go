package files

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"math"
	"math/bits"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

const (
	// readAhead is how many folders of one parent are read before their turn.
	readAhead = 8
	maxDepth  = 200
)

// omission is why an entry is left out.
type omission uint8

const (
	ignored omission = 1 << iota
	hidden
	unreadable
)

// entry is one name that a walk meets.
type entry struct {
	name string
	// key orders it among its siblings.
	key     string
	kind    fs.FileMode
	omitted omission
	parent  *folder
	inside  *folder // set on a folder that is to be entered
}

// path is from where the walk began, with slashes.
func (e *entry) path() string { return e.parent.prefix + e.name }

func (e *entry) absolute() string { return e.parent.absolute + e.name }

// folder is read once, by the walk or by a goroutine ahead of it.
type folder struct {
	prefix, absolute string // each is empty or ends in a separator
	depth            int
	rules            *ignoreRules

	reading sync.Once
	dir     *sandbox.Dir
	entries []*entry
	err     error
	users   atomic.Int32 // besides the walk
}

// retain keeps the folder open beyond the walk's visit, until release.
func (f *folder) retain() { f.users.Add(1) }

func (f *folder) release() {
	if f.users.Add(-1) < 0 && f.dir != nil {
		f.dir.Close()
	}
}

// walk goes through a tree in a stable order, reading folders in parallel.
type walk struct {
	roots *sandbox.Roots
	top   sandbox.Place
	depth int
	// keepIgnored sets the ignore files aside, and keepGit the rule on .git.
	keepIgnored, keepGit bool
	// byName sorts a folder by its name alone; otherwise whole paths are in order.
	byName bool
	// keepReserved shows the names of databases that are being served.
	keepReserved bool
	// wanted, if set, picks the entries that are not folders, by their paths.
	wanted func(prefix, name string) bool
	// resume is the path of the first entry to visit.
	resume string

	fromRoot string // the prefix that makes a path one from the root
}

// errEnough ends a walk whose page is full.
var errEnough = errors.New("enough")

// run visits every entry, those left out too, until visit fails.
func (w *walk) run(ctx context.Context, visit func(*entry) error) error {
	top := &folder{absolute: strings.TrimSuffix(w.top.Path, string(filepath.Separator)) + string(filepath.Separator), depth: 1}
	if inside, _ := filepath.Rel(w.top.Root().Path, w.top.Path); inside != "." {
		w.fromRoot = filepath.ToSlash(inside) + "/"
		if !w.keepIgnored {
			top.rules = rulesAbove(w.top.Root(), w.fromRoot)
		}
	}
	defer top.release()
	if w.read(top, w.top.OpenDir); top.err != nil {
		return top.err
	}
	var resume []string
	if w.resume != "" {
		resume = strings.Split(w.resume, "/")
	}
	if err := w.visitAll(ctx, top, resume, visit); !errors.Is(err, errEnough) {
		return err
	}
	return nil
}

func (w *walk) visitAll(ctx context.Context, f *folder, resume []string, visit func(*entry) error) error {
	entries := f.entries
	if len(resume) > 0 {
		first := slices.IndexFunc(entries, func(e *entry) bool { return e.name == resume[0] })
		if first < 0 {
			return bridge.ErrSourceChanged
		}
		entries, resume = entries[first:], resume[1:]
	}
	var waiting []*entry // the folders still to be entered
	for _, e := range entries {
		if e.inside != nil {
			waiting = append(waiting, e)
		}
	}
	started := 0
	defer func() {
		for _, e := range waiting[:started] {
			e.inside.reading.Do(func() {}) // waits for one that is under way
			e.inside.release()
		}
	}()
	for _, e := range entries {
		for ; started < min(len(waiting), readAhead); started++ {
			go w.readInside(waiting[started], waiting[started].inside)
		}
		inside := e.inside
		if inside != nil {
			if w.readInside(e, inside); inside.err != nil {
				e.omitted = unreadable
			}
		}
		var err error
		if len(resume) == 0 { // a folder on the way to where the page starts was on an earlier one
			err = visit(e)
		}
		if inside != nil && err == nil {
			err = cmp.Or(ctx.Err(), w.visitAll(ctx, inside, resume, visit))
			inside.release()
			e.inside, waiting, started = nil, waiting[1:], started-1
		}
		if resume = nil; err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) readInside(e *entry, inside *folder) {
	w.read(inside, func() (*sandbox.Dir, error) { return e.parent.dir.Sub(e.name) })
}

func (w *walk) read(f *folder, open func() (*sandbox.Dir, error)) {
	f.reading.Do(func() {
		var listed []sandbox.Entry
		if f.dir, f.err = open(); f.err == nil {
			listed, f.err = f.dir.Entries()
		}
		if f.err != nil {
			return
		}
		if !w.keepIgnored {
			f.rules = f.rules.enter(f.dir, strings.TrimSuffix(w.fromRoot+f.prefix, "/"), func(name string) bool {
				return slices.ContainsFunc(listed, func(e sandbox.Entry) bool { return e.Name() == name })
			})
		}
		readable := w.roots.ReadableIn(f.absolute)
		entries := make([]entry, 0, len(listed))
		for _, found := range listed {
			if found.IsDir() || w.wanted == nil || w.wanted(f.prefix, found.Name()) {
				entries = append(entries, entry{name: found.Name(), key: found.Name(), kind: found.Type(), parent: f})
				w.consider(&entries[len(entries)-1], readable(found.Name()))
			}
		}
		f.entries = sorted(entries)
	})
}

// consider decides whether an entry is left out, and whether it is entered.
func (w *walk) consider(e *entry, refusal error) {
	f := e.parent
	if e.kind.IsDir() && !w.byName {
		e.key += "/"
	}
	switch {
	case refusal != nil && (!w.keepReserved || !errors.Is(refusal, sandbox.ErrReserved)):
		e.omitted = hidden
	case e.name == ".git" && !w.keepGit, f.rules != nil && f.rules.ignores(w.fromRoot+e.path(), e.kind.IsDir()):
		e.omitted = ignored
	case e.kind.IsDir() && f.depth == maxDepth:
		e.omitted = unreadable
	case e.kind.IsDir() && f.depth < w.depth:
		e.inside = &folder{prefix: e.path() + "/", absolute: e.absolute() + string(filepath.Separator), depth: f.depth + 1, rules: f.rules}
	}
}

// sorted orders entries by their keys. It sorts integers that hold the first
// bytes in which keys differ, which is three times as fast, and then settles the ties.
func sorted(entries []entry) []*entry {
	shared, indexBits := math.MaxInt, bits.Len(uint(len(entries)))
	for i := range entries {
		for shared = min(shared, len(entries[i].key)); entries[i].key[:shared] != entries[0].key[:shared]; {
			shared--
		}
	}
	ranks := make([]uint64, len(entries))
	for i := range entries {
		var head [8]byte
		copy(head[:], entries[i].key[shared:])
		ranks[i] = binary.BigEndian.Uint64(head[:])>>indexBits<<indexBits | uint64(i)
	}
	slices.Sort(ranks)
	order, tied := make([]*entry, len(entries)), 0
	for i, rank := range ranks {
		order[i] = &entries[rank&(1<<indexBits-1)]
		if i+1 == len(ranks) || ranks[i+1]>>indexBits != rank>>indexBits {
			slices.SortFunc(order[tied:i+1], func(a, b *entry) int { return strings.Compare(a.key, b.key) })
			tied = i + 1
		}
	}
	return order
}
