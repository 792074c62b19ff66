// Package schema validates JSON against schemas that are known only at run time.
package schema

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
)

const (
	maxValues = 200_000
	// maxDepth is low because the library parses each level's text again.
	maxDepth = 128
)

// Validator checks values against one schema, which it compiles on first use.
type Validator struct {
	compile func() (*jsonschema.Resolved, error)
}

// New returns a Validator for an encoded schema. Remote references are never fetched.
func New(encoded []byte) *Validator {
	return &Validator{sync.OnceValues(func() (*jsonschema.Resolved, error) {
		if err := bounded.CheckJSON(encoded, maxValues, maxDepth); err != nil {
			return nil, fmt.Errorf("it is %w", err)
		}
		var parsed jsonschema.Schema
		if err := json.Unmarshal(encoded, &parsed); err != nil {
			return nil, err
		}
		if err := checkLoops(encoded); err != nil {
			return nil, err
		}
		return parsed.Resolve(nil)
	})}
}

// Validate returns why value does not fit, or nil.
func (v *Validator) Validate(value []byte) error {
	compiled, err := v.compile()
	if err != nil {
		return fmt.Errorf("the schema itself is invalid: %w", err)
	}
	var decoded any
	if err := json.Unmarshal(value, &decoded); err != nil {
		return err
	}
	return compiled.Validate(decoded)
}

// Check returns what is wrong with the schema itself, or nil.
func (v *Validator) Check() error {
	_, err := v.compile()
	return err
}
