package sandbox

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/mcpbridge/mcpbridge/internal/userdir"
)

// globs are the folded patterns of --deny-path or --allow-path.
type globs struct{ absolute, relative []string }

func parseGlobs(patterns []string) (globs, error) {
	var parsed globs
	for _, given := range patterns {
		expanded := userdir.Expand(strings.TrimSpace(given))
		pattern := path.Clean(filepath.ToSlash(expanded))
		if expanded == "" || !doublestar.ValidatePattern(pattern) || strings.HasPrefix(pattern+"/", "../") {
			return globs{}, fmt.Errorf("%q: give a glob such as '*.key', 'config/prod/**' or an absolute path", given)
		}
		switch {
		case filepath.IsAbs(expanded):
			// Paths are judged once their symlinks are resolved, so the glob's must be too.
			base, rest := doublestar.SplitPattern(pattern + "/**")
			parsed.absolute = append(parsed.absolute,
				fold(path.Join(pattern, "**")), path.Join(quoteGlob(fold(realPath(base))), fold(rest)),
				path.Join(quoteGlob(fold(realPath(expanded))), "**")) // a folder may well be named [work]
		case strings.HasPrefix(filepath.ToSlash(expanded), "./"):
			parsed.relative = append(parsed.relative, fold(path.Join(pattern, "**")))
		default:
			parsed.relative = append(parsed.relative, fold(path.Join("**", pattern, "**")))
		}
	}
	return parsed, nil
}

func quoteGlob(literal string) string {
	var quoted strings.Builder
	for _, letter := range literal {
		if strings.ContainsRune(`\*?[]{}`, letter) {
			quoted.WriteByte('\\')
		}
		quoted.WriteRune(letter)
	}
	return quoted.String()
}

// match tries relative globs beneath the roots only, so that the name of a
// folder above a root neither hides nor lifts all of it.
func (g globs) match(path string, roots []root) bool {
	for _, pattern := range g.absolute {
		if doublestar.MatchUnvalidated(pattern, path) {
			return true
		}
	}
	for _, pattern := range g.relative {
		for _, root := range roots {
			if rest, inside := below(path, root.folded); inside && rest != "" && doublestar.MatchUnvalidated(pattern, rest) {
				return true
			}
		}
	}
	return false
}
