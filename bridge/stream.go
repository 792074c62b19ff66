package bridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/warm"
)

const (
	// stopWait is how long cancelled calls get to clean up when serving is stopped.
	stopWait = 2 * time.Second
	// reliefDelay is how long one request may keep the next message from being read.
	reliefDelay = time.Millisecond
)

// stream serves one host over a pair of byte streams, one message a line.
type stream struct {
	*session
	input  *jsonrpc.LineReader
	output *jsonrpc.LineWriter
	stop   context.CancelCauseFunc

	unfinished sync.WaitGroup
	inputEnded chan struct{}
	inputErr   error
}

// Serve answers the messages read from in on out. When in ends it answers the
// calls in flight and returns; when ctx ends it cancels them.
func (s *Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	serving, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	t := &stream{
		input: jsonrpc.NewLineReader(in), output: jsonrpc.NewLineWriter(out), stop: stop,
		inputEnded: make(chan struct{}),
	}
	t.session = s.newSession(t.inputEnded)
	defer s.attach(t.interests)()
	defer s.unwatchAll(ctx, t.interests)
	go t.forward(serving, t.interests, func(announcement *jsonrpc.Message) {
		if t.snapshot().version != "" {
			_ = t.send(announcement)
		}
	})
	t.unfinished.Add(1)
	go t.serveNext(serving)

	answered := make(chan struct{})
	go func() {
		t.unfinished.Wait()
		close(answered)
	}()
	select {
	case <-answered:
		return t.inputErr
	case <-serving.Done():
	}
	t.awaitCancelled()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(serving)
}

// awaitCancelled waits, briefly, for handlers to return. It cannot wait on
// unfinished, since a read that blocks cannot be interrupted.
func (t *stream) awaitCancelled() {
	for deadline := time.Now().Add(stopWait); t.running.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

// serveNext reads requests and runs each itself, so that a quick one wakes no second thread.
// The reading passes to another goroutine after reliefDelay, or at once if the host has more under way.
func (t *stream) serveNext(ctx context.Context) {
	defer t.unfinished.Done()
	relieve := func() { t.serveNext(ctx) }
	var relief *time.Timer
	for {
		finish := t.nextWork(ctx)
		if finish == nil {
			close(t.inputEnded)
			return
		}
		t.unfinished.Add(1) // for the relief
		switch {
		case t.input.HasMore() || t.running.Load() > 1:
			warm.Go(relieve)
			finish()
			return
		case relief == nil:
			relief = time.AfterFunc(reliefDelay, relieve)
		default:
			relief.Reset(reliefDelay)
		}
		if finish(); !relief.Stop() {
			return
		}
		t.unfinished.Done()
	}
}

// nextWork reads until a line leaves work to do. It returns nil when input or serving has ended.
func (t *stream) nextWork(ctx context.Context) func() {
	for ctx.Err() == nil {
		line, err := t.input.Next()
		if tooLong, ok := errors.AsType[*jsonrpc.TooLongError](err); ok {
			_ = t.send(&jsonrpc.Message{ID: tooLong.ID, Error: jsonrpc.Errorf(mcp.INVALID_REQUEST, "%v", tooLong)})
			continue
		}
		if err != nil {
			if !errors.Is(err, io.EOF) {
				t.inputErr = fmt.Errorf("reading from the host: %w", err)
			}
			return nil
		}
		if finish := t.acceptLine(ctx, line); finish != nil {
			return finish
		}
	}
	return nil
}

// acceptLine returns the work that a line leaves to do. What needs no work is
// answered here, so that a host that floods us without reading is held up.
func (t *stream) acceptLine(ctx context.Context, line []byte) (finish func()) {
	if line[0] == '[' {
		rest, fault := t.acceptBatch(ctx, line, t.send)
		if fault != nil {
			_ = t.send(&jsonrpc.Message{Error: fault})
			return nil
		}
		return func() {
			if responses := rest(); len(responses) > 0 {
				_ = t.check(t.output.SendBatch(responses))
			}
		}
	}
	message, fault := jsonrpc.Parse(line)
	response, rest := t.accept(ctx, message, fault, t.send)
	if response != nil {
		_ = t.send(response)
	}
	if rest == nil {
		return nil
	}
	return func() { rest(func(response *jsonrpc.Message) { _ = t.send(response) }) }
}

func (t *stream) send(message *jsonrpc.Message) error { return t.check(t.output.Send(message)) }

// check stops serving once the host cannot be written to.
func (t *stream) check(err error) error {
	if err != nil {
		t.stop(fmt.Errorf("%w: %w", errHostGone, err))
	}
	return err
}

var errHostGone = errors.New("the host is gone")

// Connect serves one in-memory connection, until ctx ends or it is closed, and returns the host's end.
func (s *Server) Connect(ctx context.Context) io.ReadWriteCloser {
	hostEnd, serverEnd := net.Pipe()
	go func() {
		_ = s.Serve(ctx, serverEnd, serverEnd) // the host's end sees the failure as its own
		_ = serverEnd.Close()
	}()
	return hostEnd
}
