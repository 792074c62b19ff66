package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/agents"
	"github.com/mcpbridge/mcpbridge/internal/userdir"
)

// Where an agent comes from.
const (
	builtInAgent  = "built-in"
	localAgent    = "local"
	registryAgent = "registry"
)

// agentSource is one item of --agents. With neither agents nor an error, it has yet to be fetched.
type agentSource struct {
	word   string
	kind   string
	agents []agents.Agent
	err    error
	stale  bool
}

// agentSources reads what --agents names, as far as that needs no network.
func (a *app) agentSources() (sources []*agentSource) {
	words := cleanList(a.flags.Agents.Agents)
	for i, word := range words {
		if !slices.Contains(words[:i], word) {
			sources = append(sources, a.agentSource(word))
		}
	}
	return sources
}

func (a *app) agentSource(word string) *agentSource {
	source := &agentSource{word: word, kind: localAgent}
	if agents.IsPath(word) {
		source.agents, source.err = agents.Load(userdir.Expand(word))
		return source
	}
	for _, agent := range agents.Builtins() {
		if agent.Name == word {
			return &agentSource{word: word, kind: builtInAgent, agents: []agents.Agent{agent}}
		}
	}
	if folder := ownAgentFolder(); folder != "" {
		for _, extension := range ownAgentExtensions {
			path := filepath.Join(folder, word+extension)
			if _, err := os.Stat(path); err == nil {
				source.agents, source.err = agents.Load(path)
				return source
			}
		}
	}
	source.kind = registryAgent
	if agent, stale, found := a.agentRegistry().Cached(word); found {
		source.agents, source.stale = []agents.Agent{agent}, stale
	}
	return source
}

func (s *agentSource) fetch(ctx context.Context, registry agents.Registry) {
	agent, err := registry.Fetch(ctx, s.word)
	if s.err = err; err == nil {
		s.agents = []agents.Agent{agent}
	}
}

var ownAgentExtensions = [...]string{".md", ".json"}

// ownAgentFolder holds the files that --agents finds by their bare names. It is "" without a home folder.
func ownAgentFolder() string {
	folder, err := userdir.Config()
	if err != nil {
		return ""
	}
	return filepath.Join(folder, "agents")
}

func (a *app) agentRegistry() agents.Registry {
	registry := agents.Registry{URL: a.flags.Agents.Registry}
	if folder, err := userdir.Cache(); err == nil {
		registry.Cache = filepath.Join(folder, "registry")
	}
	return registry
}

// warmAgents reads all that --agents names, fetching into the cache what is not there yet.
func (a *app) warmAgents(ctx context.Context) ([]*agentSource, error) {
	sources := a.agentSources()
	var fetching sync.WaitGroup
	for _, source := range sources {
		if source.agents == nil && source.err == nil {
			fetching.Go(func() { source.fetch(ctx, a.agentRegistry()) })
		}
	}
	fetching.Wait()
	var err error
	for _, source := range sources {
		err = errors.Join(err, source.err)
	}
	return sources, err
}

// agentCheck says whether an agent can run.
type agentCheck struct {
	name, kind, description string
	// fault is why it does not load, or lacks its key or all of its tools. Its text names the fix.
	fault error
	// missingTools are those that it names and can run without.
	missingTools []string
}

// checkAgents checks all that --agents names against the built server.
func (a *app) checkAgents(ctx context.Context) (checks []agentCheck) {
	models, served := a.agentModels(), a.server.AllTools(ctx)
	sources, _ := a.warmAgents(ctx) // each source has its own error
	for _, source := range sources {
		if source.err != nil {
			checks = append(checks, agentCheck{name: source.word, kind: source.kind, fault: source.err})
		}
		for _, agent := range source.agents {
			_, noModel := models.of(&agent)
			missing, fault := agent.Check(served)
			checks = append(checks, agentCheck{agent.Name, source.kind, agent.Description, errors.Join(noModel, fault), missing})
		}
	}
	return checks
}
