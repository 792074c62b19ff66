package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpbridge/mcpbridge/builtins/files/internal/linematch"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

const (
	maxShownLine = 500
	// maxScanned bounds a line and the context before it.
	maxScanned = 64 << 20
)

var (
	errBinary   = errors.New("this is a binary file, which grep does not search")
	errLongLine = errors.New("a line, with its context, is over the limit of 64 MiB")

	scanBuffers = sync.Pool{New: func() any { return new([scanSize]byte) }}
)

type foundLine struct {
	number    int64
	text      string
	isContext bool
	afterGap  bool // it does not follow the last line shown
}

// scanner searches one file after another, a buffer of whole lines at a time.
type scanner struct {
	*search
	matcher *linematch.Matcher
	buffer  *[scanSize]byte
	progress
}

// progress is how far one file has been searched.
type progress struct {
	found []foundLine
	room  int   // bytes that may still be found
	from  int64 // the first line that the page wants
	// The buffer's line at offset counted has the number line.
	counted int
	line    int64
	last    int64 // the last line that was found
	after   int   // lines of context that it is still owed
}

func (s *search) newScanner() *scanner {
	return &scanner{search: s, matcher: s.pattern.NewMatcher(), buffer: scanBuffers.Get().(*[scanSize]byte)}
}

func (s *scanner) close() { scanBuffers.Put(s.buffer) }

// scan returns the lines to show from a file, stopping once they are more than room bytes.
func (s *scanner) scan(ctx context.Context, e *entry, room int) ([]foundLine, error) {
	s.progress = progress{room: room, line: 1}
	if s.page.resumed && e.path() == s.page.from.path {
		s.from = s.page.from.line
	}
	file, err := e.parent.dir.Stream(e.name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := io.ReadFull(file, s.buffer[:headSize]) // no more than tells a binary file
	head := s.buffer[:size]
	encoding, isText := encodingOf(head)
	switch {
	case !isText:
		return nil, errBinary
	case s.roots.HoldsKey(e.absolute(), head):
		return nil, sandbox.ErrSecret
	case encoding.mark != "" && (err == nil || atEnd(err)):
		text := transform.NewReader(io.MultiReader(bytes.NewReader(slices.Clone(head)), file), unicode.BOMOverride(transform.Nop))
		err = s.scanFrom(ctx, text, s.buffer[:0], nil)
	default:
		err = s.scanFrom(ctx, file, head, err)
	}
	return s.found, err
}

func atEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// scanFrom goes on from a buffer that has been read, and from how that read ended.
func (s *scanner) scanFrom(ctx context.Context, file io.Reader, buffer []byte, err error) error {
	for start := 0; ; { // what is before start is kept only as context
		if err == nil {
			var size int
			size, err = io.ReadFull(file, buffer[len(buffer):cap(buffer)])
			buffer = buffer[:len(buffer)+size]
		}
		if atEnd(err) {
			s.scanLines(ctx, buffer, start)
			return ctx.Err()
		}
		if err != nil {
			return err
		}
		end := max(bytes.LastIndexByte(buffer, '\n')+1, start)
		if s.scanLines(ctx, buffer[:end], start); s.full() || ctx.Err() != nil {
			return ctx.Err()
		}
		keep := linesBack(buffer, end, s.context)
		s.countTo(buffer, end)
		buffer = buffer[:copy(buffer, buffer[keep:])]
		start, s.counted = end-keep, end-keep
		if len(buffer) >= maxScanned {
			return errLongLine
		}
		if len(buffer) > cap(buffer)/2 && cap(buffer) < maxScanned {
			buffer = append(make([]byte, 0, 2*cap(buffer)), buffer...)
		}
	}
}

// full reports whether enough was found to end the page, which always takes one line.
func (s *scanner) full() bool { return s.room < 0 }

func (s *scanner) scanLines(ctx context.Context, lines []byte, at int) {
	s.matcher.Reset(lines, ctx.Done())
	for at < len(lines) && !s.full() {
		start, hit := s.matcher.Next(at)
		for ; s.after > 0 && at < start; s.after-- {
			at = s.take(lines, at, -1)
		}
		if start == len(lines) {
			return
		}
		s.countTo(lines, start)
		before := min(int64(s.context), s.line-s.last-1)
		s.counted, s.line = linesBack(lines, start, int(before)), s.line-before
		for at = s.counted; at < start; {
			at = s.take(lines, at, -1)
		}
		at, s.after = s.take(lines, start, hit), s.context
	}
}

// take adds the line at start, which matches at hit or is context, and returns where the next begins.
func (s *scanner) take(lines []byte, start, hit int) (next int) {
	line, _, _ := bytes.Cut(lines[start:], []byte("\n"))
	if s.countTo(lines, start); s.line >= s.from {
		text := excerpt(bytes.TrimSuffix(line, []byte("\r")), hit-start)
		if len(s.found) > 0 {
			s.room -= len(text) + len("x:1:\n")
		}
		s.found = append(s.found, foundLine{s.line, text, hit < 0, s.last == 0 || s.line > s.last+1})
	}
	s.last = s.line
	return min(start+len(line)+1, len(lines))
}

func (s *scanner) countTo(lines []byte, at int) {
	s.line += int64(bytes.Count(lines[s.counted:at], []byte("\n")))
	s.counted = at
}

// linesBack returns the start of the line that is count before the one at start.
func linesBack(lines []byte, start, count int) int {
	for ; count > 0 && start > 0; count-- {
		start = bytes.LastIndexByte(lines[:start-1], '\n') + 1
	}
	return start
}

// excerpt returns a line, or the part of a long one around the offset hit.
func excerpt(line []byte, hit int) string {
	if len(line) <= maxShownLine {
		return encoding{}.decode(line)
	}
	start := max(min(hit-maxShownLine/2, len(line)-maxShownLine), 0)
	end := start + maxShownLine
	for range utf8.UTFMax - 1 {
		if start > 0 && !utf8.RuneStart(line[start]) {
			start++
		}
		if end < len(line) && !utf8.RuneStart(line[end]) {
			end--
		}
	}
	text := encoding{}.decode(line[start:end])
	if start > 0 {
		text = "…" + text
	}
	if end < len(line) {
		text += "…"
	}
	return fmt.Sprintf("%s [cut: the line has %d bytes]", text, len(line))
}
