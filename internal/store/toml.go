package store

import (
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// TOMLAsJSON converts a document, so that one reader serves both formats. An error gives the line.
func TOMLAsJSON(text []byte) ([]byte, error) {
	if err := checkExtent(text); err != nil {
		return nil, err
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
