package agents

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/outbound"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// DefaultRegistry is AgentsKit's.
const DefaultRegistry = "https://registry.agentskit.io"

const (
	registryTimeout = 10 * time.Second
	maxIndex        = 16 << 20
	maxValues       = 500_000
	freshFor        = 24 * time.Hour
	suggestions     = 3
	indexName       = "index"
)

var errNotInRegistry = errors.New("not in the registry")

// Registry is a source of agents by id. The zero value is AgentsKit's, with no cache.
type Registry struct {
	URL   string
	Cache string // a folder
}

// Listing is an agent in a registry's index.
type Listing struct {
	ID          string   `json:"id"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
	Runnable    *bool    `json:"runnable"`
}

// Fetch downloads an agent and caches it. The error for an unknown id names the nearest ones.
func (r Registry) Fetch(ctx context.Context, id string) (Agent, error) {
	entry, err := r.fetchEntry(ctx, id)
	if errors.Is(err, errNotInRegistry) {
		return Agent{}, fmt.Errorf("there is no agent %q; the nearest are %s. `mcpbridge agents WORDS` searches, and a folder is written ./NAME",
			id, strings.Join(r.nearest(ctx, id), ", "))
	}
	if err != nil {
		return Agent{}, fmt.Errorf("agent %s: %w", id, err)
	}
	entry = entry.Only("title", "skill", "projections") // its source code is most of it
	agent, err := entryAgent(id, entry)
	if err == nil {
		r.keep(id, entry.Encode())
	}
	return agent, err
}

func (r Registry) fetchEntry(ctx context.Context, id string) (bridge.Object, error) {
	if !validID(id) {
		return nil, errNotInRegistry
	}
	if id == contractReviewer {
		// Its successor has a mode for contracts. A registry without one may still have the original.
		if entry, err := r.download(ctx, legalReviewer, maxFile); !errors.Is(err, errNotInRegistry) {
			return entry, err
		}
	}
	return r.download(ctx, id, maxFile)
}

func validID(id string) bool {
	return id != "" && id != indexName && len(id) <= maxName && !strings.ContainsFunc(id, notInName)
}

func entryAgent(id string, entry bridge.Object) (Agent, error) {
	if id == contractReviewer {
		entry = entry.With("title", jsonrpc.String("Legal Contract Reviewer"))
	}
	agent, err := fromEntry(entry.With("id", jsonrpc.String(id)))
	if err == nil {
		err = agent.check()
	}
	if err != nil {
		return Agent{}, fmt.Errorf("agent %s: %w", id, err)
	}
	return agent, nil
}

// Cached returns an agent that was fetched before, without using the network.
// It is stale when it is over a day old.
func (r Registry) Cached(id string) (agent Agent, stale, found bool) {
	if !validID(id) {
		return Agent{}, false, false
	}
	entry, stale := r.kept(id)
	agent, err := entryAgent(id, entry)
	return agent, stale, err == nil
}

// NoteSlow records that an agent could not be had in time, for WasSlow in a later process.
func (r Registry) NoteSlow(id string) {
	if validID(id) {
		r.keep(id+".slow", bridge.JSON("{}"))
	}
}

// WasSlow reports whether NoteSlow was called for this agent in the last day.
func (r Registry) WasSlow(id string) bool {
	note, stale := r.kept(id + ".slow")
	return validID(id) && note != nil && !stale
}

// Index lists the runnable agents, from the cache if that is fresh or the registry cannot be reached.
func (r Registry) Index(ctx context.Context) ([]Listing, error) {
	index, stale := r.kept(indexName)
	if index == nil || stale {
		fetched, err := r.download(ctx, indexName, maxIndex)
		if err == nil {
			index = fetched
			r.keep(indexName, index.Encode())
		} else if index == nil {
			return nil, fmt.Errorf("the registry's index: %w", err)
		}
	}
	var listings []Listing
	if err := jsonrpc.Unmarshal(index.Get("agents"), &listings); err != nil {
		return nil, fmt.Errorf("the registry's index cannot be read: %w", err)
	}
	return slices.DeleteFunc(listings, func(l Listing) bool { return !validID(l.ID) || (l.Runnable != nil && !*l.Runnable) }), nil
}

func (r Registry) nearest(ctx context.Context, id string) []string {
	listings, _ := r.Index(ctx) // without it, the built-in names are still worth offering
	for _, agent := range Builtins() {
		listings = append(listings, Listing{ID: agent.Name})
	}
	id = strings.ToLower(bridge.FirstPage(id, maxName))
	distances := map[string]int{}
	var names []string
	for _, listing := range listings {
		names, distances[listing.ID] = append(names, listing.ID), levenshtein.ComputeDistance(id, listing.ID)
		if strings.Contains(listing.ID, id) {
			distances[listing.ID] = min(distances[listing.ID], 2) // a part of a name is as near as a slip
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return names[:suggestions]
}

func (r Registry) root() string {
	return strings.TrimSuffix(strings.TrimRight(cmp.Or(r.URL, DefaultRegistry), "/"), "/r") + "/r/"
}

func (r Registry) download(ctx context.Context, name string, limit int) (bridge.Object, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, registryTimeout, fmt.Errorf("no answer within %s", registryTimeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.root()+name+".json", nil)
	if err != nil {
		return nil, fmt.Errorf("--registry: %w", err)
	}
	response, err := outbound.Do(request, outbound.Anywhere)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the registry at %s: %w; check the network and --registry", request.URL.Host, err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, errNotInRegistry
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the registry answered %s; try again later", response.Status)
	}
	body, err := bounded.ReadAll(response.Body, "the answer", limit)
	if err != nil {
		return nil, fmt.Errorf("reading from the registry: %w", err)
	}
	if err := bounded.CheckJSON(body, maxValues, bounded.MaxDepth); err != nil {
		return nil, fmt.Errorf("the registry's answer is %w", err)
	}
	document, err := jsonrpc.ParseObject(body)
	if err != nil {
		return nil, errors.New("the registry's answer is not a JSON object; check --registry")
	}
	return document, nil
}

// cachePath keeps each registry's agents apart.
func (r Registry) cachePath(name string) string {
	sum := sha256.Sum256([]byte(r.root()))
	return filepath.Join(r.Cache, fmt.Sprintf("%x", sum[:8]), name+".json")
}

func (r Registry) keep(name string, document bridge.JSON) {
	if r.Cache == "" {
		return
	}
	if err := store.Write(r.cachePath(name), document, 0o600); err != nil {
		slog.Warn("cannot cache from the registry", "error", err)
	}
}

// kept returns nil for what is missing or damaged.
func (r Registry) kept(name string) (document bridge.Object, stale bool) {
	path := r.cachePath(name)
	info, err := os.Stat(path)
	if r.Cache == "" || err != nil {
		return nil, false
	}
	text, _ := os.ReadFile(path)
	document, _ = jsonrpc.ParseObject(text)
	return document, time.Since(info.ModTime()) > freshFor
}
