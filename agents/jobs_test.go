package agents_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/agents"
	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var impatient = agents.Options{Wait: time.Nanosecond}

// gate holds a model back until it is opened or its run is stopped.
type gate struct {
	provider.Provider
	open             chan struct{}
	entered, stopped atomic.Int32
}

func behindGate(model provider.Provider) *gate {
	return &gate{Provider: model, open: make(chan struct{})}
}

func (g *gate) Complete(ctx context.Context, request provider.Request) (provider.Reply, error) {
	g.entered.Add(1)
	select {
	case <-g.open:
		return g.Provider.Complete(ctx, request)
	case <-ctx.Done():
		g.stopped.Add(1)
		return provider.Reply{}, ctx.Err()
	}
}

func TestASlowRunGoesOnAsAJob(t *testing.T) {
	model := behindGate(plays(says("At last.")))
	host := setting{runner: impatient}.serve(t, helper(model))
	testkit.Equal(t, host.Text("agent_job", nil), "There are no runs.")
	job := jobIn(t, host.Text("helper", anyTask))
	testkit.Equal(t, jobIn(t, host.Text("agent_job", args{"job": job})), job)
	testkit.Contains(t, host.Text("agent_job", nil), "job="+job+" running", "helper: Go.")
	host.Cancel(host.Begin("tools/call", args{"name": "agent_job", "arguments": args{"job": job, "wait": 60}}))
	host.Fails("agent_job", args{"job": "nope"}, "there is no job")
	close(model.open)
	testkit.Equal(t, host.Text("agent_job", args{"job": job, "wait": 60}), "At last.")
	testkit.Equal(t, host.Text("agent_job", args{"job": job, "kill": true}), "At last.")
}

func TestWithoutAgentJobACallWaitsToTheEnd(t *testing.T) {
	model := behindGate(plays(says("At last.")))
	time.AfterFunc(50*time.Millisecond, func() { close(model.open) })
	host := setting{runner: impatient, server: bridge.Options{DenyTools: []string{"agent_job"}}}.serve(t, helper(model))
	testkit.Equal(t, host.Text("helper", anyTask), "At last.")
}

func TestATypedRunThatGoesOnPromisesNoObject(t *testing.T) {
	model := behindGate(plays(calls(`submit_result {"id":1}`)))
	host := setting{runner: impatient}.serve(t, typed(model))
	job := jobIn(t, host.Fails("helper", args{"n": 1}))
	close(model.open)
	testkit.Equal(t, string(host.Call("agent_job", args{"job": job, "wait": 60}).Structured), `{"id":1}`)
}

func TestKillingAndCancellingStopTheWork(t *testing.T) {
	model := behindGate(plays())
	host := setting{runner: impatient}.serve(t, helper(model))
	job := jobIn(t, host.Text("helper", anyTask))
	testkit.Equal(t, host.Text("agent_job", args{"job": job, "kill": true}), "The run was killed.")
	host.Fails("agent_job", args{"job": job}, "stopped: killed")
	testkit.Equal(t, model.stopped.Load(), 1)

	host = with().serve(t, helper(model))
	call := host.Begin("tools/call", args{"name": "helper", "arguments": anyTask})
	testkit.Eventually(t, "the model is asked", func() bool { return model.entered.Load() == 2 })
	host.Cancel(call)
	testkit.Eventually(t, "the model is stopped", func() bool { return model.stopped.Load() == 2 })
}

func TestALongAnswerIsPagedWithoutRunningAgain(t *testing.T) {
	answer := strings.Repeat("Eine längere Zeile.\n", 500)
	model := plays(says(answer))
	small := setting{server: bridge.Options{MaxOutput: 1000}}
	pages := small.serve(t, helper(model)).Pages("helper", anyTask)
	testkit.Equal(t, strings.Join(pages, ""), answer)
	testkit.Equal(t, len(pages) > 10, true)
	testkit.Equal(t, len(model.requests()), 1)

	ownSchema := helper(model)
	ownSchema.InputSchema = bridge.JSON(inputSchema)
	testkit.Equal(t, small.serve(t, ownSchema).Text("helper", args{"n": 1}), answer)

	slow := behindGate(model)
	small.runner = impatient
	host := small.serve(t, helper(slow))
	job := jobIn(t, host.Text("helper", anyTask))
	close(slow.open)
	testkit.Equal(t, strings.Join(host.Pages("agent_job", args{"job": job, "wait": 60}), ""), answer)
}

