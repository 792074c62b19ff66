package bridge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// answerWait is how long a person has to answer a question.
const answerWait = 10 * time.Minute

// maxShownArgument is how much of one argument an approval shows.
const maxShownArgument = 4000

// approve asks the person about a call that --ask names, and about one that
// the host cannot see and that could change something.
func (c *Call) approve(ctx context.Context, tool *Tool) error {
	options := &c.server.options
	named := tool.Matches(options.Ask...)
	unseen := len(c.request.callers) > 0 && (tool.Mounted != nil || tool.Effect != ReadOnly)
	if !named && (!unseen || tool.Matches(options.Approve...)) {
		return nil
	}
	if c.Origin != nil {
		// A retry would be asked about again, so later questions must go through Host.Ask.
		c.Origin = &Origin{Params: c.Origin.Params.Without("requestState", "inputResponses")}
	}
	ctx, cancel := context.WithTimeout(ctx, answerWait)
	defer cancel()
	answer, err := c.Host.Ask(ctx, string(mcp.MethodElicitationCreate), Object{}.
		With("message", jsonrpc.String(c.approvalQuestion(tool))).
		With("requestedSchema", JSON(`{"type":"object","properties":{}}`)))
	switch {
	case errors.Is(err, ErrCannotAsk) && named:
		return fmt.Errorf("%s needs the user's approval, and this host cannot ask for it; the user can put it under --approve instead of --ask", tool.Name)
	case errors.Is(err, ErrCannotAsk):
		return fmt.Errorf("%s needs the user's approval, and this host cannot ask for it; the user can allow it with --approve %s", tool.Name, tool.Name)
	case err != nil:
		return fmt.Errorf("%s was not run, as asking for approval failed: %s", tool.Name, err.Error())
	case answer.Text("action") != string(mcp.ElicitationResponseActionAccept):
		return fmt.Errorf("the user did not approve this call to %s; do not repeat it", tool.Name)
	}
	return nil
}

func (c *Call) approvalQuestion(tool *Tool) string {
	server := c.server.options.Name
	if tool.Mounted != nil {
		server = tool.Mounted.Server
	}
	var question strings.Builder
	fmt.Fprintf(&question, "Run the tool %s of the server %s", tool.Name, server)
	if callers := c.request.callers; len(callers) > 0 {
		fmt.Fprintf(&question, ", for %s", strings.Join(callers, " > "))
	}
	question.WriteString("?")
	// Names and values stay JSON, so that none can pass itself off as another line.
	for _, argument := range c.Arguments {
		shown := FirstPage(string(argument.Value), maxShownArgument)
		fmt.Fprintf(&question, "\n%s: %s", jsonrpc.String(argument.Name), shown)
		if hidden := len(argument.Value) - len(shown); hidden > 0 {
			fmt.Fprintf(&question, "… (%d more bytes not shown)", hidden)
		}
	}
	return question.String()
}
