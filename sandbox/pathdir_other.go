//go:build !linux

package sandbox

func openLinkless(string) (File, bool) { return nil, false }

// Entries lists d, once, in no order.
func (d *Dir) Entries() ([]Entry, error) {
	listed, err := d.readDir()
	entries := make([]Entry, len(listed))
	for i, entry := range listed {
		entries[i] = Entry{entry.Name(), entry.Type()}
	}
	return entries, err
}
