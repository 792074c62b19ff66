package files

import (
	"bytes"
	"context"
	"errors"
	"io"
)

const scanSize = 256 << 10

// textFile finds lines in a file of any size, with one buffer.
type textFile struct {
	encoding
	source io.ReaderAt
	size   int64
	whole  []byte // set if it is all in memory
}

func (f *textFile) stretch(at, size int64) ([]byte, error) {
	if f.whole != nil {
		return f.whole[at : at+size], nil
	}
	return f.read(make([]byte, size), at)
}

func (f *textFile) top() int64 { return int64(len(f.mark)) }

func (f *textFile) read(buffer []byte, at int64) ([]byte, error) {
	size, err := f.source.ReadAt(buffer, at)
	if size < len(buffer) && errors.Is(err, io.EOF) {
		return nil, errors.New("the file shrank while it was being read; try again")
	}
	if size < len(buffer) {
		return nil, err
	}
	return buffer, nil
}

// skip returns the offset that is count lines past at, and how many there were to pass.
func (f *textFile) skip(ctx context.Context, at, count int64) (end, passed int64, err error) {
	buffer := make([]byte, min(scanSize, f.size-at))
	for open := false; passed < count; {
		if at == f.size {
			if open {
				passed++ // a last line needs no ending
			}
			break
		}
		chunk, err := f.read(buffer[:min(int64(len(buffer)), f.size-at)], at)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return 0, 0, err
		}
		open = f.lastBreak(chunk) != len(chunk)-f.unit()
		if breaks := int64(bytes.Count(chunk, []byte("\n"))); f.wide == nil && passed+breaks < count {
			passed, at = passed+breaks, at+int64(len(chunk))
			continue
		}
		for len(chunk) > 0 && passed < count {
			size := len(chunk)
			if found := f.index(chunk, '\n'); found >= 0 {
				size, passed = found+f.unit(), passed+1
			}
			chunk, at = chunk[size:], at+int64(size)
		}
	}
	return at, passed, nil
}

// tail returns the offset of the last count lines.
func (f *textFile) tail(ctx context.Context, count int64) (int64, error) {
	unit := int64(f.unit())
	end := f.size - f.size%unit - unit // a break at the very end starts no line
	buffer := make([]byte, min(scanSize, f.size))
	for end > f.top() {
		start := max(end-scanSize, f.top())
		chunk, err := f.read(buffer[:end-start], start)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return 0, err
		}
		for found := f.lastBreak(chunk); found >= 0; found = f.lastBreak(chunk[:found]) {
			if count--; count == 0 {
				return start + int64(found) + unit, nil
			}
		}
		end = start
	}
	return f.top(), nil
}
