package agents

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/bridge"
)

const (
	maxCallsInStep = 64
	maxParallel    = 8
	// maxResult bounds what the output budget does not: a mounted tool's result or an agent's.
	maxResult = 100_000
)

// work runs a turn's calls, all but those that submit an answer, and reports whether it had any.
// Neighbouring reads run together, and anything else alone and in its place.
func (r *run) work(ctx context.Context, step int, turn *provider.Step) bool {
	var names []string
	for _, call := range turn.Reply.Calls {
		if !r.agent.submits(call) {
			names = append(names, bridge.Abbreviate(call.Name, maxName))
		}
	}
	if names == nil {
		return false
	}
	r.report(step, strings.Join(slices.Compact(names[:min(len(names), maxCallsInStep)]), ", "))
	var reads sync.WaitGroup
	places := make(chan struct{}, maxParallel)
	for i, call := range turn.Reply.Calls {
		switch tool := r.find(call.Name); {
		case r.agent.submits(call):
		case i >= maxCallsInStep:
			turn.Results[i] = failed(call, fmt.Sprintf("not run: one turn can make %d calls", maxCallsInStep))
		case tool == nil:
			turn.Results[i] = failed(call, r.noSuchTool(call.Name))
		case tool.Effect == bridge.ReadOnly && len(names) > 1:
			places <- struct{}{}
			reads.Go(func() {
				turn.Results[i] = r.invoke(ctx, call)
				<-places
			})
		default:
			reads.Wait()
			turn.Results[i] = r.invoke(ctx, call)
		}
	}
	reads.Wait()
	return true
}

func (r *run) invoke(ctx context.Context, call provider.Call) provider.Result {
	if ctx.Err() != nil {
		return failed(call, "not run")
	}
	result, err := r.call.Invoke(ctx, bridge.Request{Tool: call.Name, Arguments: call.Arguments, Host: r.host, Allow: r.allow})
	if result.Usage != nil {
		r.count(*result.Usage)
	}
	if err != nil {
		return failed(call, err.Error())
	}
	text := bridge.FirstPage(result.Text, maxResult)
	if left := len(result.Text) - len(text); left > 0 {
		text += fmt.Sprintf("\n[cut: %d more bytes; ask for less at a time]", left)
	}
	if len(result.Images) > 0 {
		text += fmt.Sprintf("\n[%d image(s), which you cannot be shown]", len(result.Images))
	}
	return provider.Result{Call: call, Text: cmp.Or(text, "[no output]"), IsError: result.IsError}
}

func (r *run) noSuchTool(name string) string {
	var names []string
	for _, tool := range r.talk.Tools {
		names = append(names, tool.Name)
	}
	return fmt.Sprintf("unknown tool %q; you have: %s", bridge.Abbreviate(name, maxName), cmp.Or(strings.Join(names, ", "), "none, so answer in text"))
}

func failed(call provider.Call, why string) provider.Result {
	return provider.Result{Call: call, Text: why, IsError: true}
}
