// Mcpbridge gives MCP hosts fetch, search, file, shell and SQLite tools, agents
// as tools, and the user's other MCP servers, from one static binary.
package main

import (
	"os"

	"github.com/mcpbridge/mcpbridge/internal/cli"
)

func main() { os.Exit(cli.Run(os.Args[1:])) }
