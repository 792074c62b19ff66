package agents_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpbridge/mcpbridge/agents"
	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

type args = testkit.Args

var anyTask = args{"task": "Go."}

// script is a model that gives its replies in order, and the last one from then on.
type script struct {
	replies []provider.Reply
	mu      sync.Mutex
	seen    []provider.Request
}

func plays(replies ...provider.Reply) *script { return &script{replies: replies} }

func (s *script) Complete(_ context.Context, request provider.Request) (provider.Reply, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen = append(s.seen, request)
	reply := s.replies[min(len(s.seen), len(s.replies))-1]
	reply.InputTokens, reply.OutputTokens = 10, 1
	return reply, nil
}

func (s *script) requests() []provider.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

// told returns the results in the last request, one a line.
func (s *script) told() string {
	var texts []string
	requests := s.requests()
	for _, step := range requests[len(requests)-1].Steps {
		for _, result := range step.Results {
			texts = append(texts, result.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func says(text string) provider.Reply { return provider.Reply{Text: text} }

// calls makes a turn of calls, each written as a name, and optionally a space and its arguments.
func calls(written ...string) (reply provider.Reply) {
	for _, call := range written {
		name, arguments, found := strings.Cut(call, " ")
		if !found {
			arguments = "{}"
		}
		reply.Calls = append(reply.Calls, provider.Call{Name: name, Arguments: bridge.JSON(arguments)})
	}
	return reply
}

func tool(name string, effect bridge.Effect, run func(context.Context) string) bridge.Tool {
	return bridge.Tool{Name: name, Effect: effect, Handler: func(ctx context.Context, _ *bridge.Call) (bridge.Result, error) {
		return bridge.Text(run(ctx)), nil
	}}
}

func reader(name, text string) bridge.Tool {
	return tool(name, bridge.ReadOnly, func(context.Context) string { return text })
}

func helper(model provider.Provider, tools ...string) agents.Agent {
	return agents.Agent{Name: "helper", Prompt: "Help.", Provider: model, Tools: tools}
}

// setting is what a test's server has besides its agents.
type setting struct {
	tools  []bridge.Tool
	server bridge.Options
	runner agents.Options
}

func (s setting) serve(t *testing.T, served ...agents.Agent) *testkit.Host {
	t.Helper()
	runner := agents.NewRunner(s.runner)
	t.Cleanup(runner.Close)
	tools, err := runner.Tools(served...)
	testkit.Must(t, err)
	return testkit.ConnectTools(t, s.server, append(tools, s.tools...)...)
}

func with(tools ...bridge.Tool) setting { return setting{tools: tools} }

func offered(request provider.Request) string {
	var names []string
	for _, tool := range request.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

// jobIn returns the ID in a result that must end as a running job's does.
func jobIn(t *testing.T, text string) string {
	t.Helper()
	_, ending, found := strings.Cut(text, "\n[running: job=")
	if !found || !strings.HasSuffix(ending, "]") {
		t.Fatalf("not running: %s", text)
	}
	return strings.TrimSuffix(ending, "]")
}
