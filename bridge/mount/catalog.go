package mount

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// liveListWait is how long a list waits for running servers before it uses what they said last.
const liveListWait = 2 * time.Second

// catalog offers the mounted servers' prompts and resources. Prompts are named
// as tools are. URIs stay as they are where they can, so that links in text keep working.
type catalog struct{ *Gateway }

func (c catalog) List(ctx context.Context, method mcp.MCPMethod) (definitions []bridge.JSON) {
	c.refresh(ctx, false, method)
	if method == mcp.MethodPromptsList {
		for _, prompt := range c.named(method) {
			definitions = append(definitions, prompt.definition.With("name", jsonrpc.String(prompt.name)).Encode())
		}
		return definitions
	}
	for _, u := range c.upstreams {
		for _, definition := range u.offered().Items[method] {
			definitions = append(definitions, u.withHostURI(definition))
		}
	}
	return definitions
}

// refresh asks running servers for their lists, and starts those that must be listed.
func (c catalog) refresh(ctx context.Context, onlyStarts bool, methods ...mcp.MCPMethod) {
	ctx, cancel := context.WithTimeout(ctx, liveListWait)
	defer cancel()
	var refreshing sync.WaitGroup
	for _, u := range c.upstreams {
		if running := u.live() != nil; u.offered().Items != nil && (running && !onlyStarts || !running && u.mustList) {
			refreshing.Go(func() {
				if live, err := u.connect(ctx, nil); err == nil {
					_ = u.refresh(ctx, live, methods...)
				}
			})
		}
	}
	refreshing.Wait()
}

func (c catalog) Serve(ctx context.Context, method mcp.MCPMethod, origin *bridge.Origin, host bridge.Host) (bridge.Object, error) {
	r := request{method: method, host: host, origin: origin, params: origin.Params.Without("_meta", "requestState", "inputResponses")}
	c.refresh(ctx, true, listMethods[1:]...)
	subject := r.params
	if method == mcp.MethodCompletionComplete {
		subject = r.params.Object("ref")
	}
	if method == mcp.MethodPromptsGet || subject.Text("type") == "ref/prompt" {
		return c.servePrompt(ctx, r, subject)
	}
	owners, uri := c.owners(subject.Text("uri"))
	if uri != subject.Text("uri") {
		r = r.about(subject.With("uri", jsonrpc.String(uri)))
	}
	var firstErr error
	for _, u := range owners {
		var result bridge.Object
		var err error
		if method == mcp.MethodResourcesSubscribe || method == mcp.MethodResourcesUnsubscribe {
			result, err = u.setWatched(ctx, method, r.params)
		} else {
			result, err = u.forward(ctx, r)
		}
		if err == nil && uri != subject.Text("uri") {
			return u.withHostURIs(result, "contents"), nil
		} else if err == nil {
			return result, nil
		}
		if _, refused := errors.AsType[*bridge.Error](err); !refused {
			return nil, err // it may well have the resource, and another's would pass for it
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, cmp.Or(unlessUnsupported(firstErr), bridge.ErrNotInCatalog)
}

func (c catalog) servePrompt(ctx context.Context, r request, subject bridge.Object) (bridge.Object, error) {
	for _, prompt := range c.named(mcp.MethodPromptsList) {
		if prompt.name != subject.Text("name") {
			continue
		}
		result, err := prompt.upstream.forward(ctx, r.about(subject.With("name", prompt.definition.Get("name"))))
		return result, unlessUnsupported(err)
	}
	return nil, bridge.ErrNotInCatalog
}

// about returns the request with another subject, which is its params or a completion's ref.
func (r request) about(subject bridge.Object) request {
	if r.method == mcp.MethodCompletionComplete {
		subject = r.params.With("ref", subject.Encode())
	}
	r.params = subject
	return r
}

// unlessUnsupported hides that one server lacks a method, such as completion, that we declare for all.
func unlessUnsupported(err error) error {
	if failure, ok := errors.AsType[*bridge.Error](err); ok && failure.Code == mcp.METHOD_NOT_FOUND {
		return bridge.ErrNotInCatalog
	}
	return err
}
