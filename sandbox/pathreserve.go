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
			reserved.paths = slices.Delete(reserved.paths, i, i+1)
		}
	})
}

func isReserved(folded string) bool {
	reserved.RLock()
	defer reserved.RUnlock()
	return slices.Contains(reserved.paths, folded)
}
