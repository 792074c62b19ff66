package shell

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/sandbox"
)

const (
	// lingerGrace lets what the shell left behind, such as a process substitution, finish as part of the command.
	lingerGrace = 100 * time.Millisecond
	// drainPatience bounds the wait for a pipe that a process outside the command's tree has got hold of.
	drainPatience = 5 * time.Second
	pipeSize      = 64 << 10
	// bell is written to the output by us to learn when all before it has been read. It is never shown.
	bell = '\a'
)

const killed = "killed"

// command is the state of one job.
type command struct {
	script  string
	dir     string // as given, and once it has started, as used
	timeout time.Duration
	alone   bool // no process may outlive the shell
	input   *input
	output  transcript

	started chan error
	// exited is closed, and exitCode set, when the shell has exited and its output is in, but others go on.
	exited   chan struct{}
	exitCode int
	outcome  outcome // set when the job is done

	reporting sync.Mutex
	shown     int64 // how much output earlier results have covered
	exitShown atomic.Bool
}

type outcome struct {
	code    int
	stopped string // why, if it did not end by itself
}

func newCommand(args shellArgs, oneCall bool) *command {
	return &command{
		script: args.Command, dir: args.Cwd, timeout: cmp.Or(duration(args.Timeout), defaultTimeout), alone: oneCall,
		input: newInput(args.Stdin, args.Wait == 0 && !oneCall), started: make(chan error, 1), exited: make(chan struct{}),
	}
}

// run returns when the shell and all its descendants have ended.
func (c *command) run(ctx context.Context, confiner *sandbox.Confiner) {
	defer c.input.end()
	process, pipe, err := c.start(confiner)
	if c.started <- err; err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		code, err := process.Wait()
		if c.exitCode = code; err == nil && process.Lingers() && !closesWithin(process.Gone(), lingerGrace) {
			if c.alone || ctx.Err() != nil {
				process.Kill()
				return
			}
			pipe.catchUp()
			close(c.exited)
		}
		<-process.Gone()
	}()
	select {
	case <-ended:
	case <-ctx.Done():
		c.outcome.stopped = killed
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			c.outcome.stopped = fmt.Sprintf("stopped at the timeout of %s", c.timeout)
		}
		process.Kill()
	}
	c.outcome.code = -1
	if closesWithin(ended, time.Second) {
		if c.outcome.code, err = process.Wait(); err != nil {
			c.outcome.stopped = err.Error()
		}
	} else {
		c.outcome.stopped += "; some processes could not be ended"
	}
	pipe.drain()
}

func (c *command) start(confiner *sandbox.Confiner) (*sandbox.Process, *outputPipe, error) {
	stdin, feed, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer stdin.Close()
	go c.input.feed(feed)
	pipe, err := newOutputPipe(&c.output)
	if err != nil {
		return nil, nil, err
	}
	cmd := interpreter(c.script)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.dir, stdin, pipe.writer, pipe.writer // one pipe keeps their order
	process, err := confiner.Start(cmd)
	if err != nil {
		pipe.drain()
		return nil, nil, err
	}
	c.reporting.Lock()
	defer c.reporting.Unlock()
	c.dir = cmd.Dir
	return process, pipe, nil
}

// outputPipe copies a command's output to its transcript.
type outputPipe struct {
	reader, writer *os.File
	listening      atomic.Bool // for the bell
	rung, done     chan struct{}
}

var pipeBuffers = sync.Pool{New: func() any { return new([pipeSize]byte) }}

func newOutputPipe(to *transcript) (*outputPipe, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &outputPipe{reader: reader, writer: writer, rung: make(chan struct{}), done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer to.finish()
		buffer := pipeBuffers.Get().(*[pipeSize]byte)
		defer pipeBuffers.Put(buffer)
		for {
			n, err := reader.Read(buffer[:])
			if err != nil {
				return
			}
			to.write(buffer[:n])
			if p.listening.Load() && bytes.IndexByte(buffer[:n], bell) >= 0 && p.listening.Swap(false) {
				close(p.rung)
			}
		}
	}()
	return p, nil
}

// catchUp returns when all that has been written so far is in the transcript.
func (p *outputPipe) catchUp() {
	p.listening.Store(true)
	if _, err := p.writer.Write([]byte{bell}); err == nil {
		closesWithin(p.rung, drainPatience)
	}
}

func (p *outputPipe) drain() {
	_ = p.writer.Close()
	closesWithin(p.done, drainPatience)
	_ = p.reader.Close()
}

func closesWithin(channel <-chan struct{}, patience time.Duration) bool {
	select {
	case <-channel:
		return true
	case <-time.After(patience):
		return false
	}
}
