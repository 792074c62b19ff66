package files

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// checkEdit holds for any file and edit: the text is as a plain replacement
// would make it, the bytes outside the matches are the same, and the diff is true.
func checkEdit(t *testing.T, file []byte, e edit) (applied bool) {
	before, isText := parseDocument(file)
	if !isText || !utf8.ValidString(e.OldText) || !utf8.ValidString(e.NewText) {
		return false
	}
	revised := before.revise(1)
	if revised.apply(e) != nil {
		return false
	}
	after, untouched := revised.result()
	if patched, err := udiff.Apply(before.text, changedLines(before.text, after.text, untouched)); err != nil || patched != after.text {
		t.Fatalf("%q, %+v: the diff gives %q, not %q (%v)", file, e, patched, after.text, err)
	}
	unifiedDiff("f", before.text, changedLines(before.text, after.text, untouched))
	if strings.Contains(e.OldText+e.NewText, "\r") || strings.Contains(withLF(before.text), "\r") {
		return true // which ending goes where is the table's business
	}
	// Letter by letter, with CRLF as one, so that nothing here shares the splice's arithmetic.
	var view []rune
	var offsets []int
	for at, afterCR := 0, false; at < len(before.raw); {
		letter, size := before.letter(before.raw[at:])
		if !afterCR {
			view, offsets = append(view, letter), append(offsets, at)
		}
		if afterCR = letter == '\r'; afterCR {
			view[len(view)-1] = '\n'
		}
		at += size
	}
	offsets = append(offsets, len(before.raw))
	parts := strings.Split(string(view), e.OldText)
	head := before.raw[:offsets[utf8.RuneCountInString(parts[0])]]
	tail := before.raw[offsets[len(view)-utf8.RuneCountInString(parts[len(parts)-1])]:]
	if !bytes.HasPrefix(after.raw, head) || !bytes.HasSuffix(after.raw, tail) {
		t.Fatalf("%q, %+v: %q has other bytes changed", file, e, after.raw)
	}
	joinsStrays := untouched == nil && (before.wide != nil || !utf8.Valid(before.raw))
	if want := strings.Join(parts, e.NewText); withLF(after.text) != want && !joinsStrays {
		t.Fatalf("%q, %+v: got %q, want %q", file, e, after.text, want)
	}
	return true
}

func TestAnEditLeavesEveryOtherByteAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(size int, pieces ...string) (text string) {
		for range size {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	applied := 0
	for range 20000 {
		file := pick(1, "", "", "\ufeff") + pick(random.IntN(20), "a", "b", "é", "\xe9", "😀", "\n", "\r\n")
		if random.IntN(4) == 0 {
			file = "\xff\xfe" + pick(random.IntN(20), "a\x00", "b\x00", "\xe9\x00", "\x3d\xd8\x00\xde", "\x3d\xd8", "\n\x00", "\r\x00\n\x00")
		}
		typed := []string{"a", "b", "é", "è", "😀", "\n"}
		if checkEdit(t, []byte(file), edit{pick(1+random.IntN(2), typed...), pick(random.IntN(4), typed...), random.IntN(2) == 0}) {
			applied++
		}
	}
	if applied < 2000 {
		t.Errorf("only %d edits applied", applied)
	}
}

func TestPiecesGiveTheSameResultAsTheWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	alphabets := [][]string{
		{"a", "b", "c", "d", "e", " ", "é", "😀", "\n", "\r\n", "\r"},
		{"a", "b", "\xc3", "\xa9", "\xe9", "\r\n"},
		{"0", "1", strings.Repeat("the same record\r\n", 9), strings.Repeat("x", 900)},
		{"a", "b", strings.Repeat("\r\n", 700)},
	}
	applied := 0
	for round := range 60 {
		var file []byte
		for letters := alphabets[round%len(alphabets)]; len(file) < 20*pieceSize; {
			file = append(file, letters[random.IntN(len(letters))]...)
		}
		if wide, _ := encodingOf([]byte("\xff\xfe")); round%5 == 0 {
			file, _ = wide.encode([]byte(wide.mark), string(file))
		}
		before, _ := parseDocument(file)
		whole, divided := before.revise(1), before.revise(maxEdits)
		for range 40 {
			text := whole.join().text
			size := 1 + random.IntN([]int{4, 30, 200, 3 * pieceSize}[random.IntN(4)])
			edge := len(divided.pieces[:random.IntN(len(divided.pieces)+1)].join().text)
			start := max(edge-random.IntN(size+2), 0)
			old := strings.ToValidUTF8(text[start:min(start+size, len(text))], "")
			e := edit{old, []string{"", "new\nline", "\r", withLF(old), old + "b\n" + old}[random.IntN(5)], random.IntN(3) == 0}
			wantErr, err := whole.apply(e), divided.apply(e)
			want, wantUntouched := whole.result()
			got, untouched := divided.result()
			if fmt.Sprint(err) != fmt.Sprint(wantErr) || !bytes.Equal(got.raw, want.raw) || got.text != want.text || !slices.Equal(untouched, wantUntouched) {
				t.Fatalf("round %d, %.200q to %.200q: the results differ (%v, %v)", round, e.OldText, e.NewText, err, wantErr)
			}
			if err == nil {
				applied++
			}
		}
	}
	if applied < 1000 {
		t.Errorf("only %d edits applied", applied)
	}
}

func TestAnEditReadsOnlyThePiecesNearIt(t *testing.T) {
	record := func(n int) string { return fmt.Sprintf("%sid %d\n", strings.Repeat("the same field\n", 10), n) }
	var file []byte
	for n := range 5000 {
		file = append(file, record(n)...)
	}
	before, _ := parseDocument(file)
	for _, old := range []string{"id 2500\n", record(2500)} {
		if runs := before.revise(maxEdits).around(old); len(runs) != 1 || len(runs[0].text) > 5*pieceSize {
			t.Errorf("%q: %d runs", old, len(runs))
		}
	}
}

func TestVeryManyLinesAreComparedByTheirEnds(t *testing.T) {
	same := strings.Repeat("same\n", maxComparedLines)
	for _, change := range [][2]string{{"old\n", "new\n"}, {"", "same\n"}, {"a\n", "ba\n"}, {"join\n", "join"}} {
		for _, rest := range []string{"", same} {
			before, after := same+change[0]+rest, same+change[1]+rest
			edits := compareLines(before, after)
			diff := unifiedDiff("f", before, edits)
			if patched, err := udiff.Apply(before, edits); err != nil || patched != after || len(diff) > 200 {
				t.Errorf("%q: %.200q, %v", change, diff, err)
			}
		}
	}
}

func TestAddedLineEndingsCountTowardsTheLimit(t *testing.T) {
	before, _ := parseDocument([]byte("x\r\n" + strings.Repeat("y", maxEditSize-3)))
	if err := before.revise(1).apply(edit{OldText: "x", NewText: "\n"}); !errors.Is(err, errTooLargeToEdit) {
		t.Errorf("got %v", err)
	}
}

func FuzzEdit(f *testing.F) {
	f.Add([]byte("a\r\nb\nc\r\n"), "a\nb", "x\ny\nz", false)
	f.Add([]byte("caf\xe9 \xc3a\xa9"), "a", "", true)
	f.Add([]byte("\xff\xfea\x00\r\x00\n\x00\x3d\xd8"), "a\r\n", "a\n", false)
	f.Add([]byte("\ufeffあいう\r\r\n"), "い", "ぃ", true)
	f.Fuzz(func(t *testing.T, file []byte, oldText, newText string, all bool) {
		checkEdit(t, file, edit{oldText, newText, all})
	})
}
