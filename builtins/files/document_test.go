package files

import (
	"bytes"
	"math/rand/v2"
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
	after, err := before.apply(e)
	if err != nil {
		return false
	}
	if patched, err := udiff.Apply(before.text, changedLines(before.text, after.text, after.untouched)); err != nil || patched != after.text {
		t.Fatalf("%q, %+v: the diff gives %q, not %q (%v)", file, e, patched, after.text, err)
	}
	unifiedDiff("f", before.text, changedLines(before.text, after.text, after.untouched))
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
	joinsStrays := after.untouched == nil && (before.wide != nil || !utf8.Valid(before.raw))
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

func FuzzEdit(f *testing.F) {
	f.Add([]byte("a\r\nb\nc\r\n"), "a\nb", "x\ny\nz", false)
	f.Add([]byte("caf\xe9 \xc3a\xa9"), "a", "", true)
	f.Add([]byte("\xff\xfea\x00\r\x00\n\x00\x3d\xd8"), "a\r\n", "a\n", false)
	f.Add([]byte("\ufeffあいう\r\r\n"), "い", "ぃ", true)
	f.Fuzz(func(t *testing.T, file []byte, oldText, newText string, all bool) {
		checkEdit(t, file, edit{oldText, newText, all})
	})
}
