package mount

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// liveListWait is how long a list waits for running servers before it uses what they said last.
const liveListWait = 2 * time.Second

// catalog offers the mounted servers' prompts and resources. Prompts are named
// as tools are. URIs stay as they are, so that links in results keep working.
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
		definitions = append(definitions, u.offered().Items[method]...)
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
	var firstErr error
	for _, u := range c.owners(subject.Text("uri")) {
		var result bridge.Object
		var err error
		if method == mcp.MethodResourcesSubscribe || method == mcp.MethodResourcesUnsubscribe {
			result, err = u.setWatched(ctx, method, r.params)
		} else {
			result, err = u.forward(ctx, r)
		}
		if err == nil {
			return result, nil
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
		if subject = subject.With("name", prompt.definition.Get("name")); r.method == mcp.MethodPromptsGet {
			r.params = subject
		} else {
			r.params = r.params.With("ref", subject.Encode())
		}
		result, err := prompt.upstream.forward(ctx, r)
		return result, unlessUnsupported(err)
	}
	return nil, bridge.ErrNotInCatalog
}

// unlessUnsupported hides that one server lacks a method, such as completion, that we declare for all.
func unlessUnsupported(err error) error {
	if failure, ok := errors.AsType[*bridge.Error](err); ok && failure.Code == mcp.METHOD_NOT_FOUND {
		return bridge.ErrNotInCatalog
	}
	return err
}

// owners returns the servers to try for a URI: the one that lists it, else those
// with a template that begins like it, else the running ones, which may have linked to it.
func (c catalog) owners(uri string) []*upstream {
	lists := func(method mcp.MCPMethod, matches func(definition bridge.Object) bool) func(*upstream) bool {
		return func(u *upstream) bool {
			return slices.ContainsFunc(u.offered().Items[method], func(encoded jsonrpc.Value) bool {
				definition, _ := jsonrpc.ParseObject(encoded)
				return matches(definition)
			})
		}
	}
	for _, owns := range []func(*upstream) bool{
		lists(mcp.MethodResourcesList, func(resource bridge.Object) bool { return resource.Text("uri") == uri }),
		lists(mcp.MethodResourcesTemplatesList, func(template bridge.Object) bool {
			fixed, _, _ := strings.Cut(template.Text("uriTemplate"), "{")
			return strings.HasPrefix(uri, fixed)
		}),
		func(u *upstream) bool {
			live := u.live()
			return live != nil && live.capabilities.Get("resources") != nil
		},
	} {
		if owners := slices.DeleteFunc(slices.Clone(c.upstreams), func(u *upstream) bool { return !owns(u) }); len(owners) > 0 {
			return owners
		}
	}
	return nil
}
