package agents_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mcpbridge/mcpbridge/agents"
	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestARunReportsProgressAndUsage(t *testing.T) {
	audit, err := os.Create(filepath.Join(t.TempDir(), "audit"))
	testkit.Must(t, err)
	defer audit.Close()
	model := plays(calls("look"), says("Found."))
	host := setting{tools: []bridge.Tool{reader("look", "a page")}, server: bridge.Options{Audit: audit}}.serve(t, helper(model, "look"))
	reply := host.Reply(host.Request("tools/call", args{"name": "helper", "arguments": args{"task": "A private task"}, "_meta": args{"progressToken": 1}}))
	testkit.Equal(t, reply.Text, "Found.")
	testkit.Equal(t, model.told(), "a page")
	const usage = `{"inputTokens":20,"outputTokens":2,"steps":2}`
	testkit.Contains(t, string(reply.Meta), usage)
	testkit.Contains(t, testkit.ReadFile(t, audit.Name()), usage, `"tool":"look","via":["helper"]`)
	testkit.Lacks(t, testkit.ReadFile(t, audit.Name()), "private")
	testkit.Contains(t, strings.Join(host.Notifications("notifications/progress"), ""), "step 1 of 8: look", "helper, step 2 of 8: thinking")
}

func TestReadsRunTogetherAndWritesInTheirPlace(t *testing.T) {
	var meeting sync.WaitGroup
	meeting.Add(3)
	var read, written atomic.Int32
	model := plays(calls("meet", "meet", "meet", "write", "after"), says("Done."))
	setting{server: bridge.Options{Approve: []string{"write"}}, tools: []bridge.Tool{
		tool("meet", bridge.ReadOnly, func(context.Context) string {
			meeting.Done()
			meeting.Wait()
			read.Add(1)
			return "met"
		}),
		tool("write", bridge.Destructive, func(context.Context) string { return fmt.Sprint(read.Load(), written.Add(1)) }),
		tool("after", bridge.ReadOnly, func(context.Context) string { return fmt.Sprint(written.Load()) }),
	}}.serve(t, helper(model, "*")).Text("helper", anyTask)
	testkit.Equal(t, model.told(), "met\nmet\nmet\n3 1\n1")
}

func TestAnAgentReachesOnlyItsTools(t *testing.T) {
	proxy := bridge.Tool{Name: "proxy", Effect: bridge.ReadOnly, Handler: func(ctx context.Context, call *bridge.Call) (bridge.Result, error) {
		return call.Invoke(ctx, bridge.Request{Tool: "hidden"})
	}}
	model := plays(calls("helper", "agent_job", "hidden", "proxy", "write", `look "{"`), says("Done."))
	agent := helper(model, "*", "absent")
	agent.DenyTools, agent.ReadOnly = []string{"hid*"}, true
	with(reader("hidden", "leaked"), proxy, reader("look", ""), tool("write", bridge.Additive, nil)).serve(t, agent).Text("helper", anyTask)
	testkit.Equal(t, offered(model.requests()[0]), "proxy look")
	testkit.Contains(t, model.requests()[0].System, "not available here: absent.")
	testkit.Equal(t, strings.Count(model.told(), "unknown tool"), 5)
	testkit.Contains(t, model.told(), "must be a JSON object")
}

func TestAgentsCallEachOtherButNotInACircle(t *testing.T) {
	inner := helper(plays(calls(`outer {"task":"again"}`), says(strings.Repeat("x", 30000))), "*")
	model := plays(calls(`helper {"task":"part"}`), says("Done."))
	outer := helper(model, "*")
	outer.Name, inner.ReadOnly, outer.ReadOnly = "outer", true, true
	reply := with().serve(t, outer, inner).Call("outer", anyTask)
	testkit.Equal(t, len(model.told()), 30000)
	testkit.Contains(t, inner.Provider.(*script).told(), `unknown tool "outer"`)
	testkit.Contains(t, string(reply.Meta), `"inputTokens":40`)
}

func TestTheStepLimitEndsInAMarkedAnswer(t *testing.T) {
	limited := setting{tools: []bridge.Tool{reader("look", "a clue")}, runner: agents.Options{MaxSteps: 2}}
	model := plays(calls("look"), calls("look"), says("Probably."))
	reply := limited.serve(t, helper(model, "look")).Call("helper", anyTask)
	testkit.Contains(t, string(reply.Meta), `"outOfSteps":true`)
	testkit.Contains(t, reply.Text, "Probably.\n[step limit:", "--max-steps")
	last := model.requests()[2]
	testkit.Equal(t, offered(last), "")
	testkit.Equal(t, strings.Count(last.Task, "a clue"), 2)

	testkit.Equal(t, limited.serve(t, helper(plays(calls("look"), says("Sure.")), "look")).Text("helper", anyTask), "Sure.")

	stubborn := plays(calls("look"))
	limited.serve(t, helper(stubborn, "look")).Fails("helper", anyTask, "no answer", "[step limit:")
	testkit.Equal(t, len(stubborn.requests()), 3)
}

