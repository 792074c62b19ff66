package bridge

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/schema"
	"github.com/mcpbridge/mcpbridge/internal/version"
)

// Options configure a Server. The zero value is usable.
type Options struct {
	Name    string // default "mcpbridge"
	Version string
	// MaxOutput bounds one result's text; default DefaultMaxOutput.
	MaxOutput int
	// DenyTools, Ask and Approve hold globs of tool names: those to remove, to
	// ask the person about every time, and to run unasked where another tool calls them.
	DenyTools, Ask, Approve []string
	// Audit receives one JSON line a call.
	Audit io.Writer
}

// Server holds tools, resources and prompts, and serves any number of hosts.
// Its methods are safe for concurrent use.
type Server struct {
	options   Options
	maxOutput int
	identity  JSON

	mu       sync.RWMutex
	groups   []toolGroup
	listed   []*entry // of all groups, in order
	byName   map[string]*entry
	awaited  []<-chan struct{}
	catalogs []Catalog
	own      *ownCatalog

	auditMu   sync.Mutex
	questions jsonrpc.Pending // to hosts of the older revisions
	parked    parkingLot
	listeners listeners
}

type toolGroup struct {
	name  string
	tools []*entry
}

// entry is a tool with what the call path derives from it.
type entry struct {
	Tool
	argumentShape func() *shape
	validator     *schema.Validator // for a schema that says more than a shape can
	paged         bool
	paramHeaders  func() []mcp.ParamHeaderBinding // arguments that HTTP requests repeat as headers
}

func newEntry(tool Tool) *entry {
	e := &entry{Tool: tool}
	e.argumentShape = sync.OnceValue(func() *shape {
		switch {
		case tool.shape != nil:
			return tool.shape
		case tool.InputSchema == nil:
			return &shape{kind: "object", closed: true}
		}
		parsed, _ := jsonrpc.ParseObject(tool.InputSchema)
		return shapeOfSchema(parsed, 0)
	})
	e.paramHeaders = sync.OnceValue(func() []mcp.ParamHeaderBinding {
		return mcp.ExtractParamHeaderBindings(&mcp.Tool{RawInputSchema: []byte(tool.Schema())})
	})
	if tool.shape != nil {
		e.paged = slices.ContainsFunc(tool.shape.fields, func(f field) bool { return f.shape == cursorShape })
	} else if tool.InputSchema != nil && tool.Mounted == nil {
		e.validator = schema.New(tool.InputSchema)
	}
	return e
}

// NewServer returns a server with nothing to offer yet.
func NewServer(options Options) *Server {
	options.Name = cmp.Or(options.Name, "mcpbridge")
	return &Server{
		options:   options,
		maxOutput: max(cmp.Or(options.MaxOutput, DefaultMaxOutput), MinMaxOutput),
		identity: Object{}.
			With("name", jsonrpc.String(options.Name)).
			With("version", jsonrpc.String(cmp.Or(options.Version, version.String()))).
			Encode(),
	}
}

// Add offers tools. Of two with one name, the first stays.
func (s *Server) Add(tools ...Tool) {
	s.changeGroup("", func(old []*entry) []*entry { return append(old, newEntries(tools)...) })
}

// Replace sets the tools of a named group, for sources whose tools come and
// go. Groups are listed in the order of their first call, after what Add gave.
func (s *Server) Replace(group string, tools []Tool) {
	s.changeGroup(group, func([]*entry) []*entry { return newEntries(tools) })
}

func newEntries(tools []Tool) []*entry {
	entries := make([]*entry, len(tools))
	for i, tool := range tools {
		entries[i] = newEntry(tool)
	}
	return entries
}

func (s *Server) changeGroup(name string, change func([]*entry) []*entry) {
	s.mu.Lock()
	if s.groups == nil {
		s.groups = []toolGroup{{}}
	}
	i := slices.IndexFunc(s.groups, func(g toolGroup) bool { return g.name == name })
	if i < 0 {
		i, s.groups = len(s.groups), append(s.groups, toolGroup{name: name})
	}
	s.groups[i].tools = change(s.groups[i].tools)
	s.listed, s.byName = nil, make(map[string]*entry, len(s.byName))
	for _, group := range s.groups {
		for _, tool := range group.tools {
			if s.byName[tool.Name] != nil {
				slog.Warn("two tools have one name; the first is served", "tool", tool.Name)
			} else if !tool.Matches(s.options.DenyTools...) {
				s.listed, s.byName[tool.Name] = append(s.listed, tool), tool
			}
		}
	}
	s.mu.Unlock()
	s.Announce(mcp.MethodNotificationToolsListChanged, nil)
}

// Await makes listings, and calls to tools not yet known, wait until ready is
// closed. Its owner bounds that wait.
func (s *Server) Await(ready <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaited = append(s.awaited, ready)
}

func (s *Server) awaitTools(ctx context.Context) {
	s.mu.RLock()
	awaited := s.awaited
	s.mu.RUnlock()
	for _, ready := range awaited {
		select {
		case <-ready:
		case <-ctx.Done():
		}
	}
}

// Tools returns the tools that hosts see.
func (s *Server) Tools(ctx context.Context) []Tool {
	return slices.DeleteFunc(s.AllTools(ctx), func(tool Tool) bool { return tool.Unlisted })
}

// AllTools returns the unlisted ones too, which other tools can call.
func (s *Server) AllTools(ctx context.Context) []Tool {
	s.awaitTools(ctx)
	s.mu.RLock()
	defer s.mu.RUnlock()
	tools := make([]Tool, len(s.listed))
	for i, e := range s.listed {
		tools[i] = e.Tool
	}
	return tools
}

// Definitions returns tools as the JSON array of tools/list.
func Definitions(tools []Tool) JSON {
	definitions := make([]JSON, len(tools))
	for i := range tools {
		definitions[i] = tools[i].Definition()
	}
	return jsonrpc.Array(definitions)
}

// Tool returns the named tool, listed or not, without waiting for any that are still to come.
func (s *Server) Tool(name string) (Tool, bool) {
	if found := s.find(name); found != nil {
		return found.Tool, true
	}
	return Tool{}, false
}

// await finds a tool, waiting for those still to come only if it must.
func (s *Server) await(ctx context.Context, name string) *entry {
	if tool := s.find(name); tool != nil {
		return tool
	}
	s.awaitTools(ctx)
	return s.find(name)
}

func (s *Server) find(name string) *entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.byName[name]
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(strings.ReplaceAll(glob, "/", "_"), strings.ReplaceAll(name, "/", "_")) // a * would stop at a slash
		return matched
	})
}
