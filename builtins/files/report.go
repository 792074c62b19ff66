package files

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

const (
	// namedOmissions is how many ignored names the closing note gives.
	namedOmissions = 3
	maxNamedSize   = 30
	noteRoom       = 300
	usualLine      = 128
)

// report is one page of what a walk finds. Its cursor says where the walk goes
// on, and what has been left out so far, which the last page tells.
type report struct {
	text    []byte
	room    int
	omitted omission
	names   []string // of the first entries that were ignored
	others  bool

	from    position // where this page starts
	resumed bool
	stamp   uint32 // of the line that it has to start with
	next    *bridge.Cursor
	source  uint32 // identifies the version of what is walked, where one is known
}

// position is an entry, and a line in it.
type position struct {
	path string
	line int64
}

func newReport(call *bridge.Call) *report {
	r := &report{room: call.Budget() - noteRoom}
	cursor, resumed := call.Resume()
	if fields := strings.Split(cursor.Key, "\x00"); resumed {
		r.resumed, r.stamp, r.from, r.names = true, cursor.Stamp, position{fields[0], cursor.Offset >> 4}, fields[1:]
		r.omitted, r.others = omission(cursor.Offset&7), cursor.Offset&8 != 0
	}
	return r
}

// omit notes an entry that is left out.
func (r *report) omit(name string, why omission) {
	if r.omitted |= why; why != ignored || slices.Contains(r.names, name) {
		return
	}
	if len(r.names) < namedOmissions && len(name) <= maxNamedSize {
		r.names = append(r.names, name)
	} else {
		r.others = true
	}
}

// add puts a line on the page, or returns errEnough. The line is that of e, or the numbered one in it.
func (r *report) add(e *entry, number int64, parts ...string) error {
	start := len(r.text)
	if cap(r.text)-start < usualLine {
		r.text = slices.Grow(r.text, max(2*start, 16*usualLine)) // append would grow a long page by quarters
	}
	if start > 0 || r.resumed {
		r.text = append(r.text, '\n')
	}
	for _, part := range parts {
		r.text = append(r.text, part...)
	}
	stamp := func() uint32 { return bridge.Stamp(string(r.text[start:])) ^ r.source }
	if start == 0 && r.resumed && stamp() != r.stamp {
		return bridge.ErrSourceChanged
	}
	// The cursor spells the path out, and the page pays for that.
	if start == 0 || len(r.text)+2*(len(e.parent.prefix)+len(e.name)) <= r.room {
		return nil
	}
	flags := int64(r.omitted)
	if r.others {
		flags |= 8
	}
	r.next = &bridge.Cursor{Offset: number<<4 | flags, Key: strings.Join(append([]string{e.path()}, r.names...), "\x00"), Stamp: stamp()}
	r.text = r.text[:start]
	return errEnough
}

// result ends the page. If nothing was found it says so with nothing; reach says how to see what is ignored.
func (r *report) result(nothing, left, reach string) (bridge.Result, error) {
	switch {
	case r.next != nil:
		return bridge.Result{Text: string(r.text), More: &bridge.More{Left: left, Next: *r.next}}, nil
	case r.resumed && len(r.text) == 0:
		return bridge.Result{}, bridge.ErrSourceChanged
	}
	var notes []string
	if r.omitted&ignored != 0 {
		names := make([]string, len(r.names))
		for i, name := range r.names {
			names[i] = sandbox.Printable(name)
		}
		if r.others {
			names = append(names, "…")
		}
		notes = append(notes, fmt.Sprintf("ignored paths (%s), which %s", strings.Join(names, ", "), reach))
	}
	if r.omitted&hidden != 0 {
		notes = append(notes, "hidden files (see --allow-path and --deny-path)")
	}
	if r.omitted&unreadable != 0 {
		notes = append(notes, "some that could not be read, or lie over 200 folders deep")
	}
	text := cmp.Or(string(r.text), nothing)
	if notes != nil {
		text += "\n[left out: " + strings.Join(notes, "; ") + "]"
	}
	return bridge.Result{Text: text, Whole: true}, nil
}
