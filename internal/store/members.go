package store

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// SetMember sets the value at a path of object members in JSON with comments,
// making objects on the way. Every other byte stays, and the new lines follow
// the text's indentation. If the value there is already equal, nothing changes.
func SetMember(text []byte, path []string, value jsontext.Value) ([]byte, error) {
	document, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	layout := layout{lineEnding: LineEnding(text), indent: "  "}
	current := &document
	for depth, name := range path {
		object, ok := current.Value.(*hujson.Object)
		if !ok {
			return nil, fmt.Errorf("%s is not a JSON object", cmp.Or(strings.Join(path[:depth], "."), "the text"))
		}
		if depth == 0 && len(object.Members) > 0 {
			_, indent := splitAtLastLine(object.Members[0].Name.BeforeExtra)
			layout.indent = cmp.Or(strings.TrimLeft(string(indent), "\r\n"), layout.indent)
		}
		i := indexOfMember(object, name)
		if i < 0 {
			for _, outer := range slices.Backward(path[depth+1:]) {
				value = jsonrpc.Object{}.With(outer, value).Encode()
			}
			layout.appendMember(object, name, value, depth+1)
			return document.Pack(), nil
		}
		current = &object.Members[i].Value
	}
	if sameJSON(*current, value) {
		return text, nil
	}
	current.Value = layout.format(value, len(path))
	return document.Pack(), nil
}

// RemoveMember removes the member at a path, if it is there. Comments around it stay.
func RemoveMember(text []byte, path []string) ([]byte, error) {
	document, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	var object *hujson.Object
	current, i := &document, 0
	for _, name := range path {
		object, _ = current.Value.(*hujson.Object)
		if i = indexOfMember(object, name); i < 0 {
			return text, nil
		}
		current = &object.Members[i].Value
	}
	comments, _ := splitAtLastLine(object.Members[i].Name.BeforeExtra)
	following := &object.AfterExtra
	if i+1 < len(object.Members) {
		following = &object.Members[i+1].Name.BeforeExtra
	} else if i > 0 && current.AfterExtra != nil {
		keepTrailingComma(&object.Members[i-1].Value)
	}
	if bytes.Contains(comments, []byte("//")) && !bytes.HasPrefix(bytes.TrimLeft(*following, " \t\r"), []byte("\n")) {
		comments = slices.Concat(comments, []byte(LineEnding(text)))
	}
	*following = slices.Concat(comments, *following)
	if object.Members = slices.Delete(object.Members, i, i+1); len(object.Members) == 0 && len(bytes.TrimSpace(*following)) == 0 {
		*following = nil
	}
	return document.Pack(), nil
}

// indexOfMember finds the last member of that name, which is the one that hosts read.
func indexOfMember(object *hujson.Object, name string) int {
	for i := 0; object != nil && i < len(object.Members); i++ {
		if last := len(object.Members) - 1 - i; object.Members[last].Name.Value.(hujson.Literal).String() == name {
			return last
		}
	}
	return -1
}

func sameJSON(written hujson.Value, value jsontext.Value) bool {
	written = written.Clone()
	written.Standardize()
	a, b := jsontext.Value(written.Pack()), value.Clone()
	return a.Canonicalize() == nil && b.Canonicalize() == nil && bytes.Equal(a, b)
}

// splitAtLastLine separates comments from the line break and indentation that end them.
func splitAtLastLine(extra hujson.Extra) (comments, lastLine []byte) {
	comments = bytes.TrimRight(extra, " \t")
	if trimmed, ok := bytes.CutSuffix(comments, []byte("\n")); ok {
		comments = bytes.TrimSuffix(trimmed, []byte("\r"))
		return comments, extra[len(comments):]
	}
	return comments, nil
}

// hujson writes a trailing comma after a last value whose AfterExtra is not nil.
func keepTrailingComma(last *hujson.Value) {
	if last.AfterExtra == nil {
		last.AfterExtra = hujson.Extra{}
	}
}

type layout struct{ lineEnding, indent string }

func (l layout) newLine(depth int) string { return l.lineEnding + strings.Repeat(l.indent, depth) }

func (l layout) appendMember(object *hujson.Object, name string, value jsontext.Value, depth int) {
	// A comment after the last member stays on that member's line.
	comments, closing := splitAtLastLine(object.AfterExtra)
	member := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: slices.Concat(comments, []byte(l.newLine(depth))), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: l.format(value, depth)},
	}
	if count := len(object.Members); count > 0 && object.Members[count-1].Value.AfterExtra != nil {
		keepTrailingComma(&member.Value)
	}
	if closing == nil {
		closing = []byte(l.newLine(depth - 1))
	}
	object.Members, object.AfterExtra = append(object.Members, member), closing
}

func (l layout) format(value jsontext.Value, depth int) hujson.ValueTrimmed {
	value = value.Clone()
	_ = value.Indent(jsontext.WithIndent(l.indent)) // our own values are valid
	return hujson.Literal(bytes.ReplaceAll(value, []byte("\n"), []byte(l.newLine(depth))))
}
