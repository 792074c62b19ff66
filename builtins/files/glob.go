package files

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/mcpbridge/mcpbridge/sandbox"
)

const (
	maxGlob = 1000
	// maxGlobChoices bounds the patterns that braces multiply into.
	maxGlobChoices = 1000
)

// prefixOf returns what goes before a path in a folder, for the tools to take it.
func (w *workspace) prefixOf(folder sandbox.Place) string {
	shown := w.roots.Show(folder.Path)
	if shown == "." {
		return ""
	}
	return strings.TrimSuffix(shown, "/") + "/"
}

// globFilter picks files in a folder. A glob with a slash may start there, or
// where the results do, since models write both. A leading ! turns it round.
func (w *workspace) globFilter(glob string, folder sandbox.Place) (func(prefix, name string) bool, error) {
	if glob == "" {
		return nil, nil
	}
	pattern, negated := strings.CutPrefix(norm.NFC.String(glob), "!")
	if len(pattern) > maxGlob || choicesIn(pattern) > maxGlobChoices {
		return nil, fmt.Errorf("a glob may have up to %d bytes and %d alternatives", maxGlob, maxGlobChoices)
	}
	if !doublestar.ValidatePattern(pattern) {
		return nil, fmt.Errorf("%q is not a valid glob; close each [ and {, or put a backslash before it", glob)
	}
	if name, found := strings.CutPrefix(pattern, "**/"); found && !strings.Contains(name, "/") {
		pattern = name
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	matches := func(path string) bool { return doublestar.MatchUnvalidated(pattern, norm.NFC.String(path)) }
	if !strings.Contains(pattern, "/") {
		return func(_, name string) bool { return matches(name) != negated }, nil
	}
	pattern = strings.TrimPrefix(pattern, "./")
	shown := w.prefixOf(folder)
	if filepath.IsAbs(pattern) {
		shown = strings.TrimSuffix(filepath.ToSlash(folder.Path), "/") + "/"
	}
	return func(prefix, name string) bool {
		return (matches(prefix+name) || shown != "" && matches(shown+prefix+name)) != negated
	}, nil
}

func choicesIn(pattern string) int {
	choices := 1
	for _, group := range strings.Split(pattern, "{")[1:] {
		choices = min(choices*(strings.Count(group, ",")+1), maxGlobChoices+1)
	}
	return choices
}
