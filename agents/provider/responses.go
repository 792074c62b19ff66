package provider

import (
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// responses is OpenAI's Responses format. Nothing is stored at OpenAI, so the
// model's reasoning travels with each request, encrypted.
type responses struct{ bearer }

type responsesRequest struct {
	Model        string          `json:"model"`
	Instructions string          `json:"instructions"`
	Tools        []responsesTool `json:"tools,omitempty"`
	Store        bool            `json:"store"`
	Include      []string        `json:"include,omitempty"`
	Input        []chatMessage   `json:"input"`
}

type responsesTool struct {
	Type        string      `json:"type"`
	Name        string      `json:"name"`
	Description string      `json:"description"`
	Parameters  bridge.JSON `json:"parameters"`
	Strict      bool        `json:"strict"` // true would make every optional argument required
}

type responsesOutput struct {
	Type   string `json:"type"`
	CallID string `json:"call_id"`
	Output string `json:"output"`
}

// reasons reports whether a name is that of one of OpenAI's reasoning models: GPT-5 and later, or the o series.
func reasons(model string) bool {
	generation, isGPT := strings.CutPrefix(model, "gpt-")
	if isGPT {
		return generation >= "5" && generation < ":" && !strings.Contains(model, "-chat")
	}
	return model >= "o1" && model < "o:"
}

func (responses) path(string) string { return "/responses" }

func (responses) opening(model string, request Request) any {
	body := responsesRequest{Model: model, Instructions: request.System, Input: []chatMessage{{Role: "user", Content: request.Task}}}
	// The models that do not reason refuse this.
	if !strings.Contains(model, "gpt-4") && !strings.Contains(model, "gpt-3") && !strings.Contains(model, "-chat") {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	for _, tool := range request.Tools {
		body.Tools = append(body.Tools, responsesTool{Type: "function", Name: tool.Name, Description: tool.Description, Parameters: tool.Schema})
	}
	return body
}

func (responses) items(step Step) (items []any) {
	arrived, _ := jsonrpc.ParseArray(step.Reply.Raw)
	for _, item := range arrived {
		items = append(items, item)
	}
	for _, result := range step.Results {
		items = append(items, responsesOutput{"function_call_output", result.Call.ID, result.flagged()})
	}
	if step.Note != "" {
		items = append(items, chatMessage{Role: "user", Content: step.Note})
	}
	return items
}

type responsesResponse struct {
	Status     string `json:"status"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Output bridge.JSON `json:"output"`
	Usage  struct {
		Input  int `json:"input_tokens"`
		Output int `json:"output_tokens"`
	} `json:"usage"`
}

func (responses) decode(body []byte) (Reply, error) {
	var response responsesResponse
	if err := jsonrpc.Unmarshal(body, &response); err != nil {
		return Reply{}, err
	}
	items, err := jsonrpc.ParseArray(response.Output)
	if err != nil || response.Status == "failed" {
		return Reply{}, errNoTurn
	}
	reply := Reply{Raw: response.Output, InputTokens: response.Usage.Input, OutputTokens: response.Usage.Output}
	var text strings.Builder
	for _, encoded := range items {
		switch item, _ := jsonrpc.ParseObject(encoded); {
		case item.Text("type") == "function_call":
			reply.Calls = append(reply.Calls, Call{item.Text("call_id"), item.Text("name"), callArguments(item.Get("arguments"))})
		case item.Text("type") == "message":
			if item.Text("phase") == "final_answer" {
				text.Reset() // what came before was commentary
			}
			for _, content := range item.Array("content") {
				part, _ := jsonrpc.ParseObject(content)
				text.WriteString(part.Text("text") + part.Text("refusal"))
				if part.Text("type") == "refusal" {
					reply.Stop = Refused
				}
			}
		}
	}
	reply.Text = text.String()
	if response.Incomplete.Reason == "content_filter" {
		reply.Stop = Refused
	} else if response.Status == "incomplete" {
		reply.Stop = CutOff
	}
	return reply, nil
}
