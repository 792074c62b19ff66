package mount

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/rank"
)

const (
	maxMatches     = 20
	maxSummarySize = 140
)

// ownTools are the tools through which a model finds and, under Lazy, uses the mounted ones.
func (g *Gateway) ownTools() []bridge.Tool {
	list := bridge.NewTool(bridge.Tool{
		Name: "list_mcp_tools", Effect: bridge.ReadOnly,
		Description: "List the mounted MCP servers with their state or error, and their tools.",
	}, g.listTools)
	if !g.options.Lazy {
		return []bridge.Tool{list}
	}
	list.Description += " Then get a tool's definition with load_tools, and run it with call_tool."
	return []bridge.Tool{
		list,
		bridge.NewTool(bridge.Tool{
			Name: "load_tools", Effect: bridge.ReadOnly,
			Description: "Get the definitions, with argument schemas, of tools found by list_mcp_tools.",
		}, loadTools),
		bridge.NewTool(bridge.Tool{
			Name: "call_tool", OpenWorld: true, Timeout: bridge.NoTimeout,
			Description: "Run a mounted tool. The user may be asked to approve the call.",
		}, callTool),
	}
}

func mountedTools(ctx context.Context, call *bridge.Call) []bridge.Tool {
	return slices.DeleteFunc(call.Tools(ctx), func(tool bridge.Tool) bool { return tool.Mounted == nil })
}

type listArgs struct {
	Server string `json:"server,omitempty" desc:"Only this server, with its instructions"`
	Query  string `json:"query,omitempty" desc:"Words for what you need; gives the 20 best matches"`
	bridge.Paged
}

func (g *Gateway) listTools(ctx context.Context, call *bridge.Call, args listArgs) (bridge.Result, error) {
	otherServer := func(name string) bool { return args.Server != "" && !strings.EqualFold(name, args.Server) }
	tools := slices.DeleteFunc(mountedTools(ctx, call), func(tool bridge.Tool) bool { return otherServer(tool.Mounted.Server) })
	var text strings.Builder
	for _, status := range g.Statuses() {
		if otherServer(status.Name) {
			continue
		}
		if status.Error != "" {
			fmt.Fprintf(&text, "%s: failed: %s\n", status.Name, strings.ReplaceAll(status.Error, "\n", " | "))
		} else {
			fmt.Fprintf(&text, "%s: %s, %d tools\n", status.Name, status.State, status.Tools)
		}
	}
	if text.Len() == 0 {
		return bridge.Result{}, fmt.Errorf("no server is named %q; call with no arguments for the list", args.Server)
	}
	for _, u := range g.upstreams {
		if instructions := u.offered().Instructions; strings.EqualFold(u.entry.Name, args.Server) && instructions != "" {
			fmt.Fprintf(&text, "\nIts instructions:\n%s\n", instructions)
		}
	}
	if args.Query != "" {
		matches := rank.Best(args.Query, tools, func(tool bridge.Tool) (string, string) { return tool.Name, tool.Description })
		tools = matches[:min(len(matches), maxMatches)]
		fmt.Fprintf(&text, "\nThe best %d of %d tools that match:", len(tools), len(matches))
	}
	for _, tool := range tools {
		fmt.Fprintf(&text, "\n%s: %s", tool.Name, bridge.Gist(tool.Description, maxSummarySize))
	}
	return bridge.Text(text.String()), nil
}

type loadArgs struct {
	Names []string `json:"names"`
	bridge.Paged
}

func loadTools(ctx context.Context, call *bridge.Call, args loadArgs) (bridge.Result, error) {
	if len(args.Names) == 0 {
		return bridge.Result{}, errors.New("give at least one name from list_mcp_tools")
	}
	tools := mountedTools(ctx, call)
	var wanted []bridge.Tool
	seen := map[string]bool{}
	for _, name := range args.Names {
		if seen[name] {
			continue
		}
		tool, err := findTool(tools, name)
		if err != nil {
			return bridge.Result{}, err
		}
		wanted, seen[name] = append(wanted, tool), true
	}
	return bridge.Text(string(bridge.Definitions(wanted))), nil
}

type callArgs struct {
	Name      string                 `json:"name"`
	Arguments map[string]bridge.JSON `json:"arguments,omitempty" desc:"As the tool's definition describes"`
}

func callTool(ctx context.Context, call *bridge.Call, args callArgs) (bridge.Result, error) {
	if _, err := findTool(mountedTools(ctx, call), args.Name); err != nil {
		return bridge.Result{}, err
	}
	return call.Invoke(ctx, bridge.Request{Tool: args.Name, Arguments: call.Arguments.Get("arguments")})
}

func findTool(tools []bridge.Tool, name string) (bridge.Tool, error) {
	if i := slices.IndexFunc(tools, func(tool bridge.Tool) bool { return tool.Name == name }); i >= 0 {
		return tools[i], nil
	}
	return bridge.Tool{}, fmt.Errorf("no mounted tool is named %q; find it with list_mcp_tools", name)
}
