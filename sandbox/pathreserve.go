package sandbox

import (
	"slices"
	"sync"
)

// reserved holds folded paths. It belongs to the process, as POSIX locks do:
// closing a file anywhere in it drops every lock on that file.
var reserved struct {
	sync.RWMutex
	paths []string
}

// Reserve keeps files from every [Roots.Resolve] in this process until release
// is called. They need not exist yet.
func Reserve(paths ...string) (release func()) {
	folded := make([]string, len(paths))
	for i, path := range paths {
		folded[i] = fold(realPath(path))
	}
	reserved.Lock()
	defer reserved.Unlock()
	reserved.paths = append(reserved.paths, folded...)
	return sync.OnceFunc(func() {
		reserved.Lock()
		defer reserved.Unlock()
		for _, path := range folded {
			i := slices.Index(reserved.paths, path)
			reserved.paths = slices.Concat(reserved.paths[:i], reserved.paths[i+1:]) // a reader may hold the old list
		}
	})
}

func reservedPaths() []string {
	reserved.RLock()
	defer reserved.RUnlock()
	return reserved.paths
}
