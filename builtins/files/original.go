package files

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/mcpbridge/mcpbridge/internal/undo"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

// maxEditSize bounds a file that is held in memory to be edited.
const maxEditSize = 64 << 20

// original is a file that is about to be replaced, or the room for a new one.
type original struct {
	undo.Target
	file *os.File // nil for a new file
	raw  []byte   // its start, or all of it
}

// openOriginal locks a place's folder and reads up to limit bytes of the file there, if there is one.
func (w *workspace) openOriginal(ctx context.Context, place sandbox.Place, limit int64) (*original, error) {
	slot, err := place.EnterMaking()
	if err != nil {
		return nil, err
	}
	slot.Lock(ctx)
	o := &original{Target: undo.Target{Slot: slot, Path: place.Path}}
	if o.file, o.Info, err = slot.Open(); os.IsNotExist(err) {
		return o, nil
	}
	if err == nil {
		o.raw = make([]byte, min(o.Info.Size(), limit))
		_, err = io.ReadFull(o.file, o.raw)
	}
	switch {
	case err != nil:
	case w.roots.HoldsKey(place.Path, o.raw):
		err = sandbox.ErrSecret
	case o.Info.Mode()&0o222 == 0: // a rename would succeed all the same
		err = fmt.Errorf("the file is read-only (mode %04o); make it writable first", o.Info.Mode().Perm())
	default:
		return o, nil
	}
	o.close()
	return nil, err
}

func (o *original) close() {
	_ = o.file.Close()
	o.Slot.Close()
}

// intact reports whether the file still holds raw. Its time alone can miss a quick write.
func (o *original) intact() bool {
	buffer := make([]byte, min(len(o.raw), scanSize))
	for at := 0; at < len(o.raw); at += len(buffer) {
		size, _ := o.file.ReadAt(buffer, int64(at)) // a short read is a difference
		if !bytes.Equal(buffer[:size], o.raw[at:min(at+len(buffer), len(o.raw))]) {
			return false
		}
	}
	return true
}

// linkNote tells of the file's other names, which a replacement does not reach.
func (o *original) linkNote() string {
	if o.Info != nil && sandbox.HasOtherNames(o.Info) {
		return "The file was a hard link; its other names keep the old content.\n"
	}
	return ""
}
