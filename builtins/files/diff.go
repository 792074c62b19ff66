package files

import (
	"fmt"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

const (
	diffContext = 3
	// maxComparedLines bounds udiff, which takes about 100 bytes a line.
	maxComparedLines = 200_000
)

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
		for _, edit := range compareLines(before[from:beforeEnd], after[to:afterEnd]) {
			edits = append(edits, udiff.Edit{Start: from + edit.Start, End: from + edit.End, New: edit.New})
		}
	}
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

func startsLine(text string, at int) bool { return at == 0 || text[at-1] == '\n' }

// compareLines takes very many lines for one change, less those that are the same at either end.
func compareLines(before, after string) []udiff.Edit {
	if strings.Count(before, "\n")+strings.Count(after, "\n") <= maxComparedLines {
		return udiff.Lines(before, after)
	}
	if before == after {
		return nil
	}
	head, _ := sharedEnds(before, after)
	head = strings.LastIndexByte(before[:head], '\n') + 1
	_, tail := sharedEnds(before[head:], after[head:])
	for tail > 0 && (!startsLine(before, len(before)-tail) || !startsLine(after, len(after)-tail)) {
		tail--
	}
	return []udiff.Edit{{Start: head, End: len(before) - tail, New: after[head : len(after)-tail]}}
}

// unifiedDiff prints edits of whole lines. That of udiff counts lines from the top for each.
func unifiedDiff(name, before string, edits []udiff.Edit) string {
	// The diff can be larger than the file, so it is measured first and then written once.
	size := 0
	printHunks(before, edits, func(sign, line string) { size += len(sign) + len(line) })
	var diff strings.Builder
	fmt.Fprintf(&diff, "--- %s\n+++ %s\n", name, name)
	diff.Grow(size)
	printHunks(before, edits, func(sign, line string) {
		diff.WriteString(sign)
		diff.WriteString(line)
	})
	return diff.String()
}

func printHunks(before string, edits []udiff.Edit, write func(sign, line string)) {
	writeLines := func(sign, lines string) {
		for line := range strings.Lines(lines) {
			if write(sign, line); !strings.HasSuffix(line, "\n") {
				write("", "\n\\ No newline at end of file\n")
			}
		}
	}
	at, oldLine, shift := 0, 0, 0 // shift is how many lines the hunks so far have added
	for len(edits) > 0 {
		start := edits[0].Start
		for i := 0; i < diffContext && start > at; i++ {
			start = strings.LastIndexByte(before[:start-1], '\n') + 1
		}
		oldLine += countLines(before[at:start])
		count, added := 0, 0
		for at = start; count < len(edits) && edits[count].Start <= linesOn(before, at, 2*diffContext); count++ {
			edit := edits[count]
			at, added = edit.End, added+countLines(edit.New)-countLines(before[edit.Start:edit.End])
		}
		end := linesOn(before, at, diffContext)
		oldSize := countLines(before[start:end])
		write("", fmt.Sprintf("@@ -%d,%d +%d,%d @@\n", oldLine+min(oldSize, 1), oldSize, oldLine+shift+min(oldSize+added, 1), oldSize+added))
		for _, edit := range edits[:count] {
			writeLines(" ", before[start:edit.Start])
			writeLines("-", before[edit.Start:edit.End])
			writeLines("+", edit.New)
			start = edit.End
		}
		writeLines(" ", before[start:end])
		edits, at, oldLine, shift = edits[count:], end, oldLine+oldSize, shift+added
	}
}

func countLines(text string) int {
	if startsLine(text, len(text)) {
		return strings.Count(text, "\n")
	}
	return strings.Count(text, "\n") + 1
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
