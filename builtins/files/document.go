package files

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

const maxReplacements = 1_000_000

var errTooLargeToEdit = errors.New("the limit for editing a file is 64 MiB")

// document is a text file in memory. Edits are found in its text and spliced
// into its bytes, so that no other byte is decoded and written back.
type document struct {
	encoding
	raw  []byte // without the byte-order mark
	text string
	// untouched is what remains of the text that was read.
	untouched []stretch
}

func parseDocument(file []byte) (d document, isText bool) {
	if d.encoding, isText = encodingOf(file); isText {
		d.raw = file[len(d.mark):]
		d.legacy = d.mark == "" && isLegacy(d.raw)
		d.text = d.decode(d.raw)
		d.untouched = []stretch{{size: len(d.text)}}
	}
	return d, isText
}

func (d document) usesCRLF() bool {
	return 2*strings.Count(d.text, "\r\n") > strings.Count(d.text, "\n")
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// apply makes one edit. Line endings match whatever their kind, unless the edit is about nothing else.
func (d document) apply(e edit) (document, error) {
	if e.OldText == "" {
		return d, errors.New("oldText is empty; quote the text to replace, or use write_file")
	}
	s := splice{document: d, view: withLF(d.text), old: withLF(e.OldText), replacement: withLF(e.NewText)}
	if s.old == s.replacement && e.OldText != e.NewText || !strings.Contains(s.view, s.old) && strings.Contains(d.text, e.OldText) {
		s = splice{document: d, view: d.text, old: e.OldText, replacement: e.NewText, exact: true}
	}
	first, matches := strings.Index(s.view, s.old), strings.Count(s.view, s.old)
	switch {
	case first < 0:
		return d, notFound(s.view, s.old)
	case !e.ReplaceAll && strings.Contains(s.view[first+1:], s.old): // an overlap is ambiguous too
		return d, ambiguous(s.view, s.old)
	case matches+len(d.untouched)-1 > maxReplacements:
		return d, fmt.Errorf("one call can make up to %d replacements", maxReplacements)
	case len(d.raw)+matches*(len(s.replacement)-len(s.old))*d.unit() > maxEditSize:
		return d, errTooLargeToEdit
	}
	s.ending = "\n"
	if line, _, found := strings.Cut(d.text, "\n"); found && strings.HasSuffix(line, "\r") || !found && strings.Contains(e.NewText, "\r\n") {
		s.ending = "\r\n"
	}
	raw, untouched, err := s.replaceAll()
	if err != nil {
		return d, err
	}
	edited := document{encoding: d.encoding, raw: raw, text: d.decode(raw)}
	// Stray bytes that the edit brings together can spell a letter, which moves all that follows.
	if last := untouched[len(untouched)-1]; last.after+last.size == len(edited.text) {
		edited.untouched = through(d.untouched, untouched)
	}
	return edited, nil
}

// splice goes through a document once, in step in its bytes, its text and a view of that text.
type splice struct {
	document         // what is left of it
	view             string
	exact            bool // the view is the text; otherwise its line endings are all LF
	old, replacement string
	ending           string // of the last line that was passed, or else of the first
}

func (s *splice) replaceAll() (out []byte, untouched []stretch, err error) {
	// What the two texts share at either end is context, whose bytes stay.
	head, tail := sharedEnds(s.old, s.replacement)
	added := s.replacement[head : len(s.replacement)-tail]
	out = make([]byte, 0, len(s.raw)+2*len(added))
	var before, after int
	for from := 0; ; from = tail {
		found := strings.Index(s.view[from:], s.old)
		if found < 0 {
			return append(out, s.raw...), append(untouched, stretch{before, after, len(s.text)}), nil
		}
		keptBytes, kept := s.pass(from + found + head)
		_, removed := s.pass(len(s.old) - head - tail)
		inserted := s.withEndings(added, removed)
		if out, err = s.encode(append(out, keptBytes...), inserted); err != nil {
			return nil, nil, err
		}
		untouched = append(untouched, stretch{before, after, len(kept)})
		before, after = before+len(kept)+len(removed), after+len(kept)+len(inserted)
	}
}

// pass moves on by size bytes of the view, and returns the bytes and the text that they stand for.
func (s *splice) pass(size int) (raw []byte, text string) {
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
	used := s.span(s.raw, end)
	raw, text = s.raw[:used], s.text[:end]
	s.raw, s.text, s.view = s.raw[used:], s.text[end:], s.view[size:]
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		s.ending = endingOf(text[:last+1])
	}
	return raw, text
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

func ambiguous(text, old string) error {
	const listed = 5
	var lines []string
	for at, line := 0, 1; len(lines) < listed; at++ {
		found := strings.Index(text[at:], old)
		if found < 0 {
			break
		}
		line += strings.Count(text[max(at-1, 0):at+found], "\n")
		at += found
		lines = append(lines, fmt.Sprint(line))
	}
	times := max(strings.Count(text, old), len(lines))
	if times > listed {
		lines = append(lines, "…")
	}
	return fmt.Errorf("oldText is found %d times (lines %s); quote more of what surrounds it, or set replaceAll", times, strings.Join(lines, ", "))
}
