package mount

import (
	"bytes"
	"context"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// item is a tool or prompt under the name that hosts see.
type item struct {
	upstream   *upstream
	name       string
	definition bridge.Object
}

// named gives every server's tools or prompts their names. One that is to keep
// its own takes the prefix after all where that name is taken.
func (g *Gateway) named(method mcp.MCPMethod) (items []item) {
	taken := map[string]bool{}
	for _, u := range g.upstreams {
		for _, encoded := range u.offered().Items[method] {
			definition, _ := jsonrpc.ParseObject(encoded)
			name := exposedName(u.entry.Name, definition.Text("name"), u.entry.Prefix == nil || *u.entry.Prefix)
			if own, exists := g.server.Tool(name); taken[name] || (method == mcp.MethodToolsList && exists && own.Mounted == nil) {
				name = exposedName(u.entry.Name, definition.Text("name"), true)
			}
			taken[name] = true
			items = append(items, item{u, name, definition})
		}
	}
	return items
}

// publish offers every server's tools. One pass serves all the callers that waited for it.
func (g *Gateway) publish() {
	change := g.changes.Add(1)
	g.publishing.Lock()
	defer g.publishing.Unlock()
	if g.published >= change {
		return
	}
	g.published = g.changes.Load()
	items := g.named(mcp.MethodToolsList)
	tools := make([]bridge.Tool, len(items))
	for i, item := range items {
		tools[i] = item.tool()
		tools[i].Unlisted = g.options.Lazy && !slices.Contains(g.options.Preload, item.upstream.entry.Name)
	}
	g.server.Replace("mounted", tools)
}

func (i item) tool() bridge.Tool {
	server := i.upstream.entry.Name
	tool := bridge.Tool{
		Name: i.name, Description: i.definition.Text("description"), InputSchema: i.definition.Get("inputSchema"),
		Timeout: bridge.NoTimeout,
		Mounted: &bridge.Mounted{Server: server, FullName: prefixed(server, i.definition.Text("name")), Definition: i.definition},
	}
	if i.definition.Object("annotations").Bool("readOnlyHint") {
		tool.Effect = bridge.ReadOnly
	}
	tool.Handler = func(ctx context.Context, call *bridge.Call) (bridge.Result, error) {
		r := request{
			method: mcp.MethodToolsCall, host: call.Host, origin: call.Origin,
			params: i.definition.Only("name").With("arguments", call.Arguments.Encode()),
		}
		if bytes.Contains(tool.InputSchema, []byte("x-mcp-header")) {
			r.tool = &mcp.Tool{RawInputSchema: []byte(tool.InputSchema)}
		}
		result, err := i.upstream.forward(ctx, r)
		if err != nil {
			return bridge.Result{}, err
		}
		result = i.upstream.withHostURIs(result, "content")
		if call.Origin == nil || !call.Origin.Retries {
			result = fitResult(result)
		}
		return bridge.Result{Relayed: append(bridge.Object{}, result...), IsError: result.Bool("isError")}, nil
	}
	return tool
}
