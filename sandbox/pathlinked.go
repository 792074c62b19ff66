package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// linkTargets are the folded paths that a hidden or protected name is a symlink
// to, as when ~/.zshrc leads into a folder of dotfiles or .git/hooks to scripts.
type linkTargets struct{ secret, runs []string }

// findLinkTargets looks where such links usually are: at the top of each root
// and of the home folder. No name says that something links to it.
func (r *Roots) findLinkTargets() (targets linkTargets) {
	tops := []string{realPath("~")}
	for _, root := range r.roots {
		tops = append(tops, root.Path)
	}
	note := func(link, target string) {
		target = fold(target)
		if slices.ContainsFunc(r.roots, func(root root) bool { return withinAny(root.folded, []string{target}) }) {
			return // it would take a whole root with it
		}
		if link = fold(link); r.secretByName(link) {
			targets.secret = append(targets.secret, target)
		} else if runsLater(link) && !r.allowed(link) {
			targets.runs = append(targets.runs, target)
		}
	}
	for _, top := range tops {
		for _, name := range []string{".", ".git", ".git/hooks", ".config", ".cursor", ".vscode", ".claude", ".codex", ".gemini", ".docker", ".kube"} {
			folder := filepath.Join(top, name)
			resolved := realPath(folder)
			entries, _ := os.ReadDir(folder) // most do not exist
			for _, entry := range entries {
				if entry.Type() == fs.ModeSymlink || resolved != folder {
					note(filepath.Join(folder, entry.Name()), linkTarget(resolved, entry.Name()))
				}
			}
		}
	}
	return targets
}

// linkTarget returns where an entry leads, even if nothing is there yet.
func linkTarget(folder, name string) string {
	target, err := os.Readlink(filepath.Join(folder, name))
	if err != nil {
		target = name
	}
	return realPath(absoluteFrom(folder, target))
}
