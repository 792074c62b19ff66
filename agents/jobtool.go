package agents

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jobs"
)

const jobToolName = "agent_job"

type jobArgs struct {
	Job  string   `json:"job,omitempty" desc:"From [running: job=ID]; leave out to list runs"`
	Wait *float64 `json:"wait,omitzero" min:"0" max:"3600" desc:"Seconds to wait; by default as long as the agent's call did"`
	Kill bool     `json:"kill,omitzero"`
	bridge.Paged
}

func (r *Runner) jobTool(readOnly bool) bridge.Tool {
	tool := bridge.Tool{
		Name: jobToolName, Timeout: bridge.NoTimeout,
		Description: "Waits for an agent's run that is still going, and returns its answer or progress; or kills it. Answers are kept for an hour.",
	}
	if readOnly {
		tool.Effect = bridge.ReadOnly
	}
	return bridge.NewTool(tool, func(ctx context.Context, call *bridge.Call, args jobArgs) (bridge.Result, error) {
		if cursor, resumed := call.Resume(); resumed {
			return r.laterPage(call, cursor)
		}
		if args.Job == "" {
			return r.list(args)
		}
		job, err := r.runs.Get(args.Job)
		if err != nil {
			return bridge.Result{}, err
		}
		if args.Kill && job.Running() {
			if job.Kill(); errors.Is(job.State.err, jobs.ErrKilled) {
				return bridge.Result{Text: "The run was killed.", Usage: job.State.used()}, nil
			}
		}
		wait := r.options.Wait
		if args.Wait != nil {
			wait = time.Duration(*args.Wait * float64(time.Second))
		}
		if err := job.State.host.join(ctx, call.Host).attend(job.Done(), wait); err != nil {
			return bridge.Result{}, err
		}
		if job.Running() {
			return stillRunning(job), nil
		}
		return outcome(job, call, true)
	})
}

func (r *Runner) list(args jobArgs) (bridge.Result, error) {
	if args.Kill {
		return bridge.Result{}, errors.New("say which job to kill")
	}
	var lines []string
	for _, job := range r.runs.List() {
		state := "running (" + job.State.host.status() + ")"
		if !job.Running() {
			if state = "answered"; job.State.err != nil {
				state = "failed"
			}
		}
		lines = append(lines, fmt.Sprintf("job=%s %s, started %s ago: %s", job.ID, state, age(job), job.Label))
	}
	if lines == nil {
		return bridge.Text("There are no runs."), nil
	}
	return bridge.Text(strings.Join(lines, "\n")), nil
}

func age(job *jobs.Job[*run]) time.Duration { return time.Since(job.Started).Round(time.Second) }

func stillRunning(job *jobs.Job[*run]) bridge.Result {
	text := fmt.Sprintf("Still working after %s (%s). Call %s for the answer; do not start the task again.\n%s",
		age(job), job.State.host.status(), jobToolName, job.RunningLine())
	return bridge.Result{Text: text, Usage: job.State.used()}
}

// outcome returns an ended run's answer: in pages if the caller can come back for more, and whole otherwise.
func outcome(job *jobs.Job[*run], call *bridge.Call, paged bool) (bridge.Result, error) {
	result := job.State.answer
	if result.Whole = !paged; paged && result.Structured == nil {
		result = page(job, call, 0)
	}
	result.Usage = job.State.used()
	return result, job.State.err
}

func page(job *jobs.Job[*run], call *bridge.Call, offset int) bridge.Result {
	result := job.State.answer
	rest := result.Text[offset:]
	if result.Text = bridge.FirstPage(rest, call.Budget()); len(result.Text) < len(rest) {
		result.More = &bridge.More{
			Left: fmt.Sprintf("%d bytes", len(rest)-len(result.Text)),
			Next: bridge.Cursor{Key: job.ID, Offset: int64(offset + len(result.Text))},
		}
	}
	return result
}

// laterPage reads from the ended run, since running the agent again would give another answer.
func (r *Runner) laterPage(call *bridge.Call, cursor bridge.Cursor) (bridge.Result, error) {
	job, err := r.runs.Get(cursor.Key)
	if err != nil || job.Running() || cursor.Offset > int64(len(job.State.answer.Text)) {
		return bridge.Result{}, errors.New("that answer is no longer kept; call the agent again without cursor")
	}
	return page(job, call, int(cursor.Offset)), nil
}
