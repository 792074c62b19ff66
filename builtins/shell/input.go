package shell

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
)

const (
	endOfInput = "\x04" // Ctrl-D
	// maxUnread bounds what shell_job holds for a command that does not read.
	maxUnread = 16_000_000
)

// input queues text for a command, so that no call waits for it to read.
type input struct {
	mu     sync.Mutex
	ready  sync.Cond
	queue  []string
	unread int
	ended  bool
}

func newInput(first string, staysOpen bool) *input {
	in := &input{queue: []string{first}, unread: len(first), ended: !staysOpen}
	in.ready.L = &in.mu
	return in
}

func (in *input) send(text string) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.ended {
		return errors.New("this job takes no more input; only a running command that was started with wait 0 does. Call without input for its output")
	}
	if in.unread+len(text) > maxUnread {
		return fmt.Errorf("the job would have over %d MB of input left to read; send less, or wait", maxUnread/1_000_000)
	}
	text, in.ended = strings.CutSuffix(text, endOfInput)
	in.queue, in.unread = append(in.queue, text), in.unread+len(text)
	in.ready.Signal()
	return nil
}

// end drops what has not been read.
func (in *input) end() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.ended, in.queue = true, nil
	in.ready.Signal()
}

// feed writes the queue to the command until either ends.
func (in *input) feed(pipe *os.File) {
	defer pipe.Close()
	defer in.end()
	for written := 0; ; {
		text, ok := in.next(written)
		if !ok {
			return
		}
		var err error
		if written, err = pipe.WriteString(text); err != nil {
			return
		}
	}
}

func (in *input) next(written int) (text string, ok bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.unread -= written
	for len(in.queue) == 0 && !in.ended {
		in.ready.Wait()
	}
	if len(in.queue) == 0 {
		return "", false
	}
	text, in.queue[0], in.queue = in.queue[0], "", in.queue[1:]
	return text, true
}
