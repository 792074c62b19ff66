package sandbox

import (
	"io/fs"
	"path/filepath"
)

const (
	// maxKeyCandidates keeps a folder of data files from being read whole each time that it changes.
	maxKeyCandidates = 1000
	largestKeyFile   = 32 << 10
)

// keySearch looks in one folder for private keys whose names do not give them away.
type keySearch struct {
	roots *Roots
	skip  bool
	tried int
}

func (k *keySearch) finds(path string, entry fs.DirEntry) bool {
	if k.skip || !entry.Type().IsRegular() {
		return false
	}
	switch filepath.Ext(path) {
	case ".pem":
	case "", ".asc", ".json", ".priv", ".txt":
		if k.tried++; k.tried > maxKeyCandidates {
			return false
		}
	default:
		return false
	}
	return k.roots.HoldsKey(path, headOf(path, largestKeyFile))
}
