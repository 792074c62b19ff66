package pdf

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/pdf/pdftest"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// The test binary knows nothing of the child, as someone's own program would not.
func TestText(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles PDFium")
	}
	cache := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)

	whole := pdftest.File("First page\nin two lines", "", "Third page")
	text, err := Text(t.Context(), whole)
	testkit.Must(t, err)
	testkit.Equal(t, text, "[page 1]\nFirst page\nin two lines\n\n[page 2]\n[no text on this page]\n\n[page 3]\nThird page\n")

	for want, data := range map[string][]byte{
		"scanned":              pdftest.File("", ""),
		"encrypted":            pdftest.Encrypted(),
		"damaged or cut short": whole[:len(whole)/3],
		"damaged":              []byte("%PDF-1.7"),
	} {
		if _, err := Text(t.Context(), data); err == nil {
			t.Errorf("no error, want %q", want)
		} else {
			testkit.Contains(t, err.Error(), want)
		}
	}

	t.Run("a repeat needs no child, and a cancelled call starts none", func(t *testing.T) {
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		again, err := Text(cancelled, whole)
		testkit.Must(t, err)
		testkit.Equal(t, again, text)
		if _, err := Text(cancelled, pdftest.File("another")); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})

	t.Run("a damaged compile cache is replaced", func(t *testing.T) {
		compiled, _ := filepath.Glob(filepath.Join(cache, "mcpbridge", "pdfium", "*", "*"))
		testkit.Equal(t, len(compiled), 1)
		testkit.Must(t, os.Truncate(compiled[0], 100_000))
		text, err := Text(t.Context(), pdftest.File("Still read"))
		testkit.Must(t, err)
		testkit.Contains(t, text, "Still read")
	})
}

func TestAChildThatStopsEarly(t *testing.T) {
	text, err := assemble([]report{{Pages: 3, Text: "one"}, {Pages: 3, Unreadable: true}})
	testkit.Must(t, err)
	testkit.Contains(t, text, "[page 1]\none\n", "[page 2]\n[this page is damaged or too complex]", "[stopped after page 2 of 3; the limits are 45s")
	if _, err = assemble(nil); err == nil {
		t.Fatal("no error")
	}
	testkit.Contains(t, err.Error(), "too complex")
}
