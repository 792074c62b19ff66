package hosts

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// No library writes TOML back with its comments, so the parser only says where
// each line lies, and every edit is checked by parsing its result.

var errUneditable = errors.New("the servers are written as an inline table, which cannot be edited safely; make it a [table]")

// statement is a table's header or a key with its value.
type statement struct {
	path       []string // from the top of the document
	isHeader   bool
	start, end int // its whole lines
	keyEnd     int
	valueEnd   int
}

func parseStatements(text []byte) (statements []statement, err error) {
	if _, err := store.TOMLAsJSON(text); err != nil {
		return nil, err
	}
	var parser unstable.Parser
	var table []string
	for parser.Reset(text); parser.NextExpression(); {
		node := parser.Expression()
		s := statement{isHeader: node.Kind != unstable.KeyValue}
		for keys := node.Key(); keys.Next(); {
			key := keys.Node()
			s.path, s.keyEnd = append(s.path, string(key.Data)), int(key.Raw.Offset+key.Raw.Length)
		}
		if s.isHeader {
			table, s.valueEnd = s.path, s.keyEnd
		} else {
			s.path, s.valueEnd = slices.Concat(table, s.path), int(node.Raw.Offset+node.Raw.Length)
		}
		s.start, s.end = bytes.LastIndexByte(text[:s.keyEnd], '\n')+1, len(text)
		if i := bytes.IndexByte(text[s.valueEnd:], '\n'); i >= 0 {
			s.end = s.valueEnd + i + 1
		}
		statements = append(statements, s)
	}
	return statements, parser.Error()
}

// tomlValue encodes text or a list of it. TOML reads JSON's strings, but for DEL.
func tomlValue(v any) string {
	return strings.ReplaceAll(string(jsonrpc.MustMarshal(v)), "\x7f", `\u007f`)
}

func setTOML(original []byte, entry, command []string) ([]byte, error) {
	statements, err := parseStatements(original)
	if err != nil {
		return nil, err
	}
	find := func(key string) int {
		return slices.IndexFunc(statements, func(s statement) bool { return slices.Equal(s.path, append(slices.Clip(entry), key)) })
	}
	args := make([]string, len(command)-1)
	for i, arg := range command[1:] {
		args[i] = tomlValue(arg)
	}
	program, list := " = "+tomlValue(command[0]), " = ["+strings.Join(args, ", ")+"]"
	text, newLine := string(original), store.LineEnding(original)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += newLine
	}
	switch c, a := find("command"), find("args"); {
	case c < 0:
		if text != "" {
			text += newLine
		}
		text += "[" + strings.Join(entry, ".") + "]" + newLine + "command" + program + newLine + "args" + list + newLine
	case a < 0:
		s := statements[c]
		key := strings.Replace(text[s.start:s.keyEnd], "command", "args", 1)
		end := s.valueEnd + strings.IndexByte(text[s.valueEnd:], '\n') + 1
		text = text[:s.keyEnd] + program + text[s.valueEnd:end] + key + list + newLine + text[end:]
	default:
		values := map[int]string{c: program, a: list}
		for _, i := range []int{max(c, a), min(c, a)} {
			text = text[:statements[i].keyEnd] + values[i] + text[statements[i].valueEnd:]
		}
	}
	return checked(original, []byte(text), entry, func(written map[string]any) bool { return written["command"] == command[0] })
}

func removeTOML(original []byte, entry []string) ([]byte, error) {
	statements, err := parseStatements(original)
	if err != nil {
		return nil, err
	}
	text := original
	for _, s := range slices.Backward(statements) {
		if len(s.path) < len(entry) || !slices.Equal(s.path[:len(entry)], entry) {
			continue
		}
		newLine := store.LineEnding(original)
		if s.isHeader && bytes.HasSuffix(text[:s.start], []byte("\n"+newLine)) {
			s.start -= len(newLine) // the blank line that set the table apart
		}
		text = slices.Concat(text[:s.start], text[s.end:])
	}
	return checked(original, text, entry, func(written map[string]any) bool { return written == nil })
}

// checked returns the edit if it did what was wanted to our entry and nothing
// to the rest, or the original if it changed no value.
func checked(original, edited []byte, entry []string, wanted func(entry map[string]any) bool) ([]byte, error) {
	var documents, entries [2]map[string]any
	for i, text := range [][]byte{original, edited} {
		documents[i] = map[string]any{}
		if toml.Unmarshal(text, &documents[i]) != nil {
			return nil, errUneditable
		}
		servers, _ := documents[i][entry[0]].(map[string]any)
		entries[i], _ = servers[entry[1]].(map[string]any)
		if delete(servers, entry[1]); len(servers) == 0 {
			delete(documents[i], entry[0])
		}
	}
	switch {
	case !wanted(entries[1]) || !reflect.DeepEqual(documents[0], documents[1]):
		return nil, errUneditable
	case reflect.DeepEqual(entries[0], entries[1]):
		return original, nil
	}
	return edited, nil
}
