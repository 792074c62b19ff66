package shell

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func clean(raw string, chunk int) string {
	var text strings.Builder
	c := cleaner{emit: func(part []byte) { text.Write(part) }}
	for ; raw != ""; raw = raw[min(chunk, len(raw)):] {
		c.write([]byte(raw[:min(chunk, len(raw))]))
	}
	c.pass(len(c.line))
	return text.String()
}

var terminalOutput = map[string]string{
	"plain\ttext\n\n": "plain\ttext\n\n",
	"\x1b[1;38;5;196mred\x1b[m \x1b(Bdone\x1b[K":   "red done",
	"\x1b]8;;http://x\x1b\\link\x1b]8;;\x07!":      "link!",
	"a\n 10%\r 50%\r100%\nb":                       "a\n100%\nb",
	"kept\r":                                       "kept",
	"dos\r\nlines\r\r\n":                           "dos\nlines\n",
	"⠋ wait\x1b[2K\x1b[1G⠙ wait\x1b[2K\x1b[1Gdone": "done",
	"N\bNA\bA é\b!":                                "NA !",
	"caf\xe9 あ \xe3\x81":                           "caf\uFFFD あ \uFFFD",
	"a\x00b\x07":                                   "a␀b",
	"\x1b]never closed\nnext":                      "\nnext",
	strings.Repeat("あ", 3000) + "\rnew":            strings.Repeat("あ", 3000) + "\nnew",
}

func TestCleaner(t *testing.T) {
	for raw, want := range terminalOutput {
		testkit.Equal(t, clean(raw, len(raw)), want)
		if len(raw) < maxRedrawn {
			testkit.Equal(t, clean(raw, 1), want)
		}
	}
	long := strings.Repeat("あ", 5000)
	testkit.Equal(t, clean(long, 1000), long)
}

func FuzzCleaner(f *testing.F) {
	for raw := range terminalOutput {
		f.Add(raw, uint8(3))
	}
	f.Fuzz(func(t *testing.T, raw string, chunk uint8) {
		text := clean(raw, int(chunk)+1)
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }) {
			t.Errorf("unreadable: %q", text)
		}
		testkit.Equal(t, strings.Count(text, "\n") >= strings.Count(raw, "\n"), true)
		testkit.Equal(t, clean(text, int(chunk)+1), text)
		if len(raw) < maxRedrawn/3 {
			testkit.Equal(t, text, clean(raw, len(raw)))
		}
	})
}
