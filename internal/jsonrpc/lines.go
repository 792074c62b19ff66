package jsonrpc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"
)

// MaxMessage is the size of the largest message that any transport accepts.
const MaxMessage = 32 << 20

const lineBuffer = 64 << 10

// TooLongError reports a line past MaxMessage. Reading can go on after it.
type TooLongError struct {
	ID Value // the message's id, where it stood first or last
}

func (*TooLongError) Error() string {
	return fmt.Sprintf("the message is over the limit of %d MiB", MaxMessage>>20)
}

// LineReader splits a stream into messages, one a line.
type LineReader struct{ input *bufio.Reader }

// NewLineReader reads from r.
func NewLineReader(r io.Reader) *LineReader {
	return &LineReader{bufio.NewReaderSize(r, lineBuffer)}
}

// HasMore reports whether input has been read beyond the last line.
func (r *LineReader) HasMore() bool { return r.input.Buffered() > 0 }

// Next returns the next line that is not blank, in memory of its own.
func (r *LineReader) Next() ([]byte, error) {
	for {
		line, err := r.readLine()
		// PowerShell starts what it pipes with a byte-order mark.
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (r *LineReader) readLine() ([]byte, error) {
	var parts [][]byte
	for size := 0; ; {
		part, err := r.input.ReadSlice('\n')
		size += len(part)
		if size > MaxMessage {
			parts = [][]byte{parts[0], parts[len(parts)-1]}
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			parts = append(parts, bytes.Clone(part))
		case size > MaxMessage:
			return nil, &TooLongError{ID: IDAtEdge(parts[0], append(parts[1], part...))}
		default:
			return bytes.Join(append(parts, part), nil), err
		}
	}
}

// IDAtEdge finds, from its two ends, the id of a message that cannot be parsed,
// so that nobody waits for ever on its account.
func IDAtEdge(head, tail []byte) Value {
	const id = `"id"\s*:\s*(-?\d+|"[\w.:-]*")\s*`
	const scalars = `(?:"\w+"\s*:\s*"[\w./]*"\s*,\s*)*`
	if match := regexp.MustCompile(`^\s*\{\s*` + scalars + id + `,`).FindSubmatch(head); match != nil {
		return match[1]
	}
	if match := regexp.MustCompile(`,\s*` + id + `\}\s*$`).FindSubmatch(tail); match != nil {
		return match[1]
	}
	return nil
}

// LineWriter writes whole messages, one a line, from any goroutine.
type LineWriter struct {
	mu     sync.Mutex
	output io.Writer
}

// NewLineWriter writes to w.
func NewLineWriter(w io.Writer) *LineWriter { return &LineWriter{output: w} }

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Send writes one message.
func (w *LineWriter) Send(message *Message) error {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = append(message.Append((*buffer)[:0]), '\n')
	return w.write(*buffer)
}

// SendBatch writes messages as one array.
func (w *LineWriter) SendBatch(messages []*Message) error {
	return w.write(append(EncodeBatch(messages), '\n'))
}

func (w *LineWriter) write(line []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.output.Write(line)
	return err
}

// EncodeBatch returns messages as one array.
func EncodeBatch(messages []*Message) []byte {
	items := make([]Value, len(messages))
	for i, message := range messages {
		items[i] = message.Append(nil)
	}
	return Array(items)
}

// blankLineBreaks keeps indented raw values from breaking the framing. In valid
// JSON a line break can only be white space.
func blankLineBreaks(encoded []byte) {
	for _, lineBreak := range []byte{'\n', '\r'} {
		for rest := encoded; ; {
			i := bytes.IndexByte(rest, lineBreak)
			if i < 0 {
				break
			}
			rest[i], rest = ' ', rest[i+1:]
		}
	}
}
