package provider

import (
	"bytes"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// sentStep is a step as it was last encoded. Every request repeats all earlier
// steps, and escaping their text again would be most of a long run's work.
type sentStep struct {
	Step
	encoded []byte
}

// encode returns a request's body.
func encode(wire format, model string, request Request) ([]byte, error) {
	const ending = "]}" // of the conversation and the request
	opening, err := jsonrpc.Marshal(wire.opening(model, request))
	if err != nil {
		return nil, err
	}
	parts := [][]byte{opening[:len(opening)-len(ending)]}
	for _, step := range request.Steps {
		encoded, err := step.encode(wire)
		if err != nil {
			return nil, err
		}
		parts = append(parts, encoded)
	}
	return bytes.Join(append(parts, []byte(ending)), nil), nil
}

// encode returns the step's items, each after a comma.
func (s Step) encode(wire format) (encoded []byte, err error) {
	if s.Reply.sent != nil {
		if last := s.Reply.sent.Load(); last != nil && s.says(last.Step) {
			return last.encoded, nil
		}
	}
	for _, item := range wire.items(s) {
		value, err := jsonrpc.Marshal(item)
		if err != nil {
			return nil, err
		}
		encoded = append(append(encoded, ','), value...)
	}
	if s.Reply.sent != nil {
		s.Results = slices.Clone(s.Results)
		s.Reply.sent.Store(&sentStep{s, encoded})
	}
	return encoded, nil
}

// says reports whether two steps tell the model the same; a Provider that wraps another may have changed one.
func (s Step) says(other Step) bool {
	return s.Note == other.Note && bytes.Equal(s.Reply.Raw, other.Reply.Raw) &&
		slices.EqualFunc(s.Results, other.Results, func(a, b Result) bool { return a.Text == b.Text && a.IsError == b.IsError })
}
