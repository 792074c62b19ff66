package shell

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
)

const (
	defaultPollWait = 10 * time.Second
	// defaultInputWait is short because what takes input seldom ends on it.
	defaultInputWait = time.Second
)

type jobArgs struct {
	Job    string   `json:"job,omitempty" desc:"Omit to list jobs"`
	Input  string   `json:"input,omitempty" audit:"size" desc:"Sent as is; a final \\u0004 ends the input"`
	Wait   *float64 `json:"wait,omitempty" min:"0" desc:"Seconds to wait for the end; default 10, or 1 with input"`
	Kill   bool     `json:"kill,omitzero" desc:"End it and all that it started"`
	Cursor string   `json:"cursor,omitempty" desc:"Pages through omitted output"`
}

func (s *Shell) jobTool() bridge.Tool {
	return bridge.NewTool(bridge.Tool{
		Name: "shell_job", Timeout: bridge.NoTimeout, OpenWorld: s.openWorld(),
		Description: fmt.Sprintf("Get a running shell job's new output, send it input or kill it. Keeps the first %d MB of output.", maxKept/1_000_000),
	}, s.attend)
}

func (s *Shell) attend(ctx context.Context, call *bridge.Call, args jobArgs) (bridge.Result, error) {
	if args.Job == "" {
		if args.Kill || args.Input != "" || args.Cursor != "" {
			return bridge.Result{}, errors.New("name the job; call with no arguments for the list")
		}
		return s.list(call.Budget()), nil
	}
	job, err := s.jobs.Get(strings.Trim(args.Job, " ]"))
	if err != nil {
		return bridge.Result{}, err
	}
	if args.Cursor != "" {
		if args.Kill || args.Input != "" {
			return bridge.Result{}, errors.New("cursor only reads; send input or kill in a call of its own")
		}
		return page(job, args.Cursor, call.Budget())
	}
	wait := defaultPollWait
	if args.Input != "" {
		if err := job.State.input.send(args.Input); err != nil {
			return bridge.Result{}, err
		}
		wait = defaultInputWait
	}
	if args.Wait != nil {
		wait = waitFor(*args.Wait)
	}
	if args.Kill {
		job.Kill()
	}
	if err := await(ctx, call.Host, job, time.Now().Add(wait)); err != nil {
		return bridge.Result{}, err
	}
	result, _ := s.report(job, call.Budget())
	if args.Kill && job.State.outcome.stopped == killed {
		result.IsError = false // the call did what it was asked
	}
	return result, nil
}

func (s *Shell) list(budget int) bridge.Result {
	all := s.jobs.List()
	if len(all) == 0 {
		return bridge.Text("There are no jobs.")
	}
	const roomForState = 60
	width := max(min(budget/len(all)-roomForState, 120), 10)
	lines := make([]string, len(all))
	for i, job := range all {
		state := "running"
		if !job.Running() {
			state = fmt.Sprintf("exit code %d", job.State.outcome.code)
		}
		label := bridge.Gist(job.Label, width)
		lines[i] = fmt.Sprintf("%s  %s  started %s ago  %s", job.ID, state, time.Since(job.Started).Round(time.Second), label)
	}
	return bridge.Text(strings.Join(lines, "\n"))
}
