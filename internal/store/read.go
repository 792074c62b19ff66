// Package store reads and writes the small files that people also edit by hand.
package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
)

// MaxSize is the size of the largest file that is read. Claude Code's own
// configuration, which holds its history, reaches tens of megabytes.
const MaxSize = 64 << 20

const maxValues = 2_000_000

// ReadText returns a file as UTF-8, following its byte-order mark if it has one.
func ReadText(path string) ([]byte, error) {
	data, err := readBounded(path)
	if err != nil {
		return nil, err
	}
	return decodeText(data)
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return bounded.ReadAll(file, path, MaxSize)
}

func decodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// parseJSON parses JSON with comments and trailing commas, keeping its layout.
// Blank text is an empty object.
func parseJSON(text []byte) (hujson.Value, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	text = bytes.Clone(text) // the document points into it, and Standardize writes there
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, LineEnding(text)...) // ends a line comment on the last line
	}
	if err := checkExtent(text); err != nil {
		return hujson.Value{}, err
	}
	document, err := hujson.Parse(text)
	if err != nil {
		return document, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return document, nil
}

func checkExtent(text []byte) error {
	if err := bounded.CheckJSON(text, maxValues, bounded.MaxDepth); err != nil {
		return fmt.Errorf("it is %w", err)
	}
	return nil
}

// standardize blanks comments and trailing commas, keeping every offset.
func standardize(text []byte) ([]byte, error) {
	if checkExtent(text) == nil && jsontext.Value(text).IsValid(jsontext.AllowInvalidUTF8(true)) {
		return text, nil // a tree of it would cost 300 bytes a value
	}
	document, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	document.Standardize()
	return document.Pack(), nil
}

// DecodeJSON decodes JSON with comments into v. Names match in any letter
// case, and an error gives the line.
func DecodeJSON(text []byte, v any) error {
	standard, err := standardize(text)
	if err != nil {
		return err
	}
	// JavaScript writes half of a cut emoji as an escape, which is valid; bytes of another encoding are not.
	err = json.Unmarshal(standard, v, json.MatchCaseInsensitiveNames(true), jsontext.AllowInvalidUTF8(utf8.Valid(standard)))
	lineAt := func(offset int64) int {
		return 1 + bytes.Count(standard[:min(int(offset), len(standard))], []byte("\n"))
	}
	if wrong, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("line %d: %w", lineAt(wrong.ByteOffset), wrong.Err)
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		if wrong.Err != nil {
			return fmt.Errorf("line %d: %s: %w", lineAt(wrong.ByteOffset), wrong.JSONPointer, wrong.Err)
		}
		return fmt.Errorf("line %d: the value at %q has the wrong type", lineAt(wrong.ByteOffset), wrong.JSONPointer)
	}
	return err
}

// ReadJSON decodes a file as DecodeJSON does.
func ReadJSON(path string, v any) error {
	text, err := ReadText(path)
	if err != nil {
		return err
	}
	if err := DecodeJSON(text, v); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