func TestContextStaysBounded(t *testing.T) {
	for _, window := range []int{500_000, 30_000} {
		var looked atomic.Int32
		model := provider.Func(func(_ context.Context, request provider.Request) (provider.Reply, error) {
			var sent strings.Builder
			sent.WriteString(request.Task)
			for _, step := range request.Steps {
				sent.WriteString(step.Results[0].Text)
			}
			switch n := looked.Load(); {
			case sent.Len() > 410_000:
				t.Errorf("sent %d bytes", sent.Len())
			case sent.Len() > window:
				return provider.Reply{}, provider.ErrContextFull
			case n > 0 && !strings.Contains(sent.String(), fmt.Sprintf("page %d.", n)):
				t.Errorf("the newest result, %d, is missing", n)
			case n < 60:
				return calls("look"), nil
			}
			testkit.Contains(t, sent.String(), "Go.", "page 1.", "page 30.")
			return says("Done."), nil
		})
		look := tool("look", bridge.ReadOnly, func(context.Context) string {
			return fmt.Sprintf("page %d.%s", looked.Add(1), strings.Repeat("é", 10000))
		})
		host := setting{tools: []bridge.Tool{look}, runner: agents.Options{MaxSteps: 100}}.serve(t, helper(model, "look"))
		testkit.Equal(t, host.Text("helper", anyTask), "Done.")
	}
}

func TestFailedRunsSayWhy(t *testing.T) {
	cut := calls("write")
	cut.Stop = provider.CutOff
	for want, model := range map[string]provider.Provider{
		"the model refused the task: No.": plays(provider.Reply{Text: "No.", Stop: provider.Refused}),
		"Half\n[cut off:":                 plays(provider.Reply{Text: "Half", Stop: provider.CutOff}),
		"cut off at its output limit":     plays(cut),
		"3 attempts: the model's reply":   plays(says(" ")),
		"too long for the model": provider.Func(func(context.Context, provider.Request) (provider.Reply, error) {
			return provider.Reply{}, provider.ErrContextFull
		}),
		"failed unexpectedly": provider.Func(func(context.Context, provider.Request) (provider.Reply, error) { panic("oops") }),
	} {
		with().serve(t, helper(model)).Fails("helper", anyTask, want)
	}
	host := with().serve(t, helper(plays()))
	host.Fails("helper", args{"task": " "}, "is empty")
	host.Fails("helper", args{"task": strings.Repeat("x", 1<<20+1)}, "limit of 1 MiB")
}

func TestTooManyCallsInATurnAreRefused(t *testing.T) {
	model := plays(calls(slices.Repeat([]string{"look"}, 70)...), says("Done."))
	with(reader("look", "seen")).serve(t, helper(model, "look")).Text("helper", anyTask)
	testkit.Equal(t, strings.Count(model.told(), "seen"), 64)
}

func TestBuiltInAgentsNameTheFlagTheyNeed(t *testing.T) {
	host := setting{runner: agents.Options{Provider: plays()}}.serve(t, agents.Builtins()...)
	host.Fails("researcher", anyTask, "--tools")
	host.Fails("code-explorer", anyTask, "--read-root")
	host.Fails("data-analyst", anyTask, "--sqlite")
}

const (
	inputSchema  = `{"type":"object","properties":{"n":{"type":"integer","minimum":1}},"required":["n"],"additionalProperties":false}`
	outputSchema = `{"type":"object","properties":{"id":{"$ref":"#/$defs/id"}},"required":["id"],"$defs":{"id":{"type":"integer"}}}`
)

func typed(model provider.Provider) agents.Agent {
	agent := helper(model)
	agent.InputSchema, agent.OutputSchema = bridge.JSON(inputSchema), bridge.JSON(outputSchema)
	return agent
}

func TestTypedAgentsKeepTheirSchemasAndMendTheirOutput(t *testing.T) {
	const answer = `{"id":9007199254740993}`
	model := plays(says("It is 7."), calls(`submit_result {"id":"7"}`), calls("submit_result "+answer))
	host := with().serve(t, typed(model))
	testkit.Contains(t, string(host.Request("tools/list", nil).Result), `"inputSchema":`+inputSchema, `"outputSchema":`+outputSchema)
	host.Fails("helper", args{"n": 0}, "invalid arguments")
	reply := host.Call("helper", args{"n": "2"})
	testkit.Equal(t, reply.Text, answer)
	testkit.Equal(t, string(reply.Structured), answer)
	last := model.requests()[2]
	testkit.Equal(t, last.Task, "INPUT:\n{\"n\":2}")
	testkit.Equal(t, string(last.Tools[0].Schema), outputSchema)
	testkit.Contains(t, last.Steps[0].Note, "submit_result")
	testkit.Contains(t, model.told(), "not accepted", "integer")

	testkit.Equal(t, with().serve(t, typed(plays(says("```json\n"+answer+"\n```")))).Text("helper", args{"n": 1}), answer)

	wrong := plays(calls("submit_result"))
	with().serve(t, typed(wrong)).Fails("helper", args{"n": 1}, "no valid answer in 3 attempts", "id")
	testkit.Equal(t, len(wrong.requests()), 3)

	broken := typed(plays())
	broken.OutputSchema = bridge.JSON(`{"type":"object","$ref":"#/nowhere"}`)
	with().serve(t, broken).Fails("helper", args{"n": 1}, "output_schema of helper is invalid")
}

func TestAnAnswerBesideAFailedCallIsNotTaken(t *testing.T) {
	model := plays(calls("absent", `submit_result {"id":1}`), calls(`submit_result {"id":2}`))
	testkit.Equal(t, with().serve(t, typed(model)).Text("helper", args{"n": 1}), `{"id":2}`)
}
