package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// view is all of the file system that one command may see. Its paths have no symlink in them.
type view struct {
	grants []grant           // the innermost decides
	links  map[string]string // symlinks on the way to grants, with their targets
	tmp    string            // the private temporary folder, which is not among the grants

	hidden, protected []finding
	// symlinks have a hidden or protected name; their targets are in the lists above.
	symlinks []finding
	// held are the files that a review has renamed.
	held []scannedEntry
}

type grant struct {
	path     string
	writable bool
}

// finding is a path that a rule applies to.
type finding struct {
	path string
	// name is what the rule goes by, and so what --allow-path must match.
	name string
}

func (f finding) child(name string) finding {
	path := f.path + "/" + name
	if f.name == f.path {
		return finding{path, path}
	}
	return finding{path, f.name + "/" + name}
}

// grantOf returns the innermost grant that holds path.
func (v *view) grantOf(path string) (innermost grant, found bool) {
	for _, g := range v.grants {
		if holds(g.path, path) && len(g.path) >= len(innermost.path) {
			innermost, found = g, true
		}
	}
	return innermost, found
}

// inWritable reports whether any writable grant holds path, innermost or not.
func (v *view) inWritable(path string) bool {
	return slices.ContainsFunc(v.grants, func(g grant) bool { return g.writable && holds(g.path, path) })
}

// pins returns, outermost first, what must keep its name: moving a folder
// would take the files in it out from under their rules.
func (v *view) pins() []string {
	pinned := map[string]bool{}
	pinFrom := func(path string) {
		for ; !pinned[path] && v.inWritable(filepath.Dir(path)); path = filepath.Dir(path) {
			pinned[path] = true
		}
	}
	for _, found := range slices.Concat(v.hidden, v.protected) {
		pinFrom(filepath.Dir(found.path))
	}
	for _, link := range v.symlinks {
		pinFrom(link.path)
	}
	for _, g := range v.grants {
		pinFrom(filepath.Dir(g.path))
	}
	return slices.Sorted(maps.Keys(pinned))
}

// follow resolves an absolute path and notes the symlinks on the way. It fails
// for one that is missing, or that leads through a place where commands can
// write, since they could point it anywhere.
func (v *view) follow(path string) (resolved string, ok bool) {
	passed := map[string]string{}
	resolved = "/"
	for rest, hops := path, 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name)
		info, err := os.Lstat(next)
		if err != nil || hops > maxLinksInPath || v.inWritable(filepath.Dir(next)) {
			return "", false
		}
		if info.Mode()&os.ModeSymlink == 0 {
			resolved = next
			continue
		}
		target, _ := os.Readlink(next)
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		passed[next], rest, hops = target, target+"/"+rest, hops+1
	}
	maps.Copy(v.links, passed)
	return resolved, true
}

// allowReading grants what a path leads to.
func (v *view) allowReading(path string) {
	resolved, ok := v.follow(path)
	if _, granted := v.grantOf(resolved); ok && !granted {
		v.grants = append(v.grants, grant{path: resolved})
	}
}
