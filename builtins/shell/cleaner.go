package shell

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"
)

// maxRedrawn is the longest line that a carriage return replaces. Longer ones are passed on as they come.
const maxRedrawn = 4096

const escape = 0x1b

// Where the cleaner is in an escape sequence.
const (
	inText = iota
	afterEscape
	inControlSequence // ESC [ ... up to a letter
	inControlString   // ESC ] ... up to BEL or ESC \
)

// cleaner turns a stream meant for a terminal into the text that a person would
// have been left with: no escape sequences, the last state of each progress bar, and valid UTF-8.
type cleaner struct {
	emit func([]byte)

	state    int
	line     []byte // the end of the current line, not yet emitted
	begun    bool   // some of the current line has been emitted
	returned bool   // the next text starts the line again
}

func (c *cleaner) write(data []byte) {
	for len(data) > 0 {
		if c.state == inText {
			n := textLength(data)
			c.text(data[:n])
			if data = data[n:]; len(data) == 0 {
				return
			}
		}
		c.control(data[0])
		data = data[1:]
	}
}

// textLength counts the bytes before the first control character other than tab and newline.
func textLength(data []byte) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for i := 0; i < len(data); {
		if i+8 <= len(data) { // eight at a time while none is below a space
			if word := binary.LittleEndian.Uint64(data[i:]); (word-' '*ones)&^word&highBits == 0 {
				i += 8
				continue
			}
		}
		for end := min(i+8, len(data)); i < end; i++ {
			if b := data[i]; b < ' ' && b != '\n' && b != '\t' {
				return i
			}
		}
	}
	return len(data)
}

func (c *cleaner) text(data []byte) {
	if len(data) == 0 {
		return
	}
	if c.returned && data[0] != '\n' {
		if c.line = c.line[:0]; c.begun {
			c.emit([]byte{'\n'})
			c.begun = false
		}
	}
	c.returned = false
	c.line = append(c.line, data...)
	if last := bytes.LastIndexByte(data, '\n'); last >= 0 {
		c.pass(len(c.line) - len(data) + last + 1)
	}
	if len(c.line) > maxRedrawn {
		c.flush()
	}
}

func (c *cleaner) control(b byte) {
	switch {
	case b == escape:
		c.state = afterEscape
	case c.state != inText && b == '\n': // so that a stray ESC cannot swallow the output
		c.state = inText
		c.text([]byte{b})
	case c.state == afterEscape:
		switch {
		case b == '[':
			c.state = inControlSequence
		case b == ']' || b == 'P' || b == '_' || b == '^' || b == 'X':
			c.state = inControlString
		case b < ' ' || b > '/':
			c.state = inText
		}
	case c.state == inControlSequence:
		if b >= '@' {
			c.state, c.returned = inText, c.returned || b == 'G' // go to a column, as Node's spinners do
		}
	case c.state == inControlString:
		if b == bell {
			c.state = inText
		}
	case b == '\r':
		c.returned = true
	case b == '\b':
		_, size := utf8.DecodeLastRune(c.line)
		c.line = c.line[:len(c.line)-size]
	case b != bell:
		const controlPictures = '␀'
		c.text(utf8.AppendRune(nil, controlPictures+rune(b)))
	}
}

// flush emits the current line so far, less a character that is still arriving.
func (c *cleaner) flush() {
	end := len(c.line)
	for start := end - 1; start >= 0 && start > end-utf8.UTFMax; start-- {
		if utf8.RuneStart(c.line[start]) {
			if !utf8.FullRune(c.line[start:]) {
				end = start
			}
			break
		}
	}
	c.pass(end)
}

// pass emits the first n bytes of the line.
func (c *cleaner) pass(n int) {
	if n == 0 {
		return
	}
	text := c.line[:n]
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	c.emit(text)
	c.begun = c.line[n-1] != '\n'
	c.line = append(c.line[:0], c.line[n:]...)
}
