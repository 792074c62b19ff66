package agents

import (
	"errors"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

const maxFault = 1000

// resultTools returns the tool that takes the agent's answer, if it has one.
func (s *servedAgent) resultTools() []provider.Tool {
	switch {
	case s.resultTool == "":
		return nil
	case s.OutputSchema != nil:
		return []provider.Tool{offer(bridge.Tool{Name: s.resultTool, Description: "Gives your final answer, and ends the task.", InputSchema: s.OutputSchema})}
	}
	return []provider.Tool{{
		Name: s.resultTool,
		Description: "Gives your final answer, and ends the task. Pass the whole answer as the arguments: " +
			"the fields that your instructions name, and any others that it needs.",
		Schema: bridge.JSON(`{"type":"object","properties":{},"additionalProperties":true}`),
	}}
}

func (s *servedAgent) submits(call provider.Call) bool {
	return s.resultTool != "" && call.Name == s.resultTool
}

// accept turns a submitted object into the answer.
func (s *servedAgent) accept(object bridge.JSON) (*bridge.Result, error) {
	members, err := jsonrpc.ParseObject(object)
	switch {
	case err != nil:
		return nil, errors.New("it is not a valid JSON object")
	case s.output == nil && len(members) == 0:
		return nil, errors.New("it is empty; pass the answer's fields as arguments, or give the answer as text")
	case s.output == nil:
		return &bridge.Result{Text: string(object)}, nil
	}
	if err := s.output.Validate(object); err != nil {
		return nil, errors.New(bridge.Abbreviate(err.Error(), maxFault))
	}
	return &bridge.Result{Text: string(object), Structured: object}, nil
}

// conclude returns the answer in a turn whose other calls have run. Where the
// turn should have held one, it says what is wrong, to the model as well.
func (r *run) conclude(turn *provider.Step) (answer *bridge.Result, fault string) {
	calls, text := turn.Reply.Calls, strings.TrimSpace(turn.Reply.Text)
	othersFailed := slices.ContainsFunc(turn.Results, func(result provider.Result) bool { return result.IsError })
	for i, call := range calls {
		if !r.agent.submits(call) {
			continue
		}
		answer, err := r.agent.accept(call.Arguments)
		if err == nil && othersFailed && !r.closing {
			err = errors.New("another call of this turn failed; read its result first")
		}
		if err == nil {
			return answer, ""
		}
		fault = err.Error()
		turn.Results[i] = failed(call, "the answer was not accepted: "+fault+". Call "+call.Name+" again.")
	}
	switch {
	case len(calls) > 0:
		return nil, fault
	case text == "":
		return nil, "the model's reply was empty"
	case r.agent.output == nil:
		return &bridge.Result{Text: turn.Reply.Text}, ""
	}
	answer, err := r.agent.accept(bridge.JSON(unfence(text)))
	if err != nil {
		fault = "the reply was text, and " + err.Error()
		turn.Note = "Give your answer by calling " + r.agent.resultTool + ", with arguments that fit its schema."
	}
	return answer, fault
}

// unfence removes the Markdown fence in which models put JSON.
func unfence(text string) string {
	if inner, fenced := strings.CutPrefix(text, "```"); fenced {
		return strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(inner, "json"), "```"))
	}
	return text
}
