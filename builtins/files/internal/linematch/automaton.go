package linematch

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// The automaton starts afresh past these, which bounds it to a few megabytes.
const (
	maxStates    = 2000
	maxThreads   = 1 << 19 // in all states together
	maxWideMoves = 50000
)

// A state is known by the offset of its row in the table of moves.
const (
	rowSize = 256

	unknown   = 0 // the move has not been worked out; no state has this row
	matched   = -1
	lineStart = rowSize
)

// state is the instructions that are waiting for a letter, and what kind came last.
type state struct {
	threads []uint32
	last    rune // -1 at the start of a line, or else 'a' for a word character and ' ' for any other
}

// automaton is a deterministic one, with a move worked out when the text first calls for it.
type automaton struct {
	program *syntax.Prog
	stop    <-chan struct{}

	moves     []int32 // by row and ASCII character; a carriage return's depends on what follows it
	wideMoves map[[2]int32]int32
	states    []state
	rows      map[string]int32
	threads   int
	seen      []bool
}

func (a *automaton) forget() {
	a.moves, a.states, a.threads = append(a.moves[:0], make([]int32, rowSize)...), append(a.states[:0], state{}), 0
	a.wideMoves, a.rows, a.seen = map[[2]int32]int32{}, map[string]int32{}, make([]bool, len(a.program.Inst))
	a.rowOf(state{last: -1})
}

func (a *automaton) rowOf(s state) int32 {
	key := []byte{byte(s.last)}
	for _, thread := range s.threads {
		key = binary.AppendUvarint(key, uint64(thread))
	}
	row, known := a.rows[string(key)]
	if !known {
		row = int32(len(a.moves))
		a.rows[string(key)], a.states, a.threads = row, append(a.states, s), a.threads+len(s.threads)
		a.moves = append(a.moves, make([]int32, rowSize)...)
	}
	return row
}

// find returns the offset at which the first match in some whole lines ends, or -1.
func (a *automaton) find(lines []byte) int {
	row := int32(lineStart)
	for at := 0; ; {
		row, at = run(a.moves, row, lines, at)
		if at == len(lines) {
			if len(lines) > 0 && lines[at-1] != '\n' && a.move(row, '\n') == matched {
				return at
			}
			return -1
		}
		letter, size := Letter(lines[at:])
		if letter == '\r' && (at+1 == len(lines) || lines[at+1] == '\n') {
			at++
			continue
		}
		switch row = a.move(row, letter); row {
		case matched:
			return at
		case unknown:
			return -1
		}
		at += size
	}
}

// run makes the moves that are in the table. This loop is where a search spends its time.
func run(moves []int32, row int32, lines []byte, at int) (int32, int) {
	for ; at < len(lines); at++ {
		next := moves[int(row)+int(lines[at])]
		if next <= unknown {
			break
		}
		row = next
	}
	return row, at
}

// move returns the row after a letter, matched if a match ends before it, or unknown if told to stop.
func (a *automaton) move(row int32, letter rune) int32 {
	narrow := letter < utf8.RuneSelf && letter != '\r'
	if narrow && a.moves[row+letter] != unknown {
		return a.moves[row+letter]
	}
	if next, known := a.wideMoves[[2]int32{row, letter}]; known {
		return next
	}
	select {
	case <-a.stop:
		return unknown
	default:
	}
	from := a.states[row/rowSize]
	if len(a.states) > maxStates || a.threads > maxThreads || len(a.wideMoves) > maxWideMoves {
		a.forget()
		row = a.rowOf(from)
	}
	next := a.workOut(from, letter)
	if narrow {
		a.moves[row+letter] = next
	} else {
		a.wideMoves[[2]int32{row, letter}] = next
	}
	return next
}

func (a *automaton) workOut(from state, letter rune) int32 {
	to := state{last: ' '}
	if syntax.IsWordChar(letter) {
		to.last = 'a'
	} else if letter == '\n' {
		letter = -1 // each line is a text of its own
	}
	holds := syntax.EmptyOpContext(from.last, letter)
	clear(a.seen)
	// A match may start anywhere.
	for pending := append(slices.Clone(from.threads), uint32(a.program.Start)); len(pending) > 0; {
		at := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; a.seen[at] {
			continue
		}
		a.seen[at] = true
		switch instruction := &a.program.Inst[at]; instruction.Op {
		case syntax.InstMatch:
			return matched
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, instruction.Out, instruction.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, instruction.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(instruction.Arg)&^holds == 0 {
				pending = append(pending, instruction.Out)
			}
		default:
			if letter >= 0 && instruction.MatchRune(letter) {
				to.threads = append(to.threads, instruction.Out)
			}
		}
	}
	if letter < 0 {
		return lineStart
	}
	slices.Sort(to.threads)
	to.threads = slices.Compact(to.threads)
	return a.rowOf(to)
}
