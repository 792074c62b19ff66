package files

import (
	"cmp"
	"strings"
	"unicode/utf8"
)

// splice takes one edit through a document, in step in its bytes, its text and a view of that text.
type splice struct {
	encoding
	old, replacement string
	exact            bool // the view is the text; otherwise its line endings are all LF

	passage   // what is left of the current run
	view      string
	ending    string    // of the last line that was passed, or else of the first
	untouched []stretch // the last is still growing
}

func (s *splice) viewOf(text string) string {
	if s.exact {
		return text
	}
	return withLF(text)
}

// count gives each run its view and its matches. An overlap is a match that starts within the first of a run.
func (s *splice) count(runs []run) (matches int, overlap bool) {
	for i := range runs {
		near := &runs[i]
		near.view, near.matches = s.viewOf(near.text), 0
		if first := strings.Index(near.view, s.old); first >= 0 {
			near.matches = strings.Count(near.view[first:], s.old)
			overlap = overlap || strings.Contains(near.view[first+1:min(first+2*len(s.old), len(near.view))], s.old)
		}
		matches += near.matches
	}
	return matches, overlap
}

// skip goes past text that stays as it is. The ending is that of its last line, if it has one.
func (s *splice) skip(size int, ending string) {
	s.untouched[len(s.untouched)-1].size += size
	s.ending = cmp.Or(ending, s.ending)
}

// written is the size of the new text so far.
func (s *splice) written() int {
	last := s.untouched[len(s.untouched)-1]
	return last.after + last.size
}

// replaceIn returns a run's bytes with each match replaced.
func (s *splice) replaceIn(near run) (out []byte, err error) {
	s.passage, s.view = near.passage, near.view
	// What the two texts share at either end is context, whose bytes stay.
	head, tail := sharedEnds(s.old, s.replacement)
	added := s.replacement[head : len(s.replacement)-tail]
	out = make([]byte, 0, len(s.raw)+near.matches*len(added))
	for from := 0; near.matches > 0; from, near.matches = tail, near.matches-1 {
		kept := s.pass(from + strings.Index(s.view[from:], s.old) + head)
		s.skip(len(kept.text), lastEnding(kept.text))
		removed := s.pass(len(s.old) - head - tail).text
		s.ending = cmp.Or(lastEnding(removed), s.ending)
		inserted := s.withEndings(added, removed)
		if out, err = s.encode(append(out, kept.raw...), inserted); err != nil {
			return nil, err
		}
		last := s.untouched[len(s.untouched)-1]
		s.untouched = append(s.untouched, stretch{before: last.before + last.size + len(removed), after: s.written() + len(inserted)})
	}
	s.skip(len(s.text), lastEnding(s.text))
	return append(out, s.raw...), nil
}

// pass moves on by size bytes of the view, and returns what they stand for.
func (s *splice) pass(size int) passage {
	end := size
	if len(s.view) != len(s.text) {
		end = 0
		for range size {
			if strings.HasPrefix(s.text[end:], "\r\n") {
				end++
			}
			end++
		}
	}
	s.view = s.view[size:]
	return s.take(s.encoding, end)
}

// lastEnding returns the ending of the last whole line, or "".
func lastEnding(text string) string {
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		return endingOf(text[:last+1])
	}
	return ""
}

// withEndings gives each added line the ending of the line that it replaces, or else of its neighbour.
func (s *splice) withEndings(added, removed string) string {
	if s.exact || !strings.Contains(added, "\n") {
		return added
	}
	var text strings.Builder
	for line := range strings.Lines(added) {
		line, ended := strings.CutSuffix(line, "\n")
		text.WriteString(line)
		if next := strings.IndexByte(removed, '\n'); ended && next >= 0 {
			text.WriteString(endingOf(removed[:next+1]))
			removed = removed[next+1:]
		} else if ended {
			text.WriteString(s.ending)
		}
	}
	return text.String()
}

func endingOf(line string) string {
	if strings.HasSuffix(line, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// sharedEnds returns the sizes of the whole letters that a and b both start and both end with.
func sharedEnds(a, b string) (head, tail int) {
	shortest := min(len(a), len(b))
	for head < shortest && a[head] == b[head] {
		head++
	}
	for head > 0 && head < len(a) && !utf8.RuneStart(a[head]) {
		head--
	}
	for tail < shortest-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for tail > 0 && !utf8.RuneStart(a[len(a)-tail]) {
		tail--
	}
	return head, tail
}
