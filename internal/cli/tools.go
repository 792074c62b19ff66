package cli

import (
	"context"
	"fmt"

	"github.com/mcpbridge/mcpbridge/bridge"
)

type toolsCommand struct {
	JSON bool `env:"-" help:"Print the MCP tool array."`
}

func (c toolsCommand) Run(ctx context.Context, a *app) error {
	if err := a.build(ctx); err != nil {
		return err
	}
	return printTools(a.server.Tools(ctx), c.JSON)
}

func printTools(tools []bridge.Tool, asJSON bool) error {
	if asJSON {
		return printJSON(bridge.Definitions(tools))
	}
	table := newTable("TOOL", "BYTES", "DESCRIPTION")
	for _, tool := range tools {
		table.row(tool.Name, fmt.Sprint(len(tool.Definition())), firstSentence(tool.Description))
	}
	table.row(fmt.Sprintf("%d in all", len(tools)), fmt.Sprint(len(bridge.Definitions(tools))))
	return table.Flush()
}
