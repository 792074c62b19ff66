package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/mount"
)

type mcpLoginCommand struct {
	Name  string   `arg:"" help:"A stored server, or one in --config."`
	Scope []string `env:"-" help:"Scopes to ask for beside those that the server names."`
}

func (c mcpLoginCommand) Run(ctx context.Context, a *app, mcp *mcpCommand) error {
	if strings.TrimSpace(c.Name) == "" {
		return usageErrorf("name the server to log in to; see mcpbridge mcp list")
	}
	entries, err := mountFlags{Config: a.flags.Mount.Config}.entries()
	if err != nil {
		return err
	}
	if entries, err = pickServers(entries, []string{c.Name}); err != nil {
		if entries, err = storedServers(c.Name); err != nil {
			return err
		}
	}
	entry, err := entries[0].Expand(a.getenv)
	if err == nil {
		err = mount.Login(ctx, entry, c.Scope, func(address string) { visit(ctx, address) })
	}
	if err != nil {
		return fmt.Errorf("cannot log in to %s: %w", c.Name, err)
	}
	fmt.Fprintf(os.Stderr, "Logged in to %s\n", c.Name)
	a.mountAlone(entries)
	return printStatuses(a.gateway.Sync(ctx), mcp.JSON)
}

// visit prints a URL, and opens it for a person at a terminal.
func visit(ctx context.Context, address string) {
	fmt.Fprintf(os.Stderr, "To log in, open:\n%s\n", address)
	opener := []string{"xdg-open"}
	switch browser := os.Getenv("BROWSER"); {
	case browser != "":
		opener = []string{browser}
	case !isTerminal(os.Stderr):
		return
	case runtime.GOOS == "darwin":
		opener = []string{"open"}
	case runtime.GOOS == "windows":
		opener = []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	// The browser must outlive us, and if it cannot start, the URL is on the screen.
	_ = exec.CommandContext(context.WithoutCancel(ctx), opener[0], append(opener[1:], address)...).Start()
}
