package files

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// pieceSize is the least text in a piece, unless it is the only one.
	pieceSize = 2048
	// probeSize is how much of a text is looked up in the pieces.
	probeSize = 64
)

// pieces are a document's text in order. Each knows which groups of three and of
// eight bytes it holds, so that an edit reads and copies only those near its matches.
type pieces []*piece

// piece starts and ends between letters, and not within a CRLF.
type piece struct {
	passage
	ending string // of its last whole line, or ""

	// These are made on first use. They take in the start of the next piece.
	view   string
	groups [pieceSize / 8]uint32 // a bit for each hash
}

func newPiece(content passage) *piece {
	return &piece{passage: content, ending: lastEnding(content.text)}
}

// run is neighbouring pieces, joined.
type run struct {
	from, to int
	passage
	view    string
	matches int
}

func cutIntoPieces(e encoding, rest passage) (cut pieces) {
	for len(cut) == 0 || rest.text != "" {
		size := pieceSize
		for size < len(rest.text) && (!utf8.RuneStart(rest.text[size]) || rest.text[size-1:size+1] == "\r\n") {
			size++
		}
		if len(rest.text)-size < pieceSize {
			size = len(rest.text)
		}
		cut = append(cut, newPiece(rest.take(e, size)))
	}
	return cut
}

// recut returns the pieces of an edited run, of whose text head and tail bytes
// are as they were. Pieces well within those stay, with their index.
func (ps pieces) recut(e encoding, edited passage, head, tail int) pieces {
	const margin = 3 * probeSize
	stays := func(p *piece, same int) bool { return len(p.text) <= min(same-margin, len(edited.text)-pieceSize) }
	from, to := 0, len(ps)
	for ; from < to && stays(ps[from], head); from++ {
		p := ps[from]
		edited, head = passage{edited.raw[len(p.raw):], edited.text[len(p.text):]}, head-len(p.text)
	}
	for ; from < to && stays(ps[to-1], tail); to-- {
		p := ps[to-1]
		edited, tail = passage{edited.raw[:len(edited.raw)-len(p.raw)], edited.text[:len(edited.text)-len(p.text)]}, tail-len(p.text)
	}
	fresh := cutIntoPieces(e, edited)
	for _, p := range fresh { // or the last one left of a long run would hold on to all of it
		p.raw, p.text = bytes.Clone(p.raw), strings.Clone(p.text)
	}
	return slices.Concat(ps[:from], fresh, ps[to:])
}

func (ps pieces) join() passage {
	if len(ps) == 1 {
		return ps[0].passage
	}
	raws, texts := make([][]byte, len(ps)), make([]string, len(ps))
	for i, p := range ps {
		raws[i], texts[i] = p.raw, p.text
	}
	return passage{bytes.Join(raws, nil), strings.Join(texts, "")}
}

// around returns runs that hold every match of a text whose line endings are LF. Half a piece at
// each end of a run is clear of them, so an edit leaves the run long enough and the view before it true.
func (ps pieces) around(text string) (runs []run) {
	reach := 1 + (2*len(text)+pieceSize/2)/pieceSize // a match is twice as long if it is all CRLF
	for _, i := range ps.holdingRarePart(text) {
		from, to := max(i-reach, 0), min(i+reach+1, len(ps))
		if last := len(runs) - 1; last >= 0 && from < runs[last].to {
			runs[last].to = to
		} else {
			runs = append(runs, run{from: from, to: to})
		}
	}
	for i, near := range runs {
		runs[i].passage = ps[near.from:near.to].join()
	}
	return runs
}

// holdingRarePart tries several parts, since in a file of like records the start of a text is everywhere.
func (ps pieces) holdingRarePart(text string) []int {
	const rare, mostTried = 16, 64
	if len(ps) == 1 {
		return []int{0}
	}
	for rest := text; len(text) > probeSize && len(rest) > probeSize/2; rest = rest[min(max(probeSize/2, len(text)/mostTried), len(rest)):] {
		if found := ps.holding(rest, rare); len(found) < rare {
			return found
		}
	}
	return ps.holding(text, len(ps))
}

// holding returns the first pieces in which the first probeSize bytes of a text start.
func (ps pieces) holding(text string, most int) (found []int) {
	probe := text[:min(len(text), probeSize)]
	var wanted []uint32
	eachGroup(probe, func(hash uint32) { wanted = append(wanted, hash) })
	for i, p := range ps {
		if p.view == "" {
			p.index(ps[i+1:])
		}
		lacking := slices.IndexFunc(wanted, func(hash uint32) bool { return p.groups[hash/32]&(1<<(hash%32)) == 0 })
		if lacking >= 0 { // the next piece most likely lacks it too
			wanted[0], wanted[lacking] = wanted[lacking], wanted[0]
		} else if strings.Contains(p.view, probe) {
			if found = append(found, i); len(found) == most {
				break
			}
		}
	}
	return found
}

func (p *piece) index(following pieces) {
	text := p.text
	if len(following) > 0 {
		text += following[0].text[:2*probeSize]
	}
	p.view = withLF(text)
	eachGroup(p.view, func(hash uint32) { p.groups[hash/32] |= 1 << (hash % 32) })
}

// eachGroup hashes every three and every eight bytes in a row to a number below 4*pieceSize.
func eachGroup(text string, visit func(hash uint32)) {
	const spread, shift = 0x9e3779b97f4a7c15, 64 - 13
	var last uint64
	for i := range len(text) {
		if last = last<<8 | uint64(text[i]); i >= 2 {
			visit(uint32(last & 0xffffff * spread >> shift))
		}
		if i >= 7 {
			visit(uint32(last * spread >> shift))
		}
	}
}
