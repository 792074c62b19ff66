// Package provider talks to language models in four wire formats: chat
// completions, Responses, Messages and Gemini.
//
// A conversation only ever grows, and the model's turns go back as the JSON that
// arrived. Reasoning and signatures therefore survive without this package
// knowing their fields, and no provider is sent a field that it did not send.
package provider

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge"
)

// ErrContextFull is wrapped by the error for a request that is too long for the model.
var ErrContextFull = errors.New("the conversation is too long for the model")

// Provider is a model. [New] makes one for a known service.
type Provider interface {
	// Complete returns the model's next turn. It is called concurrently.
	Complete(ctx context.Context, request Request) (Reply, error)
}

// Func is a Provider made of one function.
type Func func(ctx context.Context, request Request) (Reply, error)

// Complete calls f.
func (f Func) Complete(ctx context.Context, request Request) (Reply, error) { return f(ctx, request) }

// Request is a conversation so far.
type Request struct {
	System string
	Task   string // the first user message
	Tools  []Tool
	Steps  []Step
}

// Tool is one that the model may call.
type Tool struct {
	Name        string
	Description string
	Schema      bridge.JSON
}

// Step is a turn of the model's and what it was told in return: a result for
// each of its calls or, if it made none, a note.
type Step struct {
	Reply   Reply
	Results []Result
	Note    string
}

// Reply is one turn of the model's.
type Reply struct {
	Text  string
	Calls []Call
	Stop  Stop
	// InputTokens includes cached ones, and OutputTokens those spent on reasoning.
	InputTokens, OutputTokens int
	// Raw is the turn in the provider's own form, which it gets back in later requests.
	Raw bridge.JSON

	sent *atomic.Pointer[sentStep]
}

// Stop says why a turn ended.
type Stop uint8

// The reasons that a run has to tell apart.
const (
	Finished Stop = iota
	CutOff        // at the output limit
	Refused       // by the model or a filter
)

// Call is the model's request to run a tool.
type Call struct {
	ID        string // empty if the provider gave none
	Name      string
	Arguments bridge.JSON // a JSON string, if what the model wrote is not JSON
}

// Result answers a Call.
type Result struct {
	Call    Call
	Text    string
	IsError bool
}
