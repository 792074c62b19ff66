package bridge

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/rescue"
)

// ErrNotInCatalog makes the server try the next Catalog.
var ErrNotInCatalog = errors.New("not in this catalog")

// Catalog is a source of prompts and resources, in their wire form.
type Catalog interface {
	// List returns the items of a list method, such as prompts/list.
	List(ctx context.Context, method mcp.MCPMethod) []JSON
	// Serve answers prompts/get, resources/read, completion/complete,
	// resources/subscribe or resources/unsubscribe.
	Serve(ctx context.Context, method mcp.MCPMethod, origin *Origin, host Host) (Object, error)
}

// AddCatalog offers a catalog's prompts and resources.
func (s *Server) AddCatalog(catalog Catalog) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catalogs = append(s.catalogs, catalog)
}

func (s *Server) allCatalogs() []Catalog {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.catalogs
}

func (s *Server) serveFromCatalogs(ctx context.Context, method mcp.MCPMethod, origin *Origin, host Host) (result Object, err error) {
	defer rescue.As(&err, string(method))
	s.awaitTools(ctx)
	for _, catalog := range s.allCatalogs() {
		if result, err := catalog.Serve(ctx, method, origin, host); !errors.Is(err, ErrNotInCatalog) {
			return result, err
		}
	}
	return nil, ErrNotInCatalog
}

// AddResource offers a resource whose text read returns.
func (s *Server) AddResource(resource mcp.Resource, read func(context.Context) (string, error)) {
	s.addOwn(mcp.MethodNotificationResourcesListChanged, ownItem{
		list: mcp.MethodResourcesList, get: mcp.MethodResourcesRead, name: resource.URI,
		definition: jsonrpc.MustMarshal(resource),
		serve: func(ctx context.Context, _ Object) (Object, error) {
			text, err := read(ctx)
			contents := []mcp.TextResourceContents{{URI: resource.URI, MIMEType: resource.MIMEType, Text: text}}
			return Object{}.With("contents", jsonrpc.MustMarshal(contents)), err
		},
	})
}

// AddPrompt offers a prompt whose messages fill makes from its arguments.
func (s *Server) AddPrompt(prompt mcp.Prompt, fill func(ctx context.Context, arguments map[string]string) ([]mcp.PromptMessage, error)) {
	s.addOwn(mcp.MethodNotificationPromptsListChanged, ownItem{
		list: mcp.MethodPromptsList, get: mcp.MethodPromptsGet, name: prompt.Name,
		definition: jsonrpc.MustMarshal(prompt),
		serve: func(ctx context.Context, params Object) (Object, error) {
			var arguments map[string]string
			if jsonrpc.Unmarshal(params.Object("arguments").Encode(), &arguments) != nil {
				return nil, jsonrpc.Errorf(mcp.INVALID_PARAMS, "a prompt's arguments are strings")
			}
			for _, declared := range prompt.Arguments {
				if _, given := arguments[declared.Name]; declared.Required && !given {
					return nil, jsonrpc.Errorf(mcp.INVALID_PARAMS, "the argument %q is required", declared.Name)
				}
			}
			messages, err := fill(ctx, arguments)
			return Object{}.With("messages", jsonrpc.MustMarshal(messages)), err
		},
	})
}

// ownCatalog holds the resources and prompts of the Go API.
type ownCatalog struct {
	mu    sync.RWMutex
	items []ownItem
}

type ownItem struct {
	list, get  mcp.MCPMethod
	name       string // or URI
	definition JSON
	serve      func(ctx context.Context, params Object) (Object, error)
}

func (s *Server) addOwn(announcement string, item ownItem) {
	s.mu.Lock()
	if s.own == nil {
		s.own = new(ownCatalog)
		s.catalogs = append([]Catalog{s.own}, s.catalogs...)
	}
	own := s.own
	s.mu.Unlock()
	own.mu.Lock()
	own.items = append(own.items, item)
	own.mu.Unlock()
	s.Announce(announcement, nil)
}

func (c *ownCatalog) all() []ownItem {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.items
}

func (c *ownCatalog) List(_ context.Context, method mcp.MCPMethod) (definitions []JSON) {
	for _, item := range c.all() {
		if item.list == method {
			definitions = append(definitions, item.definition)
		}
	}
	return definitions
}

func (c *ownCatalog) Serve(ctx context.Context, method mcp.MCPMethod, origin *Origin, _ Host) (Object, error) {
	items := c.all()
	i := slices.IndexFunc(items, func(item ownItem) bool {
		return item.get == method && origin.Params.Text(selectorOf(method)) == item.name
	})
	if i < 0 {
		return nil, ErrNotInCatalog
	}
	return items[i].serve(ctx, origin.Params)
}
