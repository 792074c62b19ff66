package files

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const diffContext = 3

// stretch is text that edits have left alone, with its offsets before and after them.
type stretch struct{ before, after, size int }

// through returns what is left alone by one edit and also by the next.
func through(first, second []stretch) (both []stretch) {
	for len(first) > 0 && len(second) > 0 {
		a, b := first[0], second[0]
		start, end := max(a.after, b.before), min(a.after+a.size, b.before+b.size)
		if start < end {
			both = append(both, stretch{a.before + start - a.after, b.after + start - b.before, end - start})
		}
		if end == a.after+a.size {
			first = first[1:]
		} else {
			second = second[1:]
		}
	}
	return both
}

// throughAll goes by halves, so that one edit's many stretches are not gone through for each later edit.
func throughAll(edits [][]stretch) []stretch {
	if len(edits) == 1 {
		return edits[0]
	}
	return through(throughAll(edits[:len(edits)/2]), throughAll(edits[len(edits)/2:]))
}

// changedLines compares only the lines between the stretches. On a whole file,
// udiff gives up after a hundred differences and calls all between them changed.
func changedLines(before, after string, untouched []stretch) (edits []udiff.Edit) {
	var from, to int
	compare := func(beforeEnd, afterEnd int) {
		for _, edit := range udiff.Lines(before[from:beforeEnd], after[to:afterEnd]) {
			edits = append(edits, udiff.Edit{Start: from + edit.Start, End: from + edit.End, New: edit.New})
		}
	}
	startsLine := func(text string, at int) bool { return at == 0 || text[at-1] == '\n' }
	for _, s := range untouched {
		text := before[s.before:][:s.size]
		start, end := 0, strings.LastIndexByte(text, '\n')+1
		if !startsLine(before, s.before) || !startsLine(after, s.after) {
			start = strings.IndexByte(text, '\n') + 1
		}
		if start < end {
			compare(s.before+start, s.after+start)
			from, to = s.before+end, s.after+end
		}
	}
	compare(len(before), len(after))
	return edits
}

// unifiedDiff prints edits of whole lines. That of udiff counts lines from the top for each.
func unifiedDiff(name, before string, edits []udiff.Edit) string {
	var diff strings.Builder
	fmt.Fprintf(&diff, "--- %s\n+++ %s\n", name, name)
	at, oldLine, newLine := 0, 0, 0
	for len(edits) > 0 {
		start := edits[0].Start
		for i := 0; i < diffContext && start > at; i++ {
			start = strings.LastIndexByte(before[:start-1], '\n') + 1
		}
		passed := strings.Count(before[at:start], "\n")
		var h hunk
		for at = start; len(edits) > 0 && edits[0].Start <= linesOn(before, at, 2*diffContext); edits = edits[1:] {
			h.add(' ', before[at:edits[0].Start])
			h.add('-', before[edits[0].Start:edits[0].End])
			h.add('+', edits[0].New)
			at = edits[0].End
		}
		end := linesOn(before, at, diffContext)
		h.add(' ', before[at:end])
		oldLine, newLine = oldLine+passed, newLine+passed
		fmt.Fprintf(&diff, "@@ -%d,%d +%d,%d @@\n%s", oldLine+min(h.old, 1), h.old, newLine+min(h.new, 1), h.new, h.text)
		at, oldLine, newLine = end, oldLine+h.old, newLine+h.new
	}
	return diff.String()
}

type hunk struct {
	text     []byte
	old, new int
}

func (h *hunk) add(sign byte, lines string) {
	for line := range strings.Lines(lines) {
		if h.text = append(append(h.text, sign), line...); !strings.HasSuffix(line, "\n") {
			h.text = append(h.text, "\n\\ No newline at end of file\n"...)
		}
		if sign != '+' {
			h.old++
		}
		if sign != '-' {
			h.new++
		}
	}
}

// linesOn returns the offset that is count lines past at.
func linesOn(text string, at, count int) int {
	for line := range strings.Lines(text[at:]) {
		if count--; count < 0 {
			break
		}
		at += len(line)
	}
	return at
}
