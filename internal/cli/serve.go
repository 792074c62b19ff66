package cli

import (
	"context"
	"fmt"
	"os"
)

type serveCommand struct{}

func (serveCommand) Run(ctx context.Context, a *app) error {
	if err := a.build(ctx); err != nil {
		return err
	}
	if isTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr, "mcpbridge is waiting for an MCP host's JSON-RPC on stdin; Ctrl-C ends it.\n"+
			"To use it by hand, try `mcpbridge tools`, `mcpbridge call` or `mcpbridge --help`.")
	}
	return a.server.ServeStdio(ctx)
}
