package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/redact"
)

const tokenVariable = "MCPBRIDGE_TOKEN"

type httpFlags struct {
	Address     string   `name:"http" placeholder:"ADDR" help:"Serve Streamable HTTP at /mcp on HOST:PORT, :PORT (every interface) or PORT (loopback). The bearer token is MCPBRIDGE_TOKEN; one is made and printed if that is unset."`
	NoAuth      bool     `help:"Ask for no token. Loopback only."`
	Hosts       []string `name:"http-host" placeholder:"GLOB" help:"Host names that clients may use, beside localhost and IP addresses."`
	Origins     []string `name:"http-origin" placeholder:"ORIGIN" help:"Web origins that may call from a browser."`
	Concurrency int      `name:"http-concurrency" default:"2048" placeholder:"N" help:"The most open requests and streams. Default: 2048."`
	Rate        int      `name:"http-rate" default:"5000" placeholder:"N" help:"The most requests a second. Default: 5000."`
}

type serveCommand struct{}

func (serveCommand) Run(ctx context.Context, a *app) error {
	if err := a.build(ctx); err != nil {
		return err
	}
	relaxCollector()
	if a.flags.HTTP.Address != "" {
		return a.serveHTTP(ctx)
	}
	if isTerminal(os.Stdin) {
		fmt.Fprintln(os.Stderr, "mcpbridge is waiting for an MCP host's JSON-RPC on stdin; Ctrl-C ends it.\n"+
			"To use it by hand, try `mcpbridge tools`, `mcpbridge call` or `mcpbridge --help`.")
	}
	return a.server.ServeStdio(ctx)
}

func (a *app) serveHTTP(ctx context.Context) error {
	f := a.flags.HTTP
	if f.Concurrency < 1 || f.Rate < 1 {
		return usageErrorf("--http-concurrency and --http-rate must be at least 1")
	}
	if _, err := strconv.Atoi(f.Address); err == nil {
		f.Address = "127.0.0.1:" + f.Address
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.Address)
	if err != nil {
		return usageErrorf("--http: %w", err)
	}
	options := bridge.HTTPOptions{Origins: f.Origins, MaxConcurrent: f.Concurrency, Rate: f.Rate}
	boundName, _, _ := net.SplitHostPort(f.Address)
	for _, name := range cleanList(append(f.Hosts, boundName)) {
		options.Hosts = append(options.Hosts, strings.ToLower(name))
	}
	if !f.NoAuth {
		if options.Token = strings.TrimSpace(a.getenv(tokenVariable)); options.Token == "" {
			options.Token = rand.Text()
			fmt.Fprintf(os.Stderr, "%s is unset, so this run's token is %s\n", tokenVariable, options.Token)
		}
		redact.Add(options.Token)
	}
	fmt.Fprintf(os.Stderr, "Serving MCP at http://%s/mcp\n", listener.Addr())
	if err = a.server.ServeHTTPOn(ctx, listener, options); errors.Is(err, bridge.ErrNeedsToken) {
		return usageErrorf("--no-auth: %w; use --http 127.0.0.1:PORT, or drop --no-auth", err)
	}
	return err
}
