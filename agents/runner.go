package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jobs"
	"github.com/mcpbridge/mcpbridge/internal/schema"
)

// DefaultWait ends a call before most hosts give up on it.
const DefaultWait = 50 * time.Second

const (
	maxTask     = 1 << 20
	maxRunTime  = time.Hour
	maxRunning  = 32
	maxEnded    = 128
	keepEnded   = time.Hour
	labelLength = 60
)

// Options configure a Runner.
type Options struct {
	// Provider is the model of each agent that has none of its own.
	Provider provider.Provider
	// MaxSteps defaults to DefaultMaxSteps.
	MaxSteps int
	// Wait is how long a call waits for its run, which then goes on as a job.
	// Zero means DefaultWait, and bridge.NoTimeout waits to the end.
	Wait time.Duration
}

// Runner runs agents, and keeps the runs that outlast their calls.
type Runner struct {
	options Options
	runs    jobs.Table[*run]
}

// NewRunner returns a Runner, which Close must end.
func NewRunner(options Options) *Runner {
	options.MaxSteps, options.Wait = cmp.Or(options.MaxSteps, DefaultMaxSteps), cmp.Or(options.Wait, DefaultWait)
	return &Runner{options: options, runs: jobs.Table[*run]{MaxRunning: maxRunning, MaxEnded: maxEnded, KeepEnded: keepEnded}}
}

// Close stops every run.
func (r *Runner) Close() { r.runs.Close() }

// Tools returns a tool for each agent, followed by agent_job.
func (r *Runner) Tools(agents ...Agent) ([]bridge.Tool, error) {
	if len(agents) == 0 {
		return nil, nil
	}
	var tools []bridge.Tool
	for _, agent := range agents {
		agent.MaxSteps = cmp.Or(agent.MaxSteps, r.options.MaxSteps)
		if agent.Provider == nil {
			agent.Provider = r.options.Provider
		}
		err := agent.check()
		if agent.Provider == nil {
			err = errors.New("neither it nor the Runner has a Provider")
		}
		if err != nil {
			return nil, fmt.Errorf("agent %q: %w", agent.Name, err)
		}
		tools = append(tools, r.tool(&agent))
	}
	// Waiting for a run lets it go on, so agent_job is as harmless as the agents are.
	readOnly := !slices.ContainsFunc(tools, func(tool bridge.Tool) bool { return tool.Effect != bridge.ReadOnly })
	return append(tools, r.jobTool(readOnly)), nil
}

type taskArgs struct {
	Task string `json:"task" desc:"The whole job and its material; the agent sees nothing else" audit:"size"`
}

type pagedTaskArgs struct {
	taskArgs
	bridge.Paged
}

func (r *Runner) tool(agent *Agent) bridge.Tool {
	tool := bridge.Tool{
		Name: agent.Name, Description: cmp.Or(agent.Description, "Has the agent "+agent.Name+" do a task."),
		OpenWorld: true, Timeout: bridge.NoTimeout, OutputSchema: agent.OutputSchema,
	}
	if agent.ReadOnly || len(agent.Tools) == 0 {
		tool.Effect = bridge.ReadOnly
	}
	served := &servedAgent{Agent: agent, runner: r}
	if agent.OutputSchema != nil {
		agent.resultTool, served.output = cmp.Or(agent.resultTool, defaultResultTool), schema.New(agent.OutputSchema)
	}
	switch {
	case agent.InputSchema != nil:
		tool.InputSchema = agent.InputSchema
		tool.Handler = func(ctx context.Context, call *bridge.Call) (bridge.Result, error) {
			return served.start(ctx, call, "INPUT:\n"+string(call.Arguments.Encode()))
		}
		return tool
	case agent.OutputSchema != nil:
		return bridge.NewTool(tool, func(ctx context.Context, call *bridge.Call, args taskArgs) (bridge.Result, error) {
			return served.start(ctx, call, args.Task)
		})
	}
	served.paged = true
	return bridge.NewTool(tool, func(ctx context.Context, call *bridge.Call, args pagedTaskArgs) (bridge.Result, error) {
		if cursor, resumed := call.Resume(); resumed {
			return r.laterPage(call, cursor)
		}
		return served.start(ctx, call, args.Task)
	})
}

// servedAgent is an agent with its defaults filled in.
type servedAgent struct {
	*Agent
	runner *Runner
	output *schema.Validator // if it has an OutputSchema
	paged  bool              // its tool has a cursor
}

// start runs the agent as a job, and waits for it as long as the caller can.
func (s *servedAgent) start(ctx context.Context, call *bridge.Call, task string) (bridge.Result, error) {
	switch {
	case strings.TrimSpace(task) == "":
		return bridge.Result{}, errors.New(`"task" is empty; say what the agent should do`)
	case len(task) > maxTask:
		return bridge.Result{}, fmt.Errorf("the task is over the limit of %d MiB; split it", maxTask>>20)
	}
	run, err := newRun(ctx, s, call, task)
	if err != nil {
		return bridge.Result{}, err
	}
	wait := s.runner.options.Wait
	if !call.CanInvoke(jobToolName) {
		wait = bridge.NoTimeout // this caller, such as another agent, could never collect the answer
	}
	waiter := run.host.join(ctx, call.Host)
	label := s.Name + ": " + bridge.Gist(bridge.FirstPage(task, 4*labelLength), labelLength)
	job, err := s.runner.runs.Start(label, run, run.execute)
	if err != nil {
		return bridge.Result{}, fmt.Errorf("%w with %s", err, jobToolName)
	}
	if err := waiter.attend(job.Done(), wait); err != nil {
		s.runner.runs.Drop(job) // nobody has been told its ID
		return bridge.Result{Usage: run.used()}, err
	}
	if job.Running() {
		result := stillRunning(job)
		result.IsError = s.OutputSchema != nil // hosts refuse any other result that lacks the promised object
		return result, nil
	}
	if wait == bridge.NoTimeout {
		defer s.runner.runs.Drop(job)
	}
	return outcome(job, call, s.paged && wait != bridge.NoTimeout)
}
