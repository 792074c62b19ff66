package agents

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/schema"
)

// maxTools is the most that providers take in one request.
const maxTools = 128

// Check says why the agent could not run beside these tools, and lists those that it names in vain.
func (a *Agent) Check(served []bridge.Tool) (missing []string, err error) {
	tools, noTools := a.pick(served)
	return a.missing(tools), errors.Join(checkSchema("input_schema", a.InputSchema), checkSchema("output_schema", a.OutputSchema), noTools)
}

func checkSchema(name string, given bridge.JSON) error {
	if given == nil {
		return nil
	}
	if err := schema.New(given).Check(); err != nil {
		return fmt.Errorf("its %s is invalid: %w", name, err)
	}
	return nil
}

// pick returns the tools that the agent may use.
func (a *Agent) pick(served []bridge.Tool) ([]bridge.Tool, error) {
	tools := slices.DeleteFunc(slices.Clone(served), func(tool bridge.Tool) bool {
		return !tool.Matches(a.Tools...) || tool.Matches(a.DenyTools...) ||
			(a.ReadOnly && tool.Effect != bridge.ReadOnly) ||
			tool.Name == a.Name || tool.Name == jobToolName || tool.Name == a.resultTool
	})
	switch {
	case len(tools) == 0 && a.needs != "":
		return nil, fmt.Errorf("%s has none of its tools; the user can enable them with %s", a.Name, a.needs)
	case len(tools) >= maxTools:
		return nil, fmt.Errorf("%s names %d tools, and the limit is %d; narrow its tools", a.Name, len(tools), maxTools-1)
	}
	return tools, nil
}

func (a *Agent) missing(tools []bridge.Tool) []string {
	return slices.DeleteFunc(slices.Clone(a.Tools), func(glob string) bool {
		return (&bridge.Tool{Name: glob}).Matches(a.DenyTools...) ||
			slices.ContainsFunc(tools, func(tool bridge.Tool) bool { return tool.Matches(glob) })
	})
}

// offer returns a tool as a model is told of it.
func offer(tool bridge.Tool) provider.Tool {
	definition, _ := jsonrpc.ParseObject(tool.Definition())
	parameters := definition.Object("inputSchema")
	// Providers insist on both, which other servers often leave out.
	parameters = parameters.With("type", jsonrpc.String("object")).With("properties", parameters.Object("properties").Encode())
	return provider.Tool{Name: tool.Name, Description: definition.Text("description"), Schema: parameters.Encode()}
}
