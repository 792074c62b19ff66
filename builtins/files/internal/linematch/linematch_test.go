package linematch

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// compare checks the lines that are found against package regexp.
func compare(t *testing.T, expression string, ignoreCase bool, text []byte) {
	pattern, err := Compile(expression, false, ignoreCase)
	if err != nil {
		return
	}
	if ignoreCase {
		expression = "(?i)" + expression
	}
	reference, err := regexp.Compile(expression)
	if err != nil {
		return // the flag can push it past a limit
	}
	var want, got []int
	at := 0
	for line := range bytes.Lines(text) {
		var decoded strings.Builder
		for rest := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")); len(rest) > 0; {
			letter, size := Letter(rest)
			decoded.WriteRune(letter)
			rest = rest[size:]
		}
		if reference.MatchString(decoded.String()) {
			want = append(want, at)
		}
		at += len(line)
	}
	matcher := pattern.NewMatcher()
	matcher.Reset(text, nil)
	for start, _ := matcher.Next(0); start < len(text); {
		got = append(got, start)
		line, _, _ := bytes.Cut(text[start:], []byte("\n"))
		start, _ = matcher.Next(start + len(line) + 1)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%q in %.200q: lines at %v, want %v", expression, text, got, want)
	}
}

func pick(random *rand.Rand, size int, pieces ...string) string {
	var text strings.Builder
	for range size {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10000 {
		expression := pick(random, 1+random.IntN(5), "a", "Q", "zq", "k", "é", "我", ".", `\w`, `\s`, `[^a]`, `\b`, `\B`, "^", "$", "*", "+", "?", "{2}", "|", "(zq|Q)", `\r`, `\z`)
		text := pick(random, random.IntN(30), "a", "A", "q", "Q", "zq", "ZQ", "k", "\u212a", "é", "É", "\xe9", "我", " ", "\n", "\r\n", "\r")
		compare(t, expression, random.IntN(2) == 0, []byte(text))
	}
}

func TestAnAutomatonThatOutgrowsItsLimitStaysRight(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var text []byte
	for range 500 {
		text = append(text, pick(random, 60, "a", "b")+"\n"...)
	}
	compare(t, "a[ab]{14}$", false, text)
}

func TestEveryStrayByteIsWrittenBackAsItself(t *testing.T) {
	for char := range 256 {
		letter, _ := Letter([]byte{byte(char)})
		if back, ok := LegacyByte(letter); !ok || back != byte(char) {
			t.Errorf("%#x is read as %q and written as %#x", char, letter, back)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add(`\bfoo\w*$`, false, []byte("a foo\r\nfoobar baz\n"))
	f.Add(`(desk|caf.)+`, true, []byte("DES\u212a\ncaf\xe9"))
	f.Add(`^$`, false, []byte("\n\r\na\n"))
	f.Fuzz(func(t *testing.T, expression string, ignoreCase bool, text []byte) {
		compare(t, expression, ignoreCase, text)
	})
}
