package sandbox

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestWatchedScanAgreesWithAFreshOne(t *testing.T) {
	root := realPath(t.TempDir())
	roots, err := NewRoots(RootOptions{Write: []string{root}})
	testkit.Must(t, err)
	open := func() *workplace {
		return &workplace{roots: roots, tops: []*scannedFolder{{finding: finding{root, root}}}}
	}
	secrets := func(w *workplace) (paths []string) {
		found, err := w.scan()
		testkit.Must(t, err)
		for _, entry := range found.hidden {
			paths = append(paths, entry.path)
		}
		slices.Sort(paths)
		return paths
	}
	watched := open()
	watched.watcher = newWatcher()
	defer watched.remove()
	random := rand.New(rand.NewPCG(1, 2))
	folder := func(depth int) string {
		path := root
		for range depth {
			path = filepath.Join(path, fmt.Sprint(random.IntN(2)))
		}
		return path
	}
	for round := range 40 {
		testkit.WriteFile(t, filepath.Join(folder(4), fmt.Sprint(round, ".key")), "")
		depth := 1 + random.IntN(3)
		a, b, aside := folder(depth), folder(depth), filepath.Join(root, "aside")
		if round%7 == 6 {
			testkit.Must(t, os.RemoveAll(a))
		} else if a != b && isDir(a) && isDir(b) {
			testkit.Must(t, os.Rename(a, aside))
			testkit.Must(t, os.Rename(b, a))
			testkit.Must(t, os.Rename(aside, b))
		}
		time.Sleep(25 * time.Millisecond) // until listings are kept
		testkit.Equal(t, fmt.Sprint(secrets(watched)), fmt.Sprint(secrets(open())))
	}
	secrets(watched) // of two folders just swapped, one may be watched only from the next scan on
	if onLocalDisk(root) && !watched.tops[0].folders[0].quiet.Load() {
		t.Error("no folder is watched")
	}
}
