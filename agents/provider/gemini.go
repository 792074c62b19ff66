package provider

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// gemini is Google's generateContent format.
type gemini struct{}

type geminiRequest struct {
	System   geminiContent   `json:"systemInstruction"`
	Tools    []geminiTools   `json:"tools,omitempty"`
	Contents []geminiContent `json:"contents"`
}

type geminiContent struct {
	Role  string       `json:"role,omitempty"`
	Parts []geminiPart `json:"parts"`
}

type geminiPart struct {
	Text   string        `json:"text,omitempty"`
	Result *geminiResult `json:"functionResponse,omitzero"`
}

type geminiResult struct {
	ID       string `json:"id,omitempty"`
	Name     string `json:"name"`
	Response struct {
		Output string `json:"output,omitempty"`
		Error  string `json:"error,omitempty"`
	} `json:"response"`
}

type geminiTools struct {
	Functions []geminiFunction `json:"functionDeclarations"`
}

type geminiFunction struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// The older field, parameters, refuses most of JSON Schema.
	Parameters bridge.JSON `json:"parametersJsonSchema"`
}

func (gemini) path(model string) string {
	return "/models/" + strings.TrimPrefix(model, "models/") + ":generateContent"
}

func (gemini) authorize(header http.Header, key string) { header.Set("X-Goog-Api-Key", key) }

func (gemini) opening(_ string, request Request) any {
	body := geminiRequest{
		System:   geminiContent{Parts: []geminiPart{{Text: request.System}}},
		Contents: []geminiContent{{"user", []geminiPart{{Text: request.Task}}}},
	}
	var functions []geminiFunction
	for _, tool := range request.Tools {
		functions = append(functions, geminiFunction{tool.Name, tool.Description, tool.Schema})
	}
	if functions != nil {
		body.Tools = []geminiTools{{functions}}
	}
	return body
}

func (gemini) items(step Step) []any {
	answer := geminiContent{Role: "user"}
	for _, result := range step.Results {
		part := &geminiResult{ID: result.Call.ID, Name: result.Call.Name}
		if result.IsError {
			part.Response.Error = result.Text
		} else {
			part.Response.Output = result.Text
		}
		answer.Parts = append(answer.Parts, geminiPart{Result: part})
	}
	if step.Note != "" {
		answer.Parts = append(answer.Parts, geminiPart{Text: step.Note})
	}
	return []any{step.Reply.Raw, answer}
}

type geminiResponse struct {
	Candidates []struct {
		Content      bridge.JSON `json:"content"`
		FinishReason string      `json:"finishReason"`
	} `json:"candidates"`
	Feedback struct {
		BlockReason string `json:"blockReason"`
	} `json:"promptFeedback"`
	Usage struct {
		Prompt     int `json:"promptTokenCount"`
		Candidates int `json:"candidatesTokenCount"`
		Thoughts   int `json:"thoughtsTokenCount"`
	} `json:"usageMetadata"`
}

func (gemini) decode(body []byte) (Reply, error) {
	var response geminiResponse
	if err := jsonrpc.Unmarshal(body, &response); err != nil {
		return Reply{}, err
	}
	reply := Reply{InputTokens: response.Usage.Prompt, OutputTokens: response.Usage.Candidates + response.Usage.Thoughts}
	if reason := response.Feedback.BlockReason; reason != "" {
		reply.Text, reply.Stop = reason, Refused
		return reply, nil
	}
	if len(response.Candidates) == 0 {
		return Reply{}, errNoTurn
	}
	candidate := response.Candidates[0]
	content, _ := jsonrpc.ParseObject(candidate.Content) // absent after a block or a malformed call
	var text strings.Builder
	for _, encoded := range content.Array("parts") {
		part, _ := jsonrpc.ParseObject(encoded)
		if call := part.Object("functionCall"); call != nil {
			reply.Calls = append(reply.Calls, Call{call.Text("id"), call.Text("name"), callArguments(call.Get("args"))})
		} else if !part.Bool("thought") {
			text.WriteString(part.Text("text"))
		}
	}
	reply.Text, reply.Raw = text.String(), content.With("role", jsonrpc.String("model")).Encode()
	switch candidate.FinishReason {
	case "MAX_TOKENS", "CONTINUATION":
		reply.Stop = CutOff
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII":
		reply.Text, reply.Stop = cmp.Or(reply.Text, candidate.FinishReason), Refused
	case "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL":
		reply.Text, reply.Calls = "", nil // what led up to the call is no answer
	}
	return reply, nil
}
