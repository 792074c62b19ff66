// Package bounded reads input whose size is somebody else's choice.
package bounded

import (
	"errors"
	"fmt"
	"io"
)

// ErrTooLarge is wrapped by the error for input past its limit.
var ErrTooLarge = errors.New("over the limit")

// ReadAll returns all of r, or an error that names what it is and the limit, a whole number of MiB.
func ReadAll(r io.Reader, what string, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s is %w of %d MiB", what, ErrTooLarge, limit>>20)
	}
	return data, err
}
