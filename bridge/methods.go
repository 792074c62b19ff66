package bridge

import (
	"context"
	"errors"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// respond runs the request and returns its response.
func (x *exchange) respond(ctx context.Context) *jsonrpc.Message {
	defer x.end()
	result, err := x.dispatch(ctx)
	if err != nil {
		failure := protocolError(err)
		if x.stateless && failure.Code == mcp.RESOURCE_NOT_FOUND {
			failure = &Error{Code: mcp.INVALID_PARAMS, Message: failure.Message, Data: failure.Data}
		}
		return &jsonrpc.Message{ID: x.ID, Error: failure}
	}
	if x.stateless || x.Method == string(mcp.MethodServerDiscover) {
		result = x.describeResult(result)
	}
	return &jsonrpc.Message{ID: x.ID, Result: result}
}

func (x *exchange) dispatch(ctx context.Context) (Object, error) {
	server := x.session.server
	switch method := mcp.MCPMethod(x.Method); method {
	case mcp.MethodToolsCall:
		return x.callTool(ctx)
	case mcp.MethodToolsList, mcp.MethodPromptsList, mcp.MethodResourcesList, mcp.MethodResourcesTemplatesList:
		return x.list(ctx, method)
	case mcp.MethodPromptsGet, mcp.MethodResourcesRead, mcp.MethodCompletionComplete:
		return x.fromCatalogs(ctx, method)
	case mcp.MethodServerDiscover:
		return Object{}.With("supportedVersions", stringArray(mcp.ValidProtocolVersions)).With("capabilities", server.capabilities()), nil
	case mcp.MethodSubscriptionsListen:
		if x.stateless {
			return x.listen(ctx)
		}
	default:
		if !x.stateless {
			return x.dispatchSessionMethod(ctx, method)
		}
	}
	return nil, x.notFound()
}

// dispatchSessionMethod serves the methods that 2026-07-28 removed.
func (x *exchange) dispatchSessionMethod(ctx context.Context, method mcp.MCPMethod) (Object, error) {
	switch method {
	case mcp.MethodInitialize:
		return x.initialize()
	case mcp.MethodPing:
		return nil, nil
	case mcp.MethodSetLogLevel:
		level := x.Params.Text("level")
		if !slices.Contains(logLevels, level) {
			return nil, jsonrpc.Errorf(mcp.INVALID_PARAMS, `"level" must be one of %v`, logLevels)
		}
		x.session.change(func(state *sessionState) { state.logLevel = level })
		return nil, nil
	case mcp.MethodResourcesSubscribe:
		if err := x.require("uri"); err != nil {
			return nil, err
		}
		return nil, x.session.server.watch(ctx, x.session.interests, x.Params.Text("uri"))
	case mcp.MethodResourcesUnsubscribe:
		x.session.server.unwatch(ctx, x.session.interests, x.Params.Text("uri"))
		return nil, x.require("uri")
	}
	return nil, x.notFound()
}

func (x *exchange) notFound() error {
	return jsonrpc.Errorf(mcp.METHOD_NOT_FOUND, "method not found: %s", Abbreviate(x.Method, 200))
}

func (x *exchange) require(param string) error {
	if x.Params.Text(param) == "" {
		return jsonrpc.Errorf(mcp.INVALID_PARAMS, "%s needs the string %q in its params", x.Method, param)
	}
	return nil
}

func (x *exchange) initialize() (Object, error) {
	if err := x.require("protocolVersion"); err != nil {
		return nil, err
	}
	version := mcp.NegotiateLegacyVersion(x.Params.Text("protocolVersion"))
	x.session.change(func(state *sessionState) {
		state.version, state.capabilities = version, x.Params.Object("capabilities")
	})
	return Object{}.
		With("protocolVersion", jsonrpc.String(version)).
		With("capabilities", x.session.server.capabilities()).
		With("serverInfo", x.session.server.identity), nil
}

func (s *Server) capabilities() JSON {
	if len(s.allCatalogs()) == 0 {
		return JSON(`{"tools":{"listChanged":true}}`)
	}
	return JSON(`{"tools":{"listChanged":true},"prompts":{"listChanged":true},` +
		`"resources":{"listChanged":true,"subscribe":true},"completions":{},"logging":{}}`)
}

// ListKey returns the member of a list method's result that holds its items, or "".
func ListKey(method mcp.MCPMethod) string {
	switch method {
	case mcp.MethodToolsList:
		return "tools"
	case mcp.MethodPromptsList:
		return "prompts"
	case mcp.MethodResourcesList:
		return "resources"
	case mcp.MethodResourcesTemplatesList:
		return "resourceTemplates"
	}
	return ""
}

// list answers in one page, since several hosts read no second.
func (x *exchange) list(ctx context.Context, method mcp.MCPMethod) (Object, error) {
	server := x.session.server
	if x.Params.Text("cursor") != "" {
		return nil, jsonrpc.Errorf(mcp.INVALID_PARAMS, "invalid cursor: this list has one page")
	}
	if method == mcp.MethodToolsList {
		return Object{}.With(ListKey(method), Definitions(server.Tools(ctx))), nil
	}
	server.awaitTools(ctx)
	var items []JSON
	for _, catalog := range server.allCatalogs() {
		items = append(items, catalog.List(ctx, method)...)
	}
	return Object{}.With(ListKey(method), jsonrpc.Array(items)), nil
}

func (x *exchange) callTool(ctx context.Context) (Object, error) {
	if err := x.require("name"); err != nil {
		return nil, err
	}
	arguments := x.Params.Get("arguments")
	if kind := arguments.Kind(); arguments != nil && kind != '{' && kind != 'n' && kind != '"' {
		return nil, jsonrpc.Errorf(mcp.INVALID_PARAMS, `"arguments" must be an object`)
	}
	return x.interact(ctx, func(ctx context.Context, origin *Origin, host Host) (Object, error) {
		result, err := x.session.server.call(ctx, Request{Tool: x.Params.Text("name"), Arguments: arguments, Host: host, origin: origin})
		return result.encode(), err
	})
}

func (x *exchange) fromCatalogs(ctx context.Context, method mcp.MCPMethod) (Object, error) {
	serve := func(ctx context.Context, origin *Origin, host Host) (Object, error) {
		result, err := x.session.server.serveFromCatalogs(ctx, method, origin, host)
		switch {
		case !errors.Is(err, ErrNotInCatalog):
			return result, err
		case method == mcp.MethodPromptsGet:
			return nil, jsonrpc.Errorf(mcp.INVALID_PARAMS, "unknown prompt %q", x.Params.Text("name"))
		case method == mcp.MethodResourcesRead:
			return nil, &Error{Code: mcp.RESOURCE_NOT_FOUND, Message: "resource not found", Data: x.Params.Only("uri").Encode()}
		}
		return Object{}.With("completion", JSON(`{"values":[]}`)), nil
	}
	if method == mcp.MethodCompletionComplete {
		return serve(ctx, &Origin{Params: x.Params}, x)
	}
	if err := x.require(selectorOf(method)); err != nil {
		return nil, err
	}
	return x.interact(ctx, serve)
}

// selectorOf names the param that says which tool, prompt or resource a request is about.
func selectorOf(method mcp.MCPMethod) string {
	if method == mcp.MethodResourcesRead {
		return "uri"
	}
	return "name"
}

// describeResult adds what every result has from 2026-07-28 on.
func (x *exchange) describeResult(result Object) Object {
	result = result.With("_meta", result.Object("_meta").With(mcp.MetaKeyServerInfo, x.session.server.identity).Encode())
	if result.Text("resultType") == string(mcp.ResultTypeInputRequired) {
		return result
	}
	result = result.With("resultType", jsonrpc.String(string(mcp.ResultTypeComplete)))
	method := mcp.MCPMethod(x.Method)
	if cacheable := ListKey(method) != "" || method == mcp.MethodResourcesRead || method == mcp.MethodServerDiscover; cacheable && result.Get("ttlMs") == nil {
		result = result.With("ttlMs", jsonrpc.Int(0)).With("cacheScope", jsonrpc.String(string(mcp.CacheScopePrivate)))
	}
	return result
}
