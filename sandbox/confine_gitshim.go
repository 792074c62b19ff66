package sandbox

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed confine_gitshim.sh
var gitShim string

// gitShimFolder returns a folder whose git leaves alone the files that commands
// cannot see, or "" if the roots have none. It runs in the sandbox and enforces nothing.
func (w *workplace) gitShimFolder(v *view) (string, error) {
	var unseen []string
	for _, found := range v.hidden {
		if w.inTops(found.path) {
			unseen = append(unseen, found.path)
		}
	}
	for _, found := range v.held {
		unseen = append(unseen, found.path)
		if original := strings.TrimSuffix(found.path, heldSuffix); !exists(original) {
			unseen = append(unseen, original)
		}
	}
	if len(unseen) == 0 || w.git == "" {
		return "", nil
	}
	unseen = slices.DeleteFunc(unseen, func(path string) bool { return strings.Contains(path, "\n") })
	slices.Sort(unseen)
	quote := strings.NewReplacer(`'`, `'\''`).Replace
	script := strings.Replace(gitShim, "git='' hidden=''", fmt.Sprintf("git='%s' hidden='%s'", quote(w.git), quote(strings.Join(unseen, "\n"))), 1)
	sum := sha256.Sum256([]byte(script))
	folder := fmt.Sprintf(".mcpbridge-git/%x", sum[:8]) // so that running commands keep theirs
	if exists(filepath.Join(w.home, folder, "git")) {
		return filepath.Join(w.home, folder), nil
	}
	home, err := os.OpenRoot(w.home)
	if err == nil {
		defer home.Close()
		err = replaceIn(home, folder+"/git", script, 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("cannot write in the shell's private folder %s; make room there or delete it: %w", w.home, err)
	}
	return filepath.Join(w.home, folder), nil
}
