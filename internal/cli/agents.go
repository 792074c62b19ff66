package cli

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/agents"
	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/outbound"
	"github.com/mcpbridge/mcpbridge/internal/redact"
)

type agentFlags struct {
	Agents    []string `placeholder:"AGENT" help:"Serve these agents as tools: researcher, code-explorer, data-analyst, registry ids, or paths of agent files or folders."`
	Provider  string   `placeholder:"NAME" help:"The agents' model provider, such as anthropic, gemini or ollama. Default: openai."`
	Model     string   `placeholder:"NAME" help:"The agents' model. Default: the provider's current one."`
	BaseURL   string   `name:"base-url" placeholder:"URL" help:"The provider's address, with or without its /v1."`
	APIKey    string   `name:"api-key" placeholder:"KEY" help:"The provider's key. Default: the variable <PROVIDER>_API_KEY, which stays out of process lists."`
	MaxSteps  int      `default:"8" placeholder:"N" help:"Turns with tools before an agent must answer, from 1 to 100. Default: 8."`
	AgentWait string   `placeholder:"SECONDS" help:"How long a call waits before its run goes on as a job. Default: 50."`
	Registry  string   `placeholder:"URL" help:"The agent registry. Default: https://registry.agentskit.io."`
}

const (
	// How long the tool list waits for a registry agent that is not cached: one
	// never asked for, and one that has already failed to come in time.
	firstRegistryWait = 2 * time.Second
	laterRegistryWait = 250 * time.Millisecond
	// refreshDelay keeps the refreshing of cached agents out of start-up.
	refreshDelay = 3 * time.Second
	maxAgentWait = time.Hour
)

func (f *agentFlags) options() (agents.Options, error) {
	if f.MaxSteps < 1 || f.MaxSteps > agents.MostSteps {
		return agents.Options{}, usageErrorf("--max-steps must be from 1 to %d", agents.MostSteps)
	}
	if _, ok := outbound.ParseURL(f.Registry); f.Registry != "" && !ok {
		return agents.Options{}, usageErrorf("--registry must be a URL that starts with http:// or https://")
	}
	if f.AgentWait == "" {
		return agents.Options{MaxSteps: f.MaxSteps}, nil
	}
	spelled := f.AgentWait
	if _, err := strconv.ParseFloat(spelled, 64); err == nil {
		spelled += "s"
	}
	wait, err := time.ParseDuration(spelled)
	if err != nil || wait < 0 || wait > maxAgentWait {
		return agents.Options{}, usageErrorf("--agent-wait must be from 0 to %.0f seconds", maxAgentWait.Seconds())
	}
	return agents.Options{MaxSteps: f.MaxSteps, Wait: max(wait, time.Nanosecond)}, nil // zero would mean the default
}

func (a *app) addAgents(ctx context.Context) error {
	f := &a.flags.Agents
	redact.Add(f.APIKey)
	options, err := f.options()
	if err != nil || len(cleanList(f.Agents)) == 0 {
		return err
	}
	if a.oneCall {
		options.Wait = bridge.NoTimeout
	}
	set := &agentSet{app: a, runner: agents.NewRunner(options), models: a.agentModels(), sources: a.agentSources()}
	a.onClose(set.runner.Close)
	if _, err := set.models.of(&agents.Agent{}); errors.Is(err, provider.ErrInvalid) {
		return usageError{err}
	}
	for _, source := range set.sources {
		if source.err != nil && source.agents == nil {
			return usageErrorf("--agents: %w", source.err)
		}
	}
	for _, source := range set.sources {
		set.prepare(source)
	}
	set.publish()
	ctx, cancel := context.WithCancel(ctx)
	a.onClose(cancel)
	set.mu.Lock()
	defer set.mu.Unlock()
	for _, source := range set.sources {
		if source.stale {
			time.AfterFunc(refreshDelay, func() { set.refresh(ctx, source.word) })
		} else if source.agents == nil {
			set.fetch(ctx, source)
		}
	}
	return nil
}

// agentSet keeps the server's agents in the order of --agents as the registry's arrive.
type agentSet struct {
	app    *app
	runner *agents.Runner

	mu      sync.Mutex
	models  *agentModels
	sources []*agentSource
}

// prepare gives a source's agents their models, and reports what is wrong with them.
// An agent that cannot run is still listed, as its error is what the user will see.
func (s *agentSet) prepare(source *agentSource) {
	if source.err != nil {
		slog.Warn("an agent is left out", "why", source.err)
	}
	for i := range source.agents {
		agent := &source.agents[i]
		model, err := s.models.of(agent)
		if err != nil {
			slog.Warn("an agent cannot run", "agent", agent.Name, "why", err)
			model = provider.Func(func(context.Context, provider.Request) (provider.Reply, error) { return provider.Reply{}, err })
		}
		agent.Provider = model
		if source.kind == builtInAgent {
			// Its tools are built in too, so there is no other server to wait for.
			now, cancel := context.WithCancel(context.Background())
			cancel()
			if _, err := agent.Check(s.app.server.AllTools(now)); err != nil {
				slog.Warn("an agent cannot run", "agent", agent.Name, "why", err)
			}
		}
	}
}

func (s *agentSet) publish() {
	var all []agents.Agent
	for _, source := range s.sources {
		all = append(all, source.agents...)
	}
	tools, err := s.runner.Tools(all...)
	if err != nil {
		slog.Error("cannot serve the agents", "error", err)
	}
	s.app.server.Replace("agents", tools)
}

// fetch brings an agent that is not cached, holding up the tool list for a bounded time.
func (s *agentSet) fetch(ctx context.Context, source *agentSource) {
	registry, arrived, ready := s.app.agentRegistry(), make(chan struct{}), make(chan struct{})
	s.app.server.Await(ready)
	go func() {
		fetched := agentSource{word: source.word}
		if fetched.fetch(ctx, registry); ctx.Err() == nil {
			s.arrive(source, fetched)
		}
		close(arrived)
	}()
	go func() {
		defer close(ready)
		wait := firstRegistryWait
		if registry.WasSlow(source.word) {
			wait = laterRegistryWait
		}
		select {
		case <-arrived:
		case <-time.After(wait):
			if s.app.oneCall {
				<-arrived
				return
			}
			slog.Warn("the registry is slow; the agent is listed when it arrives", "agent", source.word)
			registry.NoteSlow(source.word)
		}
	}()
}

func (s *agentSet) arrive(source *agentSource, fetched agentSource) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.prepare(&fetched); fetched.err == nil {
		source.agents = fetched.agents
		s.publish()
	}
}

// refresh updates the cache for the next start. The running server keeps the agent that it listed.
func (s *agentSet) refresh(ctx context.Context, id string) {
	if _, err := s.app.agentRegistry().Fetch(ctx, id); err != nil {
		slog.Debug("keeping a cached agent", "why", err)
	}
}

// agentModels makes each distinct model once.
type agentModels struct {
	server provider.Config
	made   map[[2]string]provider.Provider
}

func (a *app) agentModels() *agentModels {
	f := &a.flags.Agents
	return &agentModels{
		server: provider.Config{Name: f.Provider, Model: f.Model, BaseURL: f.BaseURL, APIKey: f.APIKey, Getenv: a.getenv},
		made:   map[[2]string]provider.Provider{},
	}
}

func (m *agentModels) of(agent *agents.Agent) (model provider.Provider, err error) {
	config := agent.Config(m.server)
	key := [2]string{config.Name, config.Model}
	if m.made[key] == nil {
		m.made[key], err = provider.New(config)
	}
	return m.made[key], err
}
