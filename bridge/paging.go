package bridge

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"strings"
	"unicode/utf8"
)

// Limits of one result's text, in bytes.
const (
	DefaultMaxOutput = 24000
	MinMaxOutput     = 1000
)

// endingRoom is kept free on every page for its [more: ...] line.
const endingRoom = 160

const cursorArgument = "cursor"

var cursorShape = &shape{kind: "string", description: "From the last page's [more: …] line"}

// ErrSourceChanged is the error for a cursor into something that has since changed.
var ErrSourceChanged = errors.New("the source has changed since this cursor was issued; call again without cursor")

// Paged gives a tool its cursor argument, when embedded in its argument struct.
//
// The handler can return its whole text every time, and the bridge cuts the
// page that was asked for. One that cannot afford that reads [Call.Resume],
// returns at most [Call.Budget] bytes and sets [Result.More].
type Paged struct{}

// Cursor is a position in a tool's source. It travels in the token, so that
// paging needs no memory on the server and works across replicas.
type Cursor struct {
	Offset int64
	Key    string // for a position that is no number; costs its length in the token
	Stamp  uint32 // identifies the source's version
}

// More describes what follows a page.
type More struct {
	Left string // such as "lines 201 to 950"
	Next Cursor
}

// token is a Cursor as the model sees it, bound to the call's other arguments.
type token struct {
	Cursor
	byBridge bool // the bridge cut the page, not the handler
}

func (t token) encode(arguments Object) string {
	offset := uint64(t.Offset) << 1
	if t.byBridge {
		offset |= 1
	}
	body := binary.AppendUvarint(nil, offset)
	body = append(binary.BigEndian.AppendUint32(body, t.Stamp), t.Key...)
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(body, seal(body, arguments)))
}

func decodeToken(text string, arguments Object) (token, error) {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimSuffix(strings.TrimSpace(text), "]"))
	offset, size := binary.Uvarint(data)
	end := len(data) - 4
	if err != nil || size <= 0 || end < size+4 || offset>>1 > math.MaxInt64/2 ||
		binary.BigEndian.Uint32(data[end:]) != seal(data[:end], arguments) {
		return token{}, errors.New("this cursor does not belong to this call; repeat the call that gave it with the same arguments, or leave cursor out")
	}
	cursor := Cursor{Offset: int64(offset >> 1), Stamp: binary.BigEndian.Uint32(data[size:]), Key: string(data[size+4 : end])}
	return token{cursor, offset&1 == 1}, nil
}

// seal catches a mistyped token or one from another call, in whatever order the arguments come.
func seal(body []byte, arguments Object) uint32 {
	sum := crc32.ChecksumIEEE(body)
	for _, member := range arguments {
		if member.Name != cursorArgument {
			value := member.Value.Clone()
			_ = value.Canonicalize() // a value that it refuses is summed as it came
			sum += crc32.ChecksumIEEE(append(value, member.Name...))
		}
	}
	return sum
}

// Resume returns where the handler said that the next page starts, and false on a first page.
func (c *Call) Resume() (Cursor, bool) {
	if c.token == nil || c.token.byBridge {
		return Cursor{}, false
	}
	return c.token.Cursor, true
}

// Budget is how many bytes of text fit one page.
func (c *Call) Budget() int { return c.server.maxOutput - endingRoom }

// page brings a result within the budget and says what is left.
func (c *Call) page(result Result, paged bool) (Result, error) {
	if result.Relayed != nil || result.Structured != nil || result.Whole {
		return result, nil
	}
	next := token{}
	start := 0
	if c.token != nil && c.token.byBridge && !result.IsError {
		if start = int(c.token.Offset); start > len(result.Text) || c.token.Stamp != Stamp(result.Text) {
			return Result{}, ErrSourceChanged
		}
	}
	rest := result.Text[start:]
	_, resumed := c.Resume()
	switch {
	case result.More != nil:
		next.Cursor = result.More.Next
	case len(rest) <= c.server.maxOutput || resumed:
		result.Text = rest
		return result, nil
	case !paged || result.IsError:
		shown := FirstPage(rest, c.Budget())
		result.Text = fmt.Sprintf("%s\n[cut: %d more bytes; --max-output sets the limit]", shown, len(rest)-len(shown))
		return result, nil
	default:
		shown := FirstPage(rest, c.Budget())
		next = token{Cursor{Offset: int64(start + len(shown)), Stamp: Stamp(result.Text)}, true}
		result.Text, result.More = shown, &More{Left: fmt.Sprintf("%d bytes", len(rest)-len(shown))}
	}
	result.Text += "\n[more: " + result.More.Left + "; call again with cursor=" + next.encode(c.Arguments) + "]"
	result.More, result.Whole = nil, true // finished, should another tool return it as its own
	return result, nil
}

// Stamp sums up whatever identifies a version of a source, for [Cursor.Stamp].
func Stamp(version string) uint32 { return crc32.ChecksumIEEE([]byte(version)) }

// FirstPage returns a prefix of text of at most size bytes. It ends after a
// line if one ends in the last quarter, and never inside a character.
func FirstPage(text string, size int) string {
	if len(text) <= size {
		return text
	}
	if line := strings.LastIndexByte(text[:size], '\n'); line >= size-size/4 {
		return text[:line+1]
	}
	for end := size; end > 0 && end > size-utf8.UTFMax; end-- {
		if utf8.RuneStart(text[end]) {
			return text[:end]
		}
	}
	return text[:size]
}

// Abbreviate cuts text to about size bytes, marking the cut.
func Abbreviate(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return FirstPage(text, size) + "…"
}

// Gist is [Abbreviate] for text that has to stand on one line.
func Gist(text string, size int) string {
	return Abbreviate(strings.Join(strings.Fields(text), " "), size)
}
