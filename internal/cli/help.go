package cli

import (
	"fmt"

	"github.com/alecthomas/kong"
)

const helpEnding = `
Every flag has a variable: --max-output is MCPBRIDGE_MAX_OUTPUT.

Examples:
  mcpbridge --tools fetch,search                  Serve the web tools to a host
  mcpbridge --fs-root ~/project --allow-shell     Add files and a sandboxed shell
  mcpbridge install cursor --fs-root .            Put that entry in a host's configuration
  mcpbridge call fetch_url url=https://go.dev     Try a tool
  mcpbridge --agents researcher --provider anthropic
  mcpbridge env set BRAVE_API_KEY                 Store a key
`

// printHelp lists the serving flags once, on the main page.
func printHelp(options kong.HelpOptions, command *kong.Context) error {
	options.Compact, options.NoExpandSubcommands = true, true
	if selected := command.Selected(); selected != nil && selected.Name != "serve" {
		for _, flag := range command.Model.Flags {
			flag.Hidden = flag.Name != "help"
		}
		if err := kong.DefaultHelpPrinter(options, command); err != nil {
			return err
		}
		_, err := fmt.Fprintln(command.Stdout, "\nThe flags that choose tools are in mcpbridge --help.")
		return err
	}
	if err := kong.DefaultHelpPrinter(options, command); err != nil {
		return err
	}
	_, err := fmt.Fprint(command.Stdout, helpEnding)
	return err
}
