package provider

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// chat is the chat completions format. Its many imitators disagree on every
// optional field, so requests hold none.
type chat struct{ bearer }

type chatRequest struct {
	Model    string        `json:"model"`
	Tools    []chatTool    `json:"tools,omitempty"`
	Messages []chatMessage `json:"messages"`
}

type chatMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
	CallID  string `json:"tool_call_id,omitempty"`
}

type chatTool struct {
	Type     string       `json:"type"`
	Function chatFunction `json:"function"`
}

type chatFunction struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	Parameters  bridge.JSON `json:"parameters"`
}

func (chat) path(string) string { return "/chat/completions" }

func (chat) opening(model string, request Request) any {
	body := chatRequest{Model: model, Messages: []chatMessage{{Role: "system", Content: request.System}, {Role: "user", Content: request.Task}}}
	for _, tool := range request.Tools {
		body.Tools = append(body.Tools, chatTool{"function", chatFunction{tool.Name, tool.Description, tool.Schema}})
	}
	return body
}

func (chat) items(step Step) []any {
	items := []any{step.Reply.Raw}
	for _, result := range step.Results {
		items = append(items, chatMessage{"tool", result.flagged(), result.Call.ID})
	}
	if step.Note != "" {
		items = append(items, chatMessage{Role: "user", Content: step.Note})
	}
	return items
}

type chatResponse struct {
	Choices []struct {
		Message      bridge.JSON `json:"message"`
		FinishReason string      `json:"finish_reason"`
	} `json:"choices"`
	Usage struct {
		Prompt     int `json:"prompt_tokens"`
		Completion int `json:"completion_tokens"`
		Total      int `json:"total_tokens"`
	} `json:"usage"`
}

func (chat) decode(body []byte) (Reply, error) {
	var response chatResponse
	if err := jsonrpc.Unmarshal(body, &response); err != nil {
		return Reply{}, err
	}
	if len(response.Choices) == 0 || response.Choices[0].FinishReason == "error" {
		return Reply{}, errNoTurn
	}
	choice, usage := response.Choices[0], response.Usage
	message, err := jsonrpc.ParseObject(choice.Message)
	if err != nil {
		return Reply{}, errNoTurn
	}
	// Some providers count reasoning in the total alone.
	reply := Reply{Text: chatText(message), InputTokens: usage.Prompt, OutputTokens: max(usage.Completion, usage.Total-usage.Prompt)}
	for _, item := range message.Array("tool_calls") {
		call, _ := jsonrpc.ParseObject(item)
		function := call.Object("function")
		reply.Calls = append(reply.Calls, Call{call.Text("id"), function.Text("name"), callArguments(function.Get("arguments"))})
	}
	switch refusal := message.Text("refusal"); {
	case refusal != "" || choice.FinishReason == "content_filter":
		reply.Text, reply.Stop = cmp.Or(refusal, reply.Text), Refused
	case choice.FinishReason == "length" || choice.FinishReason == "model_length":
		reply.Stop = CutOff
	}
	// Servers send nulls and empty lists that they refuse in a request.
	message = slices.DeleteFunc(message, func(member jsonrpc.Member) bool {
		return member.Name != "content" && (member.Value.Kind() == 'n' || string(member.Value) == "[]")
	})
	reply.Raw = message.With("role", jsonrpc.String("assistant")).Encode()
	return reply, nil
}

// chatText returns the answer without the reasoning that Mistral puts in parts
// of its own, and that local servers leave between think tags.
func chatText(message bridge.Object) string {
	var joined strings.Builder
	joined.WriteString(message.Text("content"))
	for _, item := range message.Array("content") {
		if part, _ := jsonrpc.ParseObject(item); part.Text("type") == "text" {
			joined.WriteString(part.Text("text"))
		}
	}
	text := joined.String()
	if _, answer, found := strings.Cut(text, "</think>"); found && strings.HasPrefix(strings.TrimSpace(text), "<think>") {
		return strings.TrimSpace(answer)
	}
	return text
}
