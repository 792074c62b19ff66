package mount

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// Two servers may offer one URI, as two copies of one program do. The first
// keeps it, and hosts know the other's as ext:<server>:<URI>.

// resourceIndex holds a listing's URIs, and its templates up to their first variable.
type resourceIndex struct {
	listed   map[string]bool
	prefixes []string
}

func (l *listing) resources() *resourceIndex {
	l.indexing.Do(func() {
		l.index.listed = map[string]bool{}
		for _, encoded := range l.Items[mcp.MethodResourcesList] {
			resource, _ := jsonrpc.ParseObject(encoded)
			l.index.listed[resource.Text("uri")] = true
		}
		for _, encoded := range l.Items[mcp.MethodResourcesTemplatesList] {
			template, _ := jsonrpc.ParseObject(encoded)
			prefix, _, _ := strings.Cut(template.Text("uriTemplate"), "{")
			l.index.prefixes = append(l.index.prefixes, prefix)
		}
	})
	return &l.index
}

func (u *upstream) lists(uri string) bool { return u.offered().resources().listed[uri] }

func (u *upstream) hasTemplateFor(uri string) bool {
	return slices.ContainsFunc(u.offered().resources().prefixes, func(prefix string) bool { return strings.HasPrefix(uri, prefix) })
}

func (u *upstream) uriPrefix() string { return "ext:" + url.QueryEscape(u.entry.Name) + ":" }

// claimants returns the first server that lists a URI, or else all with a template that begins like it.
func (g *Gateway) claimants(uri string) []*upstream {
	if i := slices.IndexFunc(g.upstreams, func(u *upstream) bool { return u.lists(uri) }); i >= 0 {
		return g.upstreams[i : i+1]
	}
	return g.those(func(u *upstream) bool { return u.hasTemplateFor(uri) })
}

func (g *Gateway) those(wanted func(*upstream) bool) []*upstream {
	return slices.DeleteFunc(slices.Clone(g.upstreams), func(u *upstream) bool { return !wanted(u) })
}

// owners returns the servers to try for a host's URI, and the URI as they know it.
func (g *Gateway) owners(uri string) ([]*upstream, string) {
	for _, u := range g.upstreams {
		if own, prefixed := strings.CutPrefix(uri, u.uriPrefix()); prefixed && !u.lists(uri) {
			return []*upstream{u}, own
		}
	}
	if claimants := g.claimants(uri); len(claimants) > 0 {
		return claimants, uri
	}
	return g.those(func(u *upstream) bool { // one that is running may have linked to it
		live := u.live()
		return live != nil && live.capabilities.Get("resources") != nil
	}), uri
}

// hostURI returns what hosts call one of the server's URIs or templates.
func (u *upstream) hostURI(uri string) string {
	if u.lists(uri) || u.hasTemplateFor(uri) {
		if claimants := u.gateway.claimants(uri); len(claimants) > 0 && claimants[0] != u {
			return u.uriPrefix() + uri
		}
	}
	return uri
}

// withHostURI applies hostURI to a resource, a template, a link or a resource's contents.
func (u *upstream) withHostURI(encoded jsonrpc.Value) jsonrpc.Value {
	if len(u.gateway.upstreams) == 1 {
		return encoded
	}
	item, _ := jsonrpc.ParseObject(encoded)
	if item.Text("type") == "resource" {
		return item.With("resource", u.withHostURI(item.Get("resource"))).Encode()
	}
	for _, key := range []string{"uri", "uriTemplate"} {
		if own := item.Text(key); own != "" && u.hostURI(own) != own {
			return item.With(key, jsonrpc.String(u.hostURI(own))).Encode()
		}
	}
	return encoded
}

// withHostURIs applies withHostURI to the items of one list in a result.
func (u *upstream) withHostURIs(result bridge.Object, list string) bridge.Object {
	if len(u.gateway.upstreams) == 1 || !bytes.Contains(result.Get(list), []byte(`"uri"`)) {
		return result
	}
	items := result.Array(list)
	if items == nil {
		return result
	}
	for i, item := range items {
		items[i] = u.withHostURI(item)
	}
	return result.With(list, jsonrpc.Array(items))
}
