package files

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/builtins/files/internal/linematch"
)

// sniffSize is how much of a file says whether it is text, as in git.
const sniffSize = 8000

// encoding is how a file's bytes spell its text. It works letter by letter,
// because an edit must know which bytes each letter came from.
type encoding struct {
	mark string           // the byte-order mark
	wide binary.ByteOrder // set for UTF-16
	// legacy is set for a file that is Windows-1252 throughout, so that new text is too.
	legacy bool
}

const utf8Mark = "\xef\xbb\xbf"

// encodingOf reads the start of a file, and reports whether it is text.
func encodingOf(head []byte) (e encoding, isText bool) {
	head = head[:min(len(head), sniffSize)]
	switch {
	case bytes.HasPrefix(head, []byte("\xff\xfe")):
		e = encoding{mark: "\xff\xfe", wide: binary.LittleEndian}
	case bytes.HasPrefix(head, []byte("\xfe\xff")):
		e = encoding{mark: "\xfe\xff", wide: binary.BigEndian}
	case bytes.HasPrefix(head, []byte(utf8Mark)):
		e.mark = utf8Mark
	}
	return e, e.index(head, 0) < 0
}

// unit is the size of an ASCII character.
func (e encoding) unit() int {
	if e.wide != nil {
		return 2
	}
	return 1
}

// index returns the offset of the first such ASCII character, or -1.
func (e encoding) index(raw []byte, char byte) int {
	if e.wide == nil {
		return bytes.IndexByte(raw, char)
	}
	for at := 0; at+1 < len(raw); at += 2 {
		if e.wide.Uint16(raw[at:]) == uint16(char) {
			return at
		}
	}
	return -1
}

// lastBreak returns the offset of the last line feed, or -1.
func (e encoding) lastBreak(raw []byte) int {
	if e.wide == nil {
		return bytes.LastIndexByte(raw, '\n')
	}
	for at := len(raw)&^1 - 2; at >= 0; at -= 2 {
		if e.wide.Uint16(raw[at:]) == '\n' {
			return at
		}
	}
	return -1
}

// letter decodes the first letter of raw.
func (e encoding) letter(raw []byte) (letter rune, size int) {
	switch {
	case e.wide == nil:
		return linematch.Letter(raw)
	case len(raw) < 2:
		return utf8.RuneError, 1
	}
	letter = rune(e.wide.Uint16(raw))
	if !utf16.IsSurrogate(letter) {
		return letter, 2
	}
	if len(raw) >= 4 {
		if pair := utf16.DecodeRune(letter, rune(e.wide.Uint16(raw[2:]))); pair != utf8.RuneError {
			return pair, 4
		}
	}
	return utf8.RuneError, 2
}

func (e encoding) decode(raw []byte) string {
	if e.wide == nil && utf8.Valid(raw) {
		return string(raw)
	}
	var text strings.Builder
	text.Grow(len(raw) / e.unit())
	for len(raw) > 0 {
		letter, size := e.letter(raw)
		text.WriteRune(letter)
		raw = raw[size:]
	}
	return text.String()
}

// span returns how many bytes at the start of raw decode to size bytes of text.
func (e encoding) span(raw []byte, size int) (used int) {
	if e.wide == nil && size <= len(raw) && (size == len(raw) || utf8.RuneStart(raw[size])) && utf8.Valid(raw[:size]) {
		return size
	}
	for size > 0 && used < len(raw) {
		letter, width := e.letter(raw[used:])
		size, used = size-utf8.RuneLen(letter), used+width
	}
	return used
}

func (e encoding) encode(raw []byte, text string) ([]byte, error) {
	if e.wide == nil && !e.legacy {
		return append(raw, text...), nil
	}
	for _, letter := range text {
		if e.legacy {
			char, ok := linematch.LegacyByte(letter)
			if !ok {
				return nil, fmt.Errorf("the file is not UTF-8, and Windows-1252 has no %q; to convert the file, delete it and write it anew", letter)
			}
			raw = append(raw, char)
			continue
		}
		var units [2]uint16
		for _, unit := range utf16.AppendRune(units[:0], letter) {
			raw = append(raw, 0, 0)
			e.wide.PutUint16(raw[len(raw)-2:], unit)
		}
	}
	return raw, nil
}

// isLegacy reports whether raw has bytes beyond ASCII, and more of them stray than spell UTF-8.
func isLegacy(raw []byte) bool {
	if utf8.Valid(raw) {
		return false
	}
	strays := 0
	for len(raw) > 0 {
		letter, size := utf8.DecodeRune(raw)
		if size > 1 {
			strays--
		} else if letter == utf8.RuneError {
			strays++
		}
		raw = raw[size:]
	}
	return strays > 0
}
