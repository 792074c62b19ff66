package provider

import (
	"net/http"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// messages is Anthropic's Messages format. It sends no tool_choice, since the newest models refuse a forced one.
type messages struct {
	// caches asks for prompt caching, which a gateway may not know.
	caches bool
}

// messagesMaxTokens is required, and stays below the size at which Anthropic wants a stream.
const messagesMaxTokens = 16000

type messagesRequest struct {
	Model        string            `json:"model"`
	MaxTokens    int               `json:"max_tokens"`
	System       string            `json:"system"`
	Tools        []messagesTool    `json:"tools,omitempty"`
	CacheControl bridge.JSON       `json:"cache_control,omitzero"`
	Messages     []messagesMessage `json:"messages"`
}

type messagesMessage struct {
	Role    string `json:"role"`
	Content any    `json:"content"` // a string, messagesResults, or blocks as they arrived
}

type messagesTool struct {
	Name        string      `json:"name"`
	Description string      `json:"description"`
	InputSchema bridge.JSON `json:"input_schema"`
}

type messagesResult struct {
	Type    string `json:"type"`
	CallID  string `json:"tool_use_id"`
	Content string `json:"content"`
	IsError bool   `json:"is_error,omitzero"`
}

func (messages) path(string) string { return "/messages" }

func (messages) authorize(header http.Header, key string) {
	header.Set("Anthropic-Version", "2023-06-01")
	if key != "" {
		header.Set("X-Api-Key", key)
	}
}

func (m messages) opening(model string, request Request) any {
	body := messagesRequest{Model: model, MaxTokens: messagesMaxTokens, System: request.System, Messages: []messagesMessage{{"user", request.Task}}}
	// Writing to the cache costs extra, so it starts once the run has shown that it takes steps.
	if m.caches && len(request.Steps) > 0 {
		body.CacheControl = bridge.JSON(`{"type":"ephemeral"}`)
	}
	for _, tool := range request.Tools {
		body.Tools = append(body.Tools, messagesTool{tool.Name, tool.Description, tool.Schema})
	}
	return body
}

func (messages) items(step Step) []any {
	answer := messagesMessage{"user", step.Note}
	if step.Note == "" {
		results := make([]messagesResult, len(step.Results))
		for i, result := range step.Results {
			results[i] = messagesResult{"tool_result", result.Call.ID, result.Text, result.IsError}
		}
		answer.Content = results
	}
	return []any{messagesMessage{"assistant", step.Reply.Raw}, answer}
}

type messagesResponse struct {
	Content    bridge.JSON `json:"content"`
	StopReason string      `json:"stop_reason"`
	Usage      struct {
		Input        int `json:"input_tokens"`
		CacheRead    int `json:"cache_read_input_tokens"`
		CacheWritten int `json:"cache_creation_input_tokens"`
		Output       int `json:"output_tokens"`
	} `json:"usage"`
}

func (messages) decode(body []byte) (Reply, error) {
	var response messagesResponse
	if err := jsonrpc.Unmarshal(body, &response); err != nil {
		return Reply{}, err
	}
	blocks, err := jsonrpc.ParseArray(response.Content)
	if err != nil {
		return Reply{}, errNoTurn
	}
	usage := response.Usage
	reply := Reply{Raw: response.Content, InputTokens: usage.Input + usage.CacheRead + usage.CacheWritten, OutputTokens: usage.Output}
	var text strings.Builder
	for _, encoded := range blocks {
		switch block, _ := jsonrpc.ParseObject(encoded); block.Text("type") {
		case "text":
			text.WriteString(block.Text("text"))
		case "tool_use":
			reply.Calls = append(reply.Calls, Call{block.Text("id"), block.Text("name"), callArguments(block.Get("input"))})
		}
	}
	reply.Text = text.String()
	switch response.StopReason {
	case "max_tokens", "model_context_window_exceeded":
		reply.Stop = CutOff
	case "refusal":
		reply.Stop = Refused
	}
	return reply, nil
}
