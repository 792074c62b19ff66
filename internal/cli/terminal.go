package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// terminalHost shows progress to, and asks approval of, a person at a terminal.
type terminalHost struct{ asking sync.Mutex }

func (*terminalHost) Progress(report bridge.Progress) {
	if report.Message != "" && isTerminal(os.Stderr) {
		fmt.Fprintln(os.Stderr, report.Message)
	}
}

func (*terminalHost) Log(bridge.Object) {}

func (*terminalHost) Capabilities() bridge.Object { return nil }

func (h *terminalHost) Ask(ctx context.Context, method string, params bridge.Object) (bridge.Object, error) {
	form := params.Object("requestedSchema")
	yesOrNo := method == "elicitation/create" && form != nil && len(form.Object("properties")) == 0
	if !yesOrNo || !isTerminal(os.Stdin) || !isTerminal(os.Stderr) {
		return nil, bridge.ErrCannotAsk
	}
	h.asking.Lock()
	defer h.asking.Unlock()
	fmt.Fprintf(os.Stderr, "%s\n[y/N] ", params.Text("message"))
	typed, err := interruptibly(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	action := "decline"
	if answer := strings.ToLower(strings.TrimSpace(typed)); answer == "y" || answer == "yes" {
		action = "accept"
	}
	return bridge.Object{}.With("action", jsonrpc.String(action)), err
}

// interruptibly gives up on a read from the terminal when ctx ends.
func interruptibly(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	finished := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		finished <- err
	}()
	select {
	case err := <-finished:
		return text, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
