package mount

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/tmaxmax/go-sse"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/outbound"
)

// legacySSE is the HTTP transport of 2024-11-05: one stream carries all that
// the server says, and its first event names where to post.
type legacySSE struct {
	remote
	client   *client
	endpoint string
}

func openSSE(ctx context.Context, r remote, c *client) error {
	defer context.AfterFunc(ctx, func() { c.end(context.Cause(ctx)) })()
	response, err := r.do(c.life, http.MethodGet, r.entry.URL, nil, nil) //nolint:bodyclose // closed by the reader below
	if err != nil {
		return err
	}
	endpoints := make(chan string, 1)
	go func() {
		defer response.Body.Close()
		c.end(fmt.Errorf("its event stream ended: %w", readEvents(response.Body, func(event sse.Event) {
			if event.Type == "endpoint" && len(endpoints) == 0 {
				endpoints <- event.Data
			} else if carriesMessage(event) {
				c.receiveData([]byte(event.Data), nil)
			}
		})))
	}()
	select {
	case reference := <-endpoints:
		endpoint, err := response.Request.URL.Parse(reference)
		if err != nil || !outbound.SameOrigin(endpoint, response.Request.URL) {
			return errors.New("it names an endpoint on another server, which must not get its credentials")
		}
		c.transport = &legacySSE{r, c, endpoint.String()}
		return nil
	case <-c.life.Done():
		return context.Cause(c.life)
	}
}

func (t *legacySSE) send(ctx context.Context, message *jsonrpc.Message, _ map[string]string) error {
	response, err := t.do(ctx, http.MethodPost, t.endpoint, message.Append(nil), nil)
	if failure, ok := errors.AsType[*statusError](err); ok && failure.status == http.StatusNotFound {
		t.client.retire(errSessionLost)
		return notRun{err}
	} else if err != nil {
		return err
	}
	_, _ = io.CopyN(io.Discard, response.Body, 1<<10) // frees the connection
	return response.Body.Close()
}

// close has nothing to do: the stream ends with the client's life.
func (t *legacySSE) close() {}
