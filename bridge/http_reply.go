package bridge

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

const (
	// keepAliveInterval is well within the idle limits of common proxies.
	keepAliveInterval = 15 * time.Second
	// writeWait is how long a client may leave a message unread.
	writeWait = time.Minute
)

var errNoStream = errors.New("the response cannot carry further messages")

// httpReply is the response to one HTTP request. It is plain JSON, unless
// something has to be sent first or the wait is long; then it is an event stream.
type httpReply struct {
	w         http.ResponseWriter
	canStream bool

	mu        sync.Mutex
	streaming bool
	finished  bool
	keepAlive *time.Timer
}

func newHTTPReply(w http.ResponseWriter, r *http.Request) *httpReply {
	accepted := strings.Join(r.Header.Values("Accept"), ",")
	reply := &httpReply{w: w, canStream: strings.Contains(accepted, "text/event-stream")}
	reply.mu.Lock()
	defer reply.mu.Unlock()
	reply.keepAlive = time.AfterFunc(keepAliveInterval, reply.ping)
	return reply
}

func (r *httpReply) ping() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stream([]byte(":\n\n")) == nil {
		r.keepAlive.Reset(keepAliveInterval)
	}
}

func event(message *jsonrpc.Message) []byte {
	return append(message.Append([]byte("event: message\ndata: ")), "\n\n"...)
}

// send sends a message ahead of the response.
func (r *httpReply) send(message *jsonrpc.Message) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stream(event(message))
}

func (r *httpReply) stream(data []byte) error {
	if r.finished || !r.canStream {
		return errNoStream
	}
	if !r.streaming {
		r.streaming = true
		header := r.w.Header()
		header.Set("Content-Type", "text/event-stream")
		header.Set("Cache-Control", "no-cache")
		header.Set("X-Accel-Buffering", "no")
	}
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeWait))
	if _, err := r.w.Write(data); err != nil {
		return err
	}
	return control.Flush()
}

func (r *httpReply) finish(status int, response *jsonrpc.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.streaming {
		_ = r.stream(event(response))
	} else {
		writeJSON(r.w, status, response.Append(nil))
	}
	r.finished = true
}

func (r *httpReply) finishBatch(responses []*jsonrpc.Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.streaming {
		for _, response := range responses {
			_ = r.stream(event(response))
		}
	} else if len(responses) > 0 {
		writeJSON(r.w, http.StatusOK, jsonrpc.EncodeBatch(responses))
		r.finished = true
	}
}

// close ends the response, as merely accepted if nothing was sent.
func (r *httpReply) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.keepAlive.Stop()
	if !r.finished && !r.streaming {
		r.w.WriteHeader(http.StatusAccepted)
	}
	r.finished = true
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeWait))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body) // a client that has left needs no answer
}
