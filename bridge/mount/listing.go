package mount

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/redact"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/userdir"
)

const (
	// These bound each list of one server; maxPages also ends a server that repeats its cursor.
	maxListed   = 10000
	maxPages    = 1000
	maxListSize = jsonrpc.MaxMessage
	listWait    = 30 * time.Second
)

var listMethods = []mcp.MCPMethod{mcp.MethodToolsList, mcp.MethodPromptsList, mcp.MethodResourcesList, mcp.MethodResourcesTemplatesList}

// listing is what a server offered when last asked. It is cached, so that a
// start can list the server's tools without running it.
type listing struct {
	summary
	// Items is nil for a server that has never answered.
	Items map[mcp.MCPMethod][]jsonrpc.Value `json:"items,omitzero"`

	indexing sync.Once
	index    resourceIndex
}

// summary is the part of a listing that can be compared as it is.
type summary struct {
	dialect
	// Instructions are the server's own advice on its use.
	Instructions string `json:"instructions,omitempty"`
	// Folder is where the server ran, on which its resources and prompts may depend.
	Folder string `json:"folder,omitempty"`
	// Failure is why a server with no Items has never answered.
	Failure string `json:"failure,omitempty"`
}

// cachePathFor changes with the entry, so that an edited one is listed afresh.
func cachePathFor(entry Entry) string {
	folder, err := userdir.Cache()
	if err != nil {
		return ""
	}
	sum := sha256.Sum256(jsonrpc.MustMarshal(entry))
	return filepath.Join(folder, "servers", fmt.Sprintf("v1-%x.json", sum[:16]))
}

func loadListing(path string) *listing {
	data, _ := os.ReadFile(path) // what is missing or torn is listed afresh
	cached, _ := jsonrpc.ParseObject(data)
	loaded := &listing{summary: summary{
		dialect:      dialect{cached.Text("revision"), cached.Bool("sse")},
		Instructions: cached.Text("instructions"), Folder: cached.Text("folder"), Failure: cached.Text("failure"),
	}}
	if lists := cached.Object("items"); lists != nil {
		loaded.Items = map[mcp.MCPMethod][]jsonrpc.Value{}
		for _, method := range listMethods {
			loaded.Items[method] = lists.Array(string(method))
		}
	}
	return loaded
}

// workingFolder returns the folder that the server inherits from us, or "".
func (u *upstream) workingFolder() (folder string) {
	if u.entry.Command != "" && u.entry.Cwd == "" {
		folder, _ = os.Getwd()
	}
	return folder
}

// forgetOtherFolder drops the resources and prompts that were listed for another project.
func (u *upstream) forgetOtherFolder() {
	if u.listing.Folder == u.workingFolder() {
		return
	}
	for _, method := range listMethods[1:] {
		u.mustList = u.mustList || len(u.listing.Items[method]) > 0
		delete(u.listing.Items, method)
	}
}

func (u *upstream) offered() *listing {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.listing
}

// remember makes next the listing, and tells hosts of what differs.
func (u *upstream) remember(next *listing) {
	u.mu.Lock()
	previous := u.listing
	u.listing = next
	u.mu.Unlock()
	differs := func(method mcp.MCPMethod) bool {
		return !slices.EqualFunc(previous.Items[method], next.Items[method], func(a, b jsonrpc.Value) bool { return bytes.Equal(a, b) })
	}
	if u.cachePath != "" && (previous.summary != next.summary || slices.ContainsFunc(listMethods, differs)) {
		if err := store.Write(u.cachePath, jsonrpc.MustMarshal(next), 0o600); err != nil {
			slog.Debug("cannot cache a server's tools", "server", u.entry.Name, "error", err)
		}
	}
	if differs(mcp.MethodToolsList) {
		u.gateway.publish()
	}
	if differs(mcp.MethodPromptsList) {
		u.gateway.server.Announce(mcp.MethodNotificationPromptsListChanged, nil)
	}
	if differs(mcp.MethodResourcesList) || differs(mcp.MethodResourcesTemplatesList) {
		u.gateway.server.Announce(mcp.MethodNotificationResourcesListChanged, nil)
	}
}

// rememberFailure notes why a server has never answered, so that the next start does not wait for it.
func (u *upstream) rememberFailure(cause error) {
	u.remembering.Lock()
	defer u.remembering.Unlock()
	if u.offered().Items == nil {
		u.remember(&listing{summary: summary{Failure: redact.Likely(cause.Error())}})
	}
}

// refresh asks the server for some of its lists. Only a failure to list tools is an error.
func (u *upstream) refresh(ctx context.Context, c *client, methods ...mcp.MCPMethod) error {
	fetched := map[mcp.MCPMethod][]jsonrpc.Value{}
	for _, method := range methods {
		items, err := c.list(ctx, method)
		switch {
		case err == nil && method == mcp.MethodToolsList:
			fetched[method] = u.usableTools(items)
			u.update(c, fetched) // at once, as the other lists may be slow
		case err == nil:
			fetched[method] = items
		case method == mcp.MethodToolsList:
			return err
		case ctx.Err() == nil:
			slog.Warn("a mounted server's list is left out", "server", u.entry.Name, "method", method, "error", err)
		}
	}
	delete(fetched, mcp.MethodToolsList)
	u.update(c, fetched)
	return nil
}

func (u *upstream) update(c *client, fetched map[mcp.MCPMethod][]jsonrpc.Value) {
	_, overSSE := c.transport.(*legacySSE)
	next := &listing{
		summary: summary{dialect: dialect{c.speaks(), overSSE}, Instructions: c.instructions, Folder: u.workingFolder()},
		Items:   map[mcp.MCPMethod][]jsonrpc.Value{},
	}
	u.remembering.Lock()
	defer u.remembering.Unlock()
	maps.Copy(next.Items, u.offered().Items)
	maps.Copy(next.Items, fetched)
	u.remember(next)
}

// list follows a list's pages to the end.
func (c *client) list(ctx context.Context, method mcp.MCPMethod) (items []jsonrpc.Value, err error) {
	capability, _, _ := strings.Cut(string(method), "/")
	if method != mcp.MethodToolsList && c.capabilities.Get(capability) == nil {
		return nil, nil
	}
	var params bridge.Object
	size := 0
	for range maxPages {
		page, err := c.roundTrip(ctx, request{method: method, params: params, silence: listWait})
		if failure, ok := errors.AsType[*bridge.Error](err); ok && failure.Code == mcp.METHOD_NOT_FOUND {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		listed := page.Get(bridge.ListKey(method))
		more, tooMany := jsonrpc.ParseArray(listed)
		items = append(items, slices.DeleteFunc(more, func(item jsonrpc.Value) bool { return item.Kind() != '{' })...)
		if size += sizeOf(page); size > maxListSize || len(items) > maxListed || (tooMany != nil && listed.Kind() == '[') {
			break
		}
		if page.Text("nextCursor") == "" {
			return items, nil
		}
		params = bridge.Object{}.With("cursor", page.Get("nextCursor"))
	}
	return nil, fmt.Errorf("%s is over the limit of %d items, %d pages or %d MiB", method, maxListed, maxPages, maxListSize>>20)
}

func sizeOf(object bridge.Object) (size int) {
	for _, member := range object {
		size += len(member.Name) + len(member.Value)
	}
	return size
}
