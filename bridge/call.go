package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/redact"
	"github.com/mcpbridge/mcpbridge/internal/rescue"
)

// maxNesting bounds tools that call tools.
const maxNesting = 8

// Request asks for one call.
type Request struct {
	Tool      string
	Arguments JSON
	// Host receives progress and questions. It may be nil.
	Host Host
	// Allow, if set, limits the tools that this call, and any that it makes, can reach.
	Allow func(tool string) bool

	callers []string // the tools that led here, outermost first
	origin  *Origin
}

// Call is a call in progress, as its handler sees it.
type Call struct {
	// Arguments are mended and valid.
	Arguments Object
	// Host is never nil.
	Host Host
	// Origin is set when a host made this very call over the protocol.
	Origin *Origin

	server  *Server
	request Request
	token   *token
}

// Call runs a tool as a host would. A tool's failure is a result with IsError
// set; an error is an [*Error], such as for an unknown tool, or ctx's own.
func (s *Server) Call(ctx context.Context, request Request) (Result, error) {
	result, err := s.call(ctx, request)
	if result.Relayed != nil {
		result.unpack()
	}
	return result, err
}

// Invoke calls another tool on this call's behalf. The host cannot see such a
// call, so one to a mounted or writing tool asks the person first. It has this
// call's Host unless the request names one, and can reach no more than this call.
func (c *Call) Invoke(ctx context.Context, request Request) (Result, error) {
	narrower := request.Allow
	request.Allow = func(tool string) bool { return c.mayReach(tool) && (narrower == nil || narrower(tool)) }
	request.callers = append(slices.Clip(c.request.callers), c.request.Tool)
	if request.Host == nil {
		request.Host = c.Host
	}
	return c.server.Call(ctx, request)
}

// Tools returns the tools that Invoke can reach.
func (c *Call) Tools(ctx context.Context) []Tool {
	return slices.DeleteFunc(c.server.AllTools(ctx), func(tool Tool) bool { return !c.mayReach(tool.Name) })
}

// CanInvoke reports whether Invoke can reach the named tool now.
func (c *Call) CanInvoke(tool string) bool { return c.mayReach(tool) && c.server.find(tool) != nil }

func (c *Call) mayReach(tool string) bool {
	return tool != c.request.Tool && !slices.Contains(c.request.callers, tool) &&
		len(c.request.callers) < maxNesting && (c.request.Allow == nil || c.request.Allow(tool))
}

// call is the one call path.
func (s *Server) call(ctx context.Context, request Request) (result Result, err error) {
	call := &Call{Host: request.Host, Origin: request.origin, server: s, request: request}
	if call.Host == nil {
		call.Host = absentHost{}
	}
	started := time.Now()
	tool, err := s.lookUp(ctx, request)
	if err == nil {
		result, err = call.run(ctx, tool)
	}
	if _, isProtocolError := errors.AsType[*Error](err); err != nil && !isProtocolError {
		if ctx.Err() != nil {
			err = ctx.Err()
		} else {
			slog.DebugContext(ctx, "call failed", "tool", request.Tool, "error", err)
			result, err = Result{Text: Abbreviate(sanitise(err), call.Budget()), IsError: true, Usage: result.Usage}, nil
		}
	}
	s.audit(ctx, call, tool, &result, err, time.Since(started))
	return result, err
}

func (s *Server) lookUp(ctx context.Context, request Request) (*entry, error) {
	tool := s.await(ctx, request.Tool)
	switch {
	case matchesAny(s.options.DenyTools, request.Tool):
		return nil, jsonrpc.Errorf(mcp.INVALID_PARAMS, "the tool %q is removed by --deny-tool", request.Tool)
	case tool == nil, tool.Unlisted && request.origin != nil, request.Allow != nil && !request.Allow(request.Tool):
		return nil, jsonrpc.Errorf(mcp.INVALID_PARAMS, "unknown tool %q", Abbreviate(request.Tool, 200))
	}
	return tool, nil
}

func (c *Call) run(ctx context.Context, tool *entry) (result Result, err error) {
	defer rescue.As(&err, tool.Name)
	if c.Arguments, err = tool.arguments(c.request.Arguments); err != nil {
		return Result{}, err
	}
	if cursor := c.Arguments.Get(cursorArgument); tool.paged && jsonrpc.Unquote(cursor) != "" {
		decoded, err := decodeToken(jsonrpc.Unquote(cursor), c.Arguments)
		if err != nil {
			return Result{}, err
		}
		c.token = &decoded
	}
	if err := c.approve(ctx, &tool.Tool); err != nil {
		return Result{}, err
	}
	limit := cmp.Or(tool.Timeout, DefaultTimeout)
	if limit != NoTimeout {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	if result, err = tool.Handler(ctx, c); err == nil {
		return c.page(result, tool.paged)
	}
	if limit != NoTimeout && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("stopped at the time limit of %s; ask for less at a time", limit)
	}
	return result, err
}

// sanitise returns an error's text without secrets, and without the paths that
// the operating system adds, which may lie outside the roots.
func sanitise(err error) string {
	text := err.Error()
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		text = strings.ReplaceAll(text, failure.Error(), failure.Err.Error())
	}
	if failure, ok := errors.AsType[*os.LinkError](err); ok {
		text = strings.ReplaceAll(text, failure.Error(), failure.Err.Error())
	}
	return redact.Known(text)
}