func inEachRevision(t *testing.T, test func(t *testing.T, revision string, writes *atomic.Int32, write bridge.Tool)) {
	for _, revision := range []string{"2025-06-18", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			t.Parallel()
			writes := new(atomic.Int32)
			test(t, revision, writes, tool("write", bridge.Destructive, func(context.Context) string { return fmt.Sprint("write ", writes.Add(1)) }))
		})
	}
}

func accept(string, json.RawMessage) args { return args{"action": "accept"} }

func TestEachWriteIsAskedAboutAndRunsOnce(t *testing.T) {
	inEachRevision(t, func(t *testing.T, revision string, writes *atomic.Int32, write bridge.Tool) {
		var asked atomic.Int32
		model := plays(calls("write", "write"), calls("write"), says("Done."))
		host := with(write).serve(t, helper(model, "write")).Speak(revision, func(_ string, params json.RawMessage) args {
			testkit.Contains(t, string(params), "Run the tool write", "for helper")
			return args{"action": []string{"accept", "decline", "accept"}[asked.Add(1)-1]}
		})
		testkit.Equal(t, host.Text("helper", anyTask), "Done.")
		testkit.Equal(t, model.told(), "write 1\nthe user did not approve this call to write; do not repeat it\nwrite 2")
		testkit.Equal(t, len(model.requests()), 3)

		model = plays(calls("write"), says("Done."))
		with(write).serve(t, helper(model, "write")).Speak(revision, nil).Text("helper", anyTask)
		testkit.Contains(t, model.told(), "--approve write")
		testkit.Equal(t, writes.Load(), 2)
	})
}

func TestAQuestionWaitsForTheNextCall(t *testing.T) {
	inEachRevision(t, func(t *testing.T, revision string, writes *atomic.Int32, write bridge.Tool) {
		model := behindGate(plays(calls("write"), says("Done.")))
		host := setting{tools: []bridge.Tool{write}, runner: impatient}.serve(t, helper(model, "write")).Speak(revision, accept)
		job := jobIn(t, host.Text("helper", anyTask))
		close(model.open)
		testkit.Eventually(t, "the run has a question", func() bool { return strings.Contains(host.Text("agent_job", nil), "question for the user") })
		testkit.Equal(t, writes.Load(), 0)
		testkit.Eventually(t, "a call that does not wait has asked", func() bool { return host.Text("agent_job", args{"job": job, "wait": 0}) == "Done." })
		testkit.Equal(t, writes.Load(), 1)
	})
}

func TestAnAnswerThatComesAfterItsCallStillCounts(t *testing.T) {
	if testing.Short() {
		t.Skip("waits out a call's grace")
	}
	t.Parallel()
	inEachRevision(t, func(t *testing.T, revision string, writes *atomic.Int32, write bridge.Tool) {
		var asked atomic.Int32
		host := setting{tools: []bridge.Tool{write}, runner: impatient}.serve(t, helper(plays(calls("write"), says("Done.")), "write"))
		host.Speak(revision, func(string, json.RawMessage) args {
			asked.Add(1)
			time.Sleep(5500 * time.Millisecond)
			return args{"action": "accept"}
		})
		for text := host.Text("helper", anyTask); text != "Done."; {
			text = host.Text("agent_job", args{"job": jobIn(t, text), "wait": 0.05})
		}
		testkit.Equal(t, asked.Load(), 1)
		testkit.Equal(t, writes.Load(), 1)
	})
}

func TestAQuestionOfACancelledWaitIsAskedAgain(t *testing.T) {
	var asked atomic.Int32
	model := behindGate(plays(calls("write"), says("Done.")))
	host := setting{tools: []bridge.Tool{tool("write", bridge.Destructive, func(context.Context) string { return "written" })}, runner: impatient}.
		serve(t, helper(model, "write")).
		Speak("2025-06-18", func(string, json.RawMessage) args {
			if asked.Add(1) == 1 {
				<-t.Context().Done()
			}
			return args{"action": "accept"}
		})
	waiting := args{"job": jobIn(t, host.Text("helper", anyTask)), "wait": 60}
	close(model.open)
	first := host.Begin("tools/call", args{"name": "agent_job", "arguments": waiting})
	testkit.Eventually(t, "the question is put", func() bool { return asked.Load() == 1 })
	host.Cancel(first)
	testkit.Equal(t, host.Text("agent_job", waiting), "Done.")
	testkit.Equal(t, model.Provider.(*script).told(), "written")
}
