package files

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
)

const (
	maxNearestLines = 20
	maxComparedLine = 500
)

// notFound shows the lines that are most like old, from which a model can mend its edit.
func notFound(text, old string) error {
	var wanted []pairs
	for line := range strings.Lines(strings.Trim(old, "\n")) {
		if wanted = append(wanted, pairsOf(line)); len(wanted) == maxNearestLines {
			break
		}
	}
	// scores[i] is for the stretch of the file that would have its line i on the current one.
	scores := make([]float64, len(wanted))
	best, bestEnd, number := 0.0, 0, 0
	for line := range strings.Lines(text + strings.Repeat("\n", len(wanted))) {
		have := pairsOf(line)
		for i := range slices.Backward(wanted) {
			if scores[i] = have.likeness(&wanted[i]); i > 0 {
				scores[i] += scores[i-1]
			}
		}
		if number++; len(wanted) > 0 && scores[len(wanted)-1] > best {
			best, bestEnd = scores[len(wanted)-1], number
		}
	}
	if best <= 0.25*float64(len(wanted)) {
		return errors.New("oldText is not found, nor anything like it; read the file again")
	}
	var nearest strings.Builder
	number = 0
	for line := range strings.Lines(text) {
		if number++; number > bestEnd-len(wanted) && number <= bestEnd {
			fmt.Fprintf(&nearest, "\n%d:%s", number, bridge.Abbreviate(strings.TrimRight(line, "\r\n"), maxComparedLine))
		}
	}
	return fmt.Errorf("oldText is not found; spaces and tabs count. The nearest lines are:%s", &nearest)
}

// pairs is the set of a line's neighbouring bytes, hashed to bits.
type pairs struct {
	bits [4]uint64
	size int
}

func pairsOf(line string) (set pairs) {
	line = strings.TrimSpace(line)
	previous := byte(0)
	for _, char := range []byte(line[:min(len(line), maxComparedLine)]) {
		hash := previous*31 + char
		set.bits[hash>>6] |= 1 << (hash & 63)
		previous = char
	}
	for _, word := range set.bits {
		set.size += bits.OnesCount64(word)
	}
	return set
}

// likeness is from 0 to 1. The mean with how much of want is there lets a part of a line find the line.
func (have *pairs) likeness(want *pairs) float64 {
	a, b := &have.bits, &want.bits
	both := bits.OnesCount64(a[0]&b[0]) + bits.OnesCount64(a[1]&b[1]) + bits.OnesCount64(a[2]&b[2]) + bits.OnesCount64(a[3]&b[3])
	if both == 0 {
		return 0
	}
	return float64(both) * (0.75/float64(1+have.size+want.size-both) + 0.25/float64(1+want.size))
}
