//go:build !linux

package sandbox

// watcher watches nothing outside Linux, so each folder costs a stat.
type watcher struct{}

func newWatcher() *watcher { return nil }

func (*watcher) watch(*scannedFolder) {}
func (*watcher) catchUp()             {}
func (*watcher) close()               {}
