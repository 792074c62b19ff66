package linematch

import (
	"bytes"
	"math"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// common is the bytes of source code and English, the most frequent first.
const common = " et\tarinso0clduf,p)(m.=g/h_\"1xb:v2ySTAECRI{}wPkN3-OM4D6*L85F;[]BV79'U"

// maxCost is how many stops in a hundred bytes make a search for needles slower than the automaton.
const maxCost = 7

// needle is a text that is found by its rarest byte, which the processor looks for many at a time.
type needle struct {
	text   []byte
	folded bool
	at     int // where in text the rare byte is
	rare   byte
}

// index returns where the needle first occurs, or the length of lines.
func (n *needle) index(lines []byte) int {
	for at, last := n.at, len(lines)-len(n.text)+n.at; at <= last; at++ {
		found := bytes.IndexByte(lines[at:last+1], n.rare)
		if found < 0 {
			break
		}
		at += found
		candidate := lines[at-n.at:][:len(n.text)]
		if candidate[0]|0x20 == n.text[0]|0x20 && (bytes.Equal(candidate, n.text) || n.folded && bytes.EqualFold(candidate, n.text)) {
			return at - n.at
		}
	}
	return len(lines)
}

// frequency guesses how often a byte occurs in a hundred.
func frequency(char byte) float64 {
	rank := strings.IndexByte(common, char)
	switch {
	case char >= 0xc0: // starts every letter of a script
		return 2
	case rank < 0:
		return 0.05
	}
	return 8 * math.Pow(0.94, float64(rank))
}

// cost guesses the stops in a hundred bytes. A short needle also sends many lines to the automaton.
func cost(needles []needle) (stops float64) {
	if needles == nil {
		return math.Inf(1)
	}
	for _, n := range needles {
		stops += 0.2 + frequency(n.rare)*(1+8/float64(len(n.text)*len(n.text)*len(n.text)))
	}
	return stops
}

func needlesOf(tree *syntax.Regexp) []needle {
	if needles := required(tree); cost(needles) <= maxCost {
		return needles
	}
	return nil
}

func required(tree *syntax.Regexp) (needles []needle) {
	switch tree.Op {
	case syntax.OpLiteral:
		return inLiteral(tree.Rune, tree.Flags&syntax.FoldCase != 0)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range tree.Sub {
			needles = cheaper(needles, required(part))
		}
	case syntax.OpAlternate:
		for _, choice := range tree.Sub {
			some := required(choice)
			if some == nil {
				return nil
			}
			needles = append(needles, some...)
		}
	}
	return needles
}

func cheaper(a, b []needle) []needle {
	if cost(b) < cost(a) {
		return b
	}
	return a
}

// inLiteral picks among the stretches of a literal that can be spelled in only one way, but for ASCII case.
func inLiteral(letters []rune, folded bool) (best []needle) {
	ambiguous := func(letter rune) bool {
		if _, isLegacy := LegacyByte(letter); letter >= utf8.RuneSelf {
			return isLegacy || letter == utf8.RuneError || folded && unicode.SimpleFold(letter) != letter
		}
		return folded && strings.ContainsRune("kKsS", letter) // also the Kelvin sign and the long s
	}
	for stretch := range strings.FieldsFuncSeq(string(letters), ambiguous) {
		text := []byte(stretch)
		for at, char := range text {
			needles := []needle{{text, folded, at, char}}
			if other := unicode.SimpleFold(rune(char)); folded && char < utf8.RuneSelf && other != rune(char) {
				needles = append(needles, needle{text, folded, at, byte(other)})
			}
			best = cheaper(best, needles)
		}
	}
	return best
}
