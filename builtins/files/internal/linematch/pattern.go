// Package linematch finds the lines that match a regular expression.
//
// Package regexp parses and compiles the expression, but reads some tens of
// megabytes a second. Whether a line matches is a simpler question than where,
// and this package answers it with a search for the expression's rarest
// literal, and an automaton that is built as it is needed.
package linematch

import (
	"bytes"
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

const (
	maxPattern      = 10000
	maxInstructions = 50000
)

// Letter decodes the first letter of text. A byte that is not UTF-8 is read as Windows-1252.
func Letter(text []byte) (letter rune, size int) {
	if letter, size = utf8.DecodeRune(text); letter == utf8.RuneError && size == 1 {
		if letter = charmap.Windows1252.DecodeByte(text[0]); letter == utf8.RuneError {
			letter = rune(text[0]) // as browsers read the five that it leaves out
		}
	}
	return letter, size
}

// LegacyByte returns the one byte that [Letter] reads as this letter, if there is one.
func LegacyByte(letter rune) (byte, bool) {
	if letter < 0xa0 && charmap.Windows1252.DecodeByte(byte(letter)) == utf8.RuneError {
		return byte(letter), true
	}
	return charmap.Windows1252.EncodeRune(letter)
}

// Pattern is a compiled expression, safe for concurrent use.
type Pattern struct {
	program *syntax.Prog
	// needles are texts of which every match holds one; nil if there are none worth a search.
	needles []needle
}

// Compile reads an expression in RE2's syntax, or plain text if literal.
func Compile(expression string, literal, ignoreCase bool) (*Pattern, error) {
	if len(expression) > maxPattern {
		return nil, fmt.Errorf("the pattern is over the limit of %d bytes", maxPattern)
	}
	flags := syntax.Perl
	if literal {
		flags |= syntax.Literal
	}
	if ignoreCase {
		flags |= syntax.FoldCase
	}
	tree, err := syntax.Parse(expression, flags)
	if err != nil {
		return nil, fmt.Errorf("%w; RE2 has no lookaround or backreferences, and literal searches for plain text", err)
	}
	if spansLines(tree) {
		return nil, errors.New("a pattern matches within one line, so it cannot hold a line break; search for one of the lines, with context")
	}
	tree = tree.Simplify()
	program, err := syntax.Compile(tree)
	if err != nil || len(program.Inst) > maxInstructions {
		return nil, errors.New("the pattern is too complex; use smaller repeat counts")
	}
	return &Pattern{program, needlesOf(tree)}, nil
}

func spansLines(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpLiteral:
		return slices.Contains(tree.Rune, '\n')
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(tree.Sub, spansLines)
	}
	return false
}

// Matcher searches with a Pattern, in one goroutine.
type Matcher struct {
	automaton
	needles []needle
	ahead   []int // for each needle, where it next occurs; negative if that is not known
	lines   []byte
}

// NewMatcher returns a Matcher, which gets faster as it is used.
func (p *Pattern) NewMatcher() *Matcher {
	m := &Matcher{automaton: automaton{program: p.program}, needles: p.needles, ahead: make([]int, len(p.needles))}
	m.forget()
	return m
}

// Reset starts a search of lines that end in LF or CRLF. Once stop is closed, it may find no more.
func (m *Matcher) Reset(lines []byte, stop <-chan struct{}) {
	m.lines, m.stop = lines, stop
	for i := range m.ahead {
		m.ahead[i] = -1
	}
}

// Next returns the start of the first matching line from the one at offset at
// on, and where in it a match ends. With no more, start is the length of the lines.
func (m *Matcher) Next(at int) (start, hit int) {
	for at < len(m.lines) {
		end := len(m.lines)
		if m.needles != nil {
			found := m.nextNeedle(at)
			if found == end {
				break
			}
			at += bytes.LastIndexByte(m.lines[at:found], '\n') + 1
			if size := bytes.IndexByte(m.lines[found:], '\n'); size >= 0 {
				end = found + size + 1
			}
		}
		if hit = m.find(m.lines[at:end]); hit >= 0 {
			return at + bytes.LastIndexByte(m.lines[at:at+hit], '\n') + 1, at + hit
		}
		at = end
	}
	return len(m.lines), -1
}

func (m *Matcher) nextNeedle(at int) int {
	for i := range m.needles {
		if m.ahead[i] < at {
			m.ahead[i] = at + m.needles[i].index(m.lines[at:])
		}
	}
	return slices.Min(m.ahead)
}
