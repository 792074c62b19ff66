package files

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxReplacements = 1_000_000

var errTooLargeToEdit = errors.New("the limit for editing a file is 64 MiB")

// passage is some of a file's bytes, and the text that they spell.
type passage struct {
	raw  []byte
	text string
}

// take removes and returns the first size bytes of text.
func (p *passage) take(e encoding, size int) (head passage) {
	used := e.span(p.raw, size)
	head, *p = passage{p.raw[:used], p.text[:size]}, passage{p.raw[used:], p.text[size:]}
	return head
}

// document is a text file in memory, without its byte-order mark.
type document struct {
	encoding
	passage
}

func parseDocument(file []byte) (d document, isText bool) {
	if d.encoding, isText = encodingOf(file); isText {
		d.raw = file[len(d.mark):]
		d.legacy = d.mark == "" && isLegacy(d.raw)
		d.text = d.decode(d.raw)
	}
	return d, isText
}

func (d document) usesCRLF() bool {
	return 2*strings.Count(d.text, "\r\n") > strings.Count(d.text, "\n")
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// revision is a document in the course of a call's edits. They are found in its
// text and spliced into its bytes, so that no other byte is decoded and written back.
type revision struct {
	encoding
	pieces
	// divided is false for a few edits, which take less time than an index would.
	divided      bool
	size         int // in bytes
	replacements int
	// untouched holds what each edit left of the text before it.
	untouched [][]stretch
}

func (d document) revise(edits int) *revision {
	const fewEdits = 4
	r := &revision{encoding: d.encoding, divided: edits > fewEdits, size: len(d.raw), untouched: [][]stretch{{{size: len(d.text)}}}}
	if r.pieces = (pieces{newPiece(d.passage)}); r.divided {
		r.pieces = cutIntoPieces(d.encoding, d.passage)
	}
	return r
}

// result returns the document as it is now, and what remains of the text that was read.
func (r *revision) result() (document, []stretch) {
	return document{r.encoding, r.join()}, throughAll(r.untouched)
}

// apply makes one edit. Line endings match whatever their kind, unless the edit is about nothing else.
func (r *revision) apply(e edit) error {
	if e.OldText == "" {
		return errors.New("oldText is empty; quote the text to replace, or use write_file")
	}
	s := splice{encoding: r.encoding, old: withLF(e.OldText), replacement: withLF(e.NewText)}
	exact := splice{encoding: r.encoding, old: e.OldText, replacement: e.NewText, exact: true}
	runs := r.around(strings.TrimSuffix(s.old, "\r")) // which may be the first half of a CRLF
	if s.old == s.replacement && e.OldText != e.NewText {
		s = exact
	}
	matches, overlap := s.count(runs)
	if matches == 0 && slices.ContainsFunc(runs, func(near run) bool { return strings.Contains(near.text, e.OldText) }) {
		s = exact
		matches, overlap = s.count(runs)
	}
	switch {
	case matches == 0:
		return notFound(s.viewOf(r.join().text), s.old)
	case !e.ReplaceAll && (matches > 1 || overlap):
		return ambiguous(s.viewOf(r.join().text), s.old)
	case r.replacements+matches > maxReplacements:
		return fmt.Errorf("one call can make up to %d replacements", maxReplacements)
	case r.size+matches*(len(s.replacement)-len(s.old))*r.unit() > maxEditSize:
		return errTooLargeToEdit
	}
	r.replacements += matches
	s.ending = r.firstEnding(e.NewText)
	return r.rewrite(&s, runs)
}

// firstEnding returns the ending of the first line, or if there is no other line, the kind in added.
func (r *revision) firstEnding(added string) string {
	for _, p := range r.pieces {
		if p.ending != "" {
			return endingOf(p.text[:strings.IndexByte(p.text, '\n')+1])
		}
	}
	if strings.Contains(added, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// rewrite takes a splice through the document, and puts new pieces in place of the runs that it changes.
func (r *revision) rewrite(s *splice, runs []run) error {
	rewritten, done, aligned := make(pieces, 0, len(r.pieces)), 0, true
	s.untouched = []stretch{{}}
	keepUpTo := func(end int) {
		for _, p := range r.pieces[done:end] {
			s.skip(len(p.text), p.ending)
		}
		rewritten = append(rewritten, r.pieces[done:end]...)
	}
	for _, near := range runs {
		if near.matches == 0 {
			continue
		}
		keepUpTo(near.from)
		start, first := s.written(), len(s.untouched)-1
		raw, err := s.replaceIn(near)
		if err != nil {
			return err
		}
		edited := passage{raw, r.decode(raw)}
		// Stray bytes that the edit brings together can spell a letter, which moves all that follows.
		aligned = aligned && start+len(edited.text) == s.written()
		r.size += len(raw) - len(near.raw)
		if done = near.to; r.divided {
			head, tail := s.untouched[first].after+s.untouched[first].size-start, s.untouched[len(s.untouched)-1].size
			rewritten = append(rewritten, r.pieces[near.from:near.to].recut(r.encoding, edited, head, tail)...)
		} else {
			rewritten = append(rewritten, newPiece(edited))
		}
	}
	if r.size > maxEditSize { // by line endings that the estimate did not count
		return errTooLargeToEdit
	}
	keepUpTo(len(r.pieces))
	if !aligned {
		s.untouched = nil
	}
	r.pieces, r.untouched = rewritten, append(r.untouched, s.untouched)
	return nil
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
