package testkit

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Contains fails the test unless text holds every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%.3000s", part, text)
		}
	}
}

// Lacks fails the test if text holds any part.
func Lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("unwanted %q in:\n%.3000s", part, text)
		}
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

// Must stops the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until holds is true.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

// WriteFile makes a file and its folders, and returns its path.
func WriteFile(t testing.TB, path, content string) string {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// ShortTempDir is t.TempDir with a path short enough for the shell to take it as TMPDIR, as any user.
func ShortTempDir(t testing.TB) string {
	t.Helper()
	folder, err := os.MkdirTemp("/tmp", "test")
	Must(t, err)
	t.Cleanup(func() { Must(t, os.RemoveAll(folder)) })
	Must(t, os.Chmod(folder, 0o777))
	return folder
}

// ReadFile returns a file's content.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	Must(t, err)
	return string(content)
}

// Count returns how often a stress test repeats itself: usual, unless the variable asks for more.
func Count(variable string, usual int) int {
	if count, err := strconv.Atoi(os.Getenv(variable)); err == nil {
		return count
	}
	return usual
}

// Shared returns a path under the folder of public test data that
// MCPBRIDGE_TEST_DATA names, and skips the test where there is none.
func Shared(t testing.TB, path string) string {
	t.Helper()
	folder := os.Getenv("MCPBRIDGE_TEST_DATA")
	if folder == "" {
		t.Skip("MCPBRIDGE_TEST_DATA is not set")
	}
	return filepath.Join(folder, path)
}
