package bridge

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

type (
	// JSON is one encoded JSON value.
	JSON = jsonrpc.Value
	// Object is a JSON object whose values are still encoded.
	Object = jsonrpc.Object
	// Error is a protocol error. A handler that returns one fails the request
	// with its code, where any other error becomes an error result.
	Error = jsonrpc.Error
)

// Effect says what a call can do to the world.
type Effect uint8

// The zero Effect is the most cautious.
const (
	Destructive Effect = iota // may change or remove what exists
	Additive                  // changes things, but loses nothing
	ReadOnly
)

// DefaultTimeout ends a call just before most hosts give up on it.
const DefaultTimeout = 55 * time.Second

// NoTimeout is the Timeout of a tool that bounds its own work.
const NoTimeout time.Duration = -1

// Handler runs a call, and must return soon after ctx ends. The text of its
// error is shown to the model, so it should say what to try instead.
type Handler func(ctx context.Context, call *Call) (Result, error)

// Tool is something that a model can call. Make one with [NewTool], or set
// InputSchema and Handler for a schema that is known only at run time.
type Tool struct {
	Name        string
	Description string
	Effect      Effect
	OpenWorld   bool          // reaches beyond this machine
	Timeout     time.Duration // zero means DefaultTimeout

	InputSchema  JSON // with none, the tool takes only {}
	OutputSchema JSON
	Handler      Handler

	// Unlisted hides the tool from hosts; other tools can still call it.
	Unlisted bool
	// Mounted is set on another server's tool.
	Mounted *Mounted

	shape *shape // of the argument struct, if the schema came from one
}

// Mounted describes a tool that another server runs. That server judges the
// arguments, so the bridge mends them and refuses none.
type Mounted struct {
	Server string
	// FullName is the tool's name before it was made fit for hosts. Globs match it too.
	FullName   string
	Definition Object // listed as it is, but for the name
}

// NewTool completes tool with a schema derived from the struct Args and a
// handler that receives it filled in.
//
// A field is named by its json tag, and is required unless that says omitempty
// or omitzero. The tags desc, default, min, max and enum (comma-separated) add
// to the schema; audit:"size" keeps a value out of the audit log. Embed [Paged]
// to give the tool a cursor.
func NewTool[Args any](tool Tool, run func(context.Context, *Call, Args) (Result, error)) Tool {
	tool.shape = shapeOfType(reflect.TypeFor[Args](), nil)
	tool.InputSchema = tool.shape.schema().Encode()
	tool.Handler = func(ctx context.Context, call *Call) (Result, error) {
		var args Args
		if err := jsonrpc.Unmarshal(call.Arguments.Encode(), &args); err != nil {
			return Result{}, fmt.Errorf("invalid arguments: %w", err)
		}
		return run(ctx, call, args)
	}
	return tool
}

// Matches reports whether any of the globs names the tool.
func (t *Tool) Matches(globs ...string) bool {
	return matchesAny(globs, t.Name) || (t.Mounted != nil && matchesAny(globs, t.Mounted.FullName))
}

// Schema returns the schema of the tool's arguments.
func (t *Tool) Schema() JSON {
	if t.InputSchema == nil {
		return JSON(`{"type":"object","properties":{}}`)
	}
	return t.InputSchema
}

// Definition returns the tool as tools/list gives it.
func (t *Tool) Definition() JSON {
	name := jsonrpc.String(t.Name)
	if t.Mounted != nil {
		return t.Mounted.Definition.With("name", name).Encode()
	}
	hints := Object{}.With("readOnlyHint", jsonrpc.Bool(t.Effect == ReadOnly))
	if t.Effect != ReadOnly {
		hints = hints.With("destructiveHint", jsonrpc.Bool(t.Effect == Destructive))
	}
	return Object{}.
		With("name", name).
		With("description", jsonrpc.String(t.Description)).
		With("inputSchema", t.Schema()).
		With("outputSchema", t.OutputSchema).
		With("annotations", hints.With("openWorldHint", jsonrpc.Bool(t.OpenWorld)).Encode()).
		Encode()
}
