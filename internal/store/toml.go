package store

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// maxTOMLKeys is low because the parser compares each key with all before it.
const maxTOMLKeys = 30_000

// TOMLAsJSON converts a document, so that one reader serves both formats. An error gives the line.
func TOMLAsJSON(text []byte) ([]byte, error) {
	count := func(mark string) int { return bytes.Count(text, []byte(mark)) }
	if count("=")+count("[")+count(".") > maxTOMLKeys || count(",")+count("{") > maxValues {
		return nil, fmt.Errorf("it is over the limit of %d keys, counted by = [ and . marks, or %d values", maxTOMLKeys, maxValues)
	}
	document := map[string]any{}
	err := toml.Unmarshal(text, &document)
	if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := wrong.Position()
		return nil, fmt.Errorf("line %d: %w", line, err)
	}
	if err != nil {
		return nil, err
	}
	return jsonrpc.Marshal(document)
}
