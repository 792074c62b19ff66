//go:build unix

package supervisor

import (
	"errors"
	"strconv"
)

// Message is a Plan or a Report.
type Message interface{ fields(*codec) }

// Stream is one end of the socket.
type Stream interface {
	Read([]byte) (int, error)
	Write([]byte) (int, error)
}

// sizeDigits is the width of the decimal length before each message and each field.
const sizeDigits = 8

var errMalformed = errors.New("malformed message")

// Send writes one message.
func Send(to Stream, message Message) error {
	var c codec
	message.fields(&c)
	_, err := to.Write(appendSized(nil, string(c.data)))
	return err
}

// Receive reads one message.
func Receive(from Stream, message Message) error {
	header, err := readFull(from, sizeDigits)
	if err != nil {
		return err
	}
	size, err := strconv.ParseUint(string(header), 10, 31)
	if err != nil {
		return errMalformed
	}
	c := codec{decoding: true}
	if c.data, err = readFull(from, int(size)); err != nil {
		return err
	}
	message.fields(&c)
	return c.err
}

func readFull(from Stream, size int) ([]byte, error) {
	data := make([]byte, size)
	for filled := 0; filled < size; {
		n, err := from.Read(data[filled:])
		if err != nil {
			return nil, err
		}
		filled += n
	}
	return data, nil
}

func appendSized(data []byte, text string) []byte {
	size := strconv.Itoa(len(text))
	return append(append(data, "00000000"[len(size):]+size...), text...)
}

// codec encodes or decodes, so that a message lists its fields once. The
// encoding packages need reflect, which initialises late.
type codec struct {
	data     []byte
	decoding bool
	err      error
}

func (c *codec) text(value *string) {
	if !c.decoding {
		c.data = appendSized(c.data, *value)
		return
	}
	size, err := strconv.ParseUint(string(c.data[:min(sizeDigits, len(c.data))]), 10, 31)
	if end := sizeDigits + int(size); err == nil && end <= len(c.data) {
		*value, c.data = string(c.data[sizeDigits:end]), c.data[end:]
	} else {
		c.err = errMalformed
	}
}

func (c *codec) number(value *int) {
	text := strconv.Itoa(*value)
	if c.text(&text); c.decoding && c.err == nil {
		*value, c.err = strconv.Atoi(text)
	}
}

func (c *codec) flag(value *bool) {
	text := strconv.FormatBool(*value)
	if c.text(&text); c.decoding {
		*value = text == "true"
	}
}

func list[T any](c *codec, items *[]T, field func(*T)) {
	count := len(*items)
	c.number(&count)
	for i := 0; i < count && c.err == nil; i++ {
		if c.decoding {
			*items = append(*items, *new(T))
		}
		field(&(*items)[i])
	}
}
