//go:build unix

package sandbox

import (
	"errors"
	"io"
	"time"

	"golang.org/x/sys/unix"
)

// rawFile is a bare descriptor. An os.File costs two more system calls and a finaliser.
type rawFile int

func (f rawFile) Read(buffer []byte) (int, error) {
	return readOnce(func() (int, error) { return unix.Read(int(f), buffer) })
}

func (f rawFile) ReadAt(buffer []byte, at int64) (filled int, err error) {
	for filled < len(buffer) && err == nil {
		var size int
		size, err = readOnce(func() (int, error) { return unix.Pread(int(f), buffer[filled:], at+int64(filled)) })
		filled += size
	}
	return filled, err
}

func (f rawFile) Close() error { return unix.Close(int(f)) }

func readOnce(read func() (int, error)) (int, error) {
	for {
		switch size, err := read(); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case size == 0:
			return 0, io.EOF
		default:
			return size, nil
		}
	}
}

func regularVersion(file File) (Version, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.(rawFile)), &stat); err != nil {
		return Version{}, err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return Version{}, errIrregular
	}
	return Version{stat.Size, time.Unix(stat.Mtim.Unix())}, nil
}
