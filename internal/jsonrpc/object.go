// Package jsonrpc frames and parses JSON-RPC for both sides of the bridge.
//
// Values stay raw slices of the message that carried them. A large argument is
// therefore scanned without being copied, and what passes through to or from a
// mounted server keeps its unknown fields, its order and its exact numbers.
package jsonrpc

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Value is one encoded JSON value.
type Value = jsontext.Value

// Member is a name and value of an Object.
type Member struct {
	Name  string
	Value Value
}

// Object is a JSON object split one level deep. Its methods never change it.
type Object []Member

// JavaScript peers cut strings between surrogates, which must not fail a message.
var lenient = jsontext.AllowInvalidUTF8(true)

// What is only passed on may repeat a name. The last one counts, as in JavaScript.
var repeating = jsontext.AllowDuplicateNames(true)

// maxEntries bounds an object or array that is split, as each entry costs many times its bytes.
const maxEntries = 200_000

var (
	errNotObject = errors.New("not a JSON object")
	errTooMany   = errors.New("an object or array is over the limit of 200,000 entries")
)

// scanner walks one encoded value in place.
type scanner struct {
	jsontext.Decoder
	input bytes.Buffer
	data  []byte
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// scan runs read over data, which must hold exactly one value.
func scan(data []byte, read func(*scanner) error) error {
	s := scanners.Get().(*scanner)
	s.data, s.input = data, *bytes.NewBuffer(data)
	s.Reset(&s.input, lenient, repeating)
	err := read(s)
	if err == nil && len(bytes.TrimSpace(data[s.InputOffset():])) > 0 {
		err = errors.New("text after the JSON value")
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	s.data, s.input = nil, bytes.Buffer{}
	s.Reset(&s.input)
	scanners.Put(s)
	return err
}

func (s *scanner) value() (Value, error) {
	value, err := s.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(s.InputOffset())
	return s.data[end-len(value) : end : end], nil
}

// members calls read with the scanner before each member's value.
func (s *scanner) members(read func(name string) error) error {
	open, err := s.ReadToken()
	if err != nil {
		return err
	}
	if open.Kind() != '{' {
		return errNotObject
	}
	for range maxEntries + 1 {
		name, err := s.ReadToken()
		if err != nil || name.Kind() == '}' {
			return err
		}
		if err := read(name.String()); err != nil {
			return err
		}
	}
	return errTooMany
}

func (s *scanner) object() (Object, error) {
	object := make(Object, 0, 4)
	err := s.members(func(name string) error {
		value, err := s.value()
		object = append(object, Member{name, value})
		return err
	})
	if err != nil {
		return nil, err
	}
	return object, nil
}

// ParseObject splits an encoded object. The result points into data.
func ParseObject(data []byte) (object Object, err error) {
	err = scan(data, func(s *scanner) error {
		object, err = s.object()
		return err
	})
	if err != nil {
		return nil, err
	}
	return object, nil
}

// ParseArray splits an encoded array. The result points into data.
func ParseArray(data []byte) (items []Value, err error) {
	err = scan(data, func(s *scanner) error {
		if s.PeekKind() != '[' {
			return errors.New("not a JSON array")
		}
		_, err := s.ReadToken()
		for err == nil && s.PeekKind() != ']' {
			if len(items) == maxEntries {
				return errTooMany
			}
			var item Value
			item, err = s.value()
			items = append(items, item)
		}
		if err == nil {
			_, err = s.ReadToken()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}

// Get returns the named value, or nil.
func (o Object) Get(name string) Value {
	if i := o.index(name); i >= 0 {
		return o[i].Value
	}
	return nil
}

func (o Object) index(name string) int {
	i := len(o) - 1
	for i >= 0 && o[i].Name != name {
		i--
	}
	return i
}

// Text returns the named string, or "" if it is missing or of another type.
func (o Object) Text(name string) string { return Unquote(o.Get(name)) }

// Bool reports whether the named value is true.
func (o Object) Bool(name string) bool { return o.Get(name).Kind() == 't' }

// Object returns the named object, or nil if it is missing or of another type.
func (o Object) Object(name string) Object {
	value := o.Get(name)
	if value.Kind() != '{' {
		return nil
	}
	object, _ := ParseObject(value)
	return object
}

// Array returns the named array, or nil if it is missing or of another type.
func (o Object) Array(name string) []Value {
	items, _ := ParseArray(o.Get(name))
	return items
}

// With returns a copy in which name has the given value. A nil value changes nothing.
func (o Object) With(name string, value Value) Object {
	if value == nil {
		return o
	}
	changed := append(make(Object, 0, len(o)+1), o...)
	if i := o.index(name); i >= 0 {
		changed[i].Value = value
		return changed
	}
	return append(changed, Member{name, value})
}

// Without returns a copy that lacks the named members.
func (o Object) Without(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return slices.Contains(names, m.Name) })
}

// Only returns a copy that has none but the named members.
func (o Object) Only(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return !slices.Contains(names, m.Name) })
}

// Encode returns the object as JSON; that of a nil Object is {}.
func (o Object) Encode() Value { return o.appendTo(make([]byte, 0, o.size())) }

// MarshalJSON lets an Object stand inside a struct.
func (o Object) MarshalJSON() ([]byte, error) { return o.Encode(), nil }

func (o Object) size() int {
	size := 2
	for _, member := range o {
		size += len(member.Name) + len(member.Value) + 4
	}
	return size
}

func (o Object) appendTo(dst []byte) []byte {
	dst = append(dst, '{')
	for i, member := range o {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(AppendString(dst, member.Name), ':')
		dst = append(dst, member.Value...)
	}
	return append(dst, '}')
}

// String encodes text.
func String(text string) Value { return AppendString(make([]byte, 0, len(text)+2), text) }

// Bool encodes b.
func Bool(b bool) Value { return strconv.AppendBool(nil, b) }

// Int encodes n.
func Int(n int) Value { return strconv.AppendInt(nil, int64(n), 10) }

// Array joins encoded items.
func Array(items []Value) Value {
	size := 2
	for _, item := range items {
		size += len(item) + 1
	}
	array := append(make([]byte, 0, size), '[')
	for i, item := range items {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(array, item...)
	}
	return append(array, ']')
}

// Unquote returns the text of an encoded string, or "" for any other value.
func Unquote(value Value) string {
	if value.Kind() != '"' {
		return ""
	}
	var small [64]byte
	text, _ := jsontext.AppendUnquote(small[:0], value)
	return string(text)
}

// Marshal encodes a Go value, with map keys sorted.
func Marshal(v any) (Value, error) {
	return json.Marshal(v, lenient, repeating, json.Deterministic(true))
}

// MustMarshal is Marshal for the program's own types, which always encode.
func MustMarshal(v any) Value {
	value, err := Marshal(v)
	if err != nil {
		panic(err)
	}
	return value
}

// Unmarshal decodes data into v.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, lenient) }
