package mount

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/redact"
)

const (
	// attributionWait is how long a question waits for other people's calls to end.
	attributionWait = 10 * time.Second
	maxQuestions    = 64
	// maxRefusals bounds the refusals on their way to a server that asks faster than it reads.
	maxRefusals = 4096
)

// receiveData takes what a server sent. within is the ID of the request whose
// HTTP response carried it, if one did. Nothing here may block.
func (c *client) receiveData(data []byte, within jsonrpc.Value) {
	items := []jsonrpc.Value{data}
	if items[0].Kind() == '[' {
		items, _ = jsonrpc.ParseArray(data)
	}
	for _, item := range items {
		message, fault := jsonrpc.Parse(item)
		if fault == nil {
			c.receive(message, within)
			continue
		}
		slog.Debug("a mounted server wrote something that is not JSON-RPC", "server", c.name, "text", bridge.Abbreviate(redact.Known(string(item)), 200))
		const edge = 200
		head, tail := item[:min(len(item), edge)], item[max(len(item)-edge, 0):]
		if item.Kind() == '{' && (bytes.Contains(head, []byte(`"result"`)) || bytes.Contains(head, []byte(`"error"`))) && bytes.Contains(item, []byte(`"jsonrpc"`)) {
			c.breakFlight(jsonrpc.IDAtEdge(head, tail), errors.New("its answer is not valid JSON-RPC: "+fault.Message))
		}
	}
}

func (c *client) receive(message *jsonrpc.Message, within jsonrpc.Value) {
	switch {
	case message.Method == "" && message.ID == nil:
		c.enqueue(within, message) // an error that the server could not tie to an ID
	case message.Method == "":
		c.enqueue(message.ID, message)
	case message.IsRequest():
		c.beginAnswer(message, c.suspects(within))
	case message.Method == "notifications/progress":
		c.enqueue(message.Params.Get("progressToken"), message)
	case message.Method == "notifications/message":
		if suspects := c.suspects(within); len(suspects) > 0 && !c.ambiguous(suspects) {
			c.enqueue(suspects[0].id, message)
		}
	case message.Method == "notifications/cancelled":
		c.endAnswer(message.Params.Get("requestId"))
	default:
		c.announce(message)
	}
}

func (c *client) enqueue(id jsonrpc.Value, message *jsonrpc.Message) {
	c.update(id, func(f *flight) {
		if message.Method == "" || (len(f.queue) < maxQueued && f.queued < maxQueuedSize) {
			f.queue, f.queued = append(f.queue, message), f.queued+sizeOf(message.Params)
		}
	})
}

// breakFlight fails a request whose response can no longer come.
func (c *client) breakFlight(id jsonrpc.Value, cause error) {
	c.update(id, func(f *flight) { f.broken = cause })
}

func (c *client) update(id jsonrpc.Value, change func(*flight)) {
	id = bytes.Trim(id, `"`) // some servers echo a number as a string
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.flights, func(f *flight) bool { return bytes.Equal(f.id, id) }); i >= 0 {
		change(c.flights[i])
		select {
		case c.flights[i].signal <- struct{}{}:
		default:
		}
	}
}

// awaits reports whether a request is still in flight.
func (c *client) awaits(id jsonrpc.Value) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.flights, func(f *flight) bool { return bytes.Equal(f.id, id) })
}

// suspects returns the hosts' requests that a message may belong to, newest
// first. On stdio, nothing ties a question or a log line to its request.
func (c *client) suspects(within jsonrpc.Value) (suspects []*flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range slices.Backward(c.flights) {
		if f.host != nil && (within == nil || bytes.Equal(f.id, within)) {
			suspects = append(suspects, f)
		}
	}
	return suspects
}

func (c *client) ambiguous(suspects []*flight) bool {
	return c.manyHosts && slices.ContainsFunc(suspects, func(f *flight) bool { return f != suspects[0] && !bridge.SameHost(f.host, suspects[0].host) })
}

// attribute picks the request whose host is asked. Between several people it
// waits for all but one to finish, since a wrong guess would show one's data to another.
func (c *client) attribute(ctx context.Context, suspects []*flight) *flight {
	for deadline := time.Now().Add(attributionWait); c.ambiguous(suspects); {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return nil
		}
		time.Sleep(10 * time.Millisecond)
		running := c.suspects(nil)
		suspects = slices.DeleteFunc(suspects, func(f *flight) bool { return !slices.Contains(running, f) })
	}
	if len(suspects) == 0 {
		return nil
	}
	return slices.MinFunc(suspects, func(a, b *flight) int { return int(a.asking.Load() - b.asking.Load()) })
}

func (c *client) beginAnswer(question *jsonrpc.Message, suspects []*flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answering[string(question.ID)] != nil {
		return
	}
	if len(c.answering) >= maxQuestions {
		c.refuse(question.ID)
		return
	}
	ctx, cancel := context.WithCancel(c.life)
	c.answering[string(question.ID)] = cancel
	go func() {
		response := &jsonrpc.Message{ID: question.ID}
		response.Result, response.Error = c.answer(ctx, question, suspects)
		wanted := ctx.Err() == nil
		if c.endAnswer(question.ID); wanted {
			c.notify(response)
		}
	}()
}

// refuse answers a question past the limit, for which its server would otherwise wait.
func (c *client) refuse(id jsonrpc.Value) {
	if c.refusing.Load() >= maxRefusals {
		return
	}
	c.refusing.Add(1)
	fault := jsonrpc.Errorf(mcp.INTERNAL_ERROR, "%d questions are open, which is the limit", maxQuestions)
	response := &jsonrpc.Message{ID: id.Clone(), Error: fault}
	go func() {
		defer c.refusing.Add(-1)
		c.notify(response)
	}()
}

func (c *client) endAnswer(id jsonrpc.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.answering[string(id)]; cancel != nil {
		cancel()
		delete(c.answering, string(id))
	}
}

func (c *client) answer(ctx context.Context, question *jsonrpc.Message, suspects []*flight) (bridge.Object, *bridge.Error) {
	if question.Method == string(mcp.MethodPing) {
		return nil, nil
	}
	f := c.attribute(ctx, suspects)
	if f == nil {
		return nil, jsonrpc.Errorf(mcp.INVALID_REQUEST, "no single call is running whose host could answer %s", question.Method)
	}
	f.asking.Add(1)
	defer c.update(f.id, func(f *flight) { f.asking.Add(-1) }) // also restarts its timeout
	result, err := f.host.Ask(ctx, question.Method, question.Params)
	if failure, ok := errors.AsType[*bridge.Error](err); ok {
		return nil, failure
	}
	if err != nil {
		return nil, jsonrpc.Errorf(mcp.METHOD_NOT_FOUND, "%s: %v", question.Method, err)
	}
	return result, nil
}
