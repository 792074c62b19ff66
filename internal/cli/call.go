package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

type callCommand struct {
	Tool      string   `arg:"" help:"A name from 'mcpbridge tools'."`
	Arguments []string `arg:"" optional:"" sep:"none" help:"key=value pairs, one JSON object, or - to read that from stdin."`
}

func (c callCommand) Run(ctx context.Context, a *app) error {
	arguments, err := c.encodeArguments()
	if err != nil {
		return err
	}
	a.oneCall = true
	if err := a.build(ctx); err != nil {
		return err
	}
	if _, known := a.server.Tool(c.Tool); !known && a.gateway != nil && strings.HasPrefix(c.Tool, "ext_") {
		a.awaitTool(ctx, c.Tool)
	}
	result, err := a.server.Call(ctx, bridge.Request{Tool: c.Tool, Arguments: arguments, Host: new(terminalHost)})
	if err != nil {
		return c.explain(ctx, a, err)
	}
	for _, image := range result.Images {
		fmt.Printf("[image: %s, %d bytes]\n", image.MIMEType, len(image.Data))
	}
	if result.Text != "" {
		if _, err := fmt.Println(strings.TrimSuffix(result.Text, "\n")); err != nil {
			return err
		}
	}
	if result.IsError {
		return errReported
	}
	return nil
}

// awaitTool gives servers that are slow to start their time, as this process has no later call.
func (a *app) awaitTool(ctx context.Context, tool string) {
	ctx, cancel := context.WithTimeout(ctx, warmWait)
	defer cancel()
	go func() {
		a.gateway.Warm(ctx)
		cancel()
	}()
	for _, known := a.server.Tool(tool); !known && ctx.Err() == nil; _, known = a.server.Tool(tool) {
		time.Sleep(5 * time.Millisecond)
	}
}

// explain turns the error for a tool that is not served into a usage error.
func (c callCommand) explain(ctx context.Context, a *app, err error) error {
	var names []string
	for _, tool := range a.server.Tools(ctx) {
		names = append(names, tool.Name)
	}
	if slices.Contains(names, c.Tool) || errors.Is(err, context.Canceled) {
		return err
	}
	if a.gateway != nil {
		reportFailures(a.gateway.Statuses())
	}
	return usageErrorf("%w; these flags serve [%s], and --tools, --fs-root, --sqlite, --allow-shell, --agents and --servers add more",
		err, bridge.Abbreviate(strings.Join(names, ", "), 400))
}

// encodeArguments leaves each value a string; the call path converts it to what the schema says.
func (c callCommand) encodeArguments() (bridge.JSON, error) {
	if len(c.Arguments) == 1 && (c.Arguments[0] == "-" || strings.HasPrefix(strings.TrimSpace(c.Arguments[0]), "{")) {
		return readArgumentObject(c.Arguments[0])
	}
	var arguments bridge.Object
	for _, pair := range c.Arguments {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || arguments.Get(name) != nil {
			return nil, usageErrorf("%q: give each argument once as key=value, or all as one JSON object", pair)
		}
		arguments = arguments.With(name, jsonrpc.String(value))
	}
	return arguments.Encode(), nil
}

func readArgumentObject(given string) (encoded bridge.JSON, err error) {
	encoded = bridge.JSON(given)
	if given == "-" {
		if encoded, err = bounded.ReadAll(os.Stdin, "the JSON given", jsonrpc.MaxMessage); err != nil {
			return nil, usageError{err}
		}
	}
	if _, err := jsonrpc.ParseObject(encoded); err != nil {
		return nil, usageErrorf("the arguments are not a JSON object: %w", err)
	}
	return encoded, nil
}
