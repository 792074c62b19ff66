package jsonrpc

import (
	"bytes"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func FuzzAppendString(f *testing.F) {
	for b := range 256 {
		f.Add(strings.Repeat("a", b%11) + string([]byte{byte(b)}) + "é#]\u2028\\\" and more")
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, _ := jsontext.AppendQuote([]byte("x"), text)
		if got := AppendString([]byte("x"), text); !bytes.Equal(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}
