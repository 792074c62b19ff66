package bridge

import (
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

const (
	bodyWait = time.Minute
	// maxBodies bounds all open requests together; their number alone would allow 64 GiB.
	maxBodies = 8 * jsonrpc.MaxMessage
)

var errBodiesFull = errors.New("too many bytes of requests")

// countedBody counts a body as it arrives, since it need not declare its length.
type countedBody struct {
	io.ReadCloser
	held *atomic.Int64
	own  int64
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.own += int64(n)
	if b.held.Add(int64(n)) > maxBodies {
		b.release() // at once, so that the others can finish
		return n, errBodiesFull
	}
	return n, err
}

func (b *countedBody) release() {
	b.held.Add(-b.own)
	b.own = 0
}

// readBody returns a request's body, or refuses the request.
func readBody(w http.ResponseWriter, r *http.Request, from *countedBody) ([]byte, bool) {
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType != "application/json" {
		refuse(w, http.StatusUnsupportedMediaType, "Content-Type must be application/json")
		return nil, false
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyWait))
	var body []byte
	var err error = new(http.MaxBytesError)
	if r.ContentLength <= jsonrpc.MaxMessage {
		body, err = io.ReadAll(http.MaxBytesReader(w, from, jsonrpc.MaxMessage))
	}
	switch _, tooLong := errors.AsType[*http.MaxBytesError](err); {
	case tooLong:
		refuse(w, http.StatusRequestEntityTooLarge, new(jsonrpc.TooLongError).Error())
	case errors.Is(err, errBodiesFull):
		w.Header().Set("Retry-After", "1")
		refuse(w, http.StatusServiceUnavailable, fmt.Sprintf("the open requests hold %d MiB, which is the limit", maxBodies>>20))
	case err != nil:
		refuse(w, http.StatusBadRequest, "the body did not arrive whole")
	default:
		_ = control.SetReadDeadline(time.Time{}) // or it would cancel a long call
	}
	return body, err == nil
}
