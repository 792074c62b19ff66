package provider_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"testing"

	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	schema       = `{"type":"object","properties":{"city":{"type":"string"}}}`
	chatTools    = `"tools":[{"type":"function","function":{"name":"look","description":"Looks.","parameters":` + schema + `}}]`
	chatOpening  = `{"role":"system","content":"Be brief."},{"role":"user","content":"Weather?"}`
	chatCalls    = `"tool_calls":[{"id":"aB3dE6gH9","function":{"name":"look","arguments":"{\"city\":\"Oslo\"}"}},{"id":"zY8xW7vU6","function":{"name":"look","arguments":""}}]`
	chatResults  = `{"role":"tool","content":"sun","tool_call_id":"aB3dE6gH9"},{"role":"tool","content":"Error: no city","tool_call_id":"zY8xW7vU6"}`
	chatUsage    = `"usage":{"prompt_tokens":30,"completion_tokens":4,"total_tokens":37}`
	mistralParts = `[{"type":"thinking","thinking":[{"type":"text","text":"hmm"}]}]`

	responsesItems = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"gAAAA"},` +
		`{"type":"function_call","id":"fc_1","call_id":"c1","name":"look","arguments":"{\"city\":\"Oslo\"}"},{"type":"function_call","id":"fc_2","call_id":"c2","name":"look","arguments":"{}"}`
	messagesBlocks = `[{"type":"thinking","thinking":"","signature":"Eq=="},{"type":"redacted_thinking","data":"Em=="},` +
		`{"type":"tool_use","id":"t1","name":"look","input":{"city":"Oslo"}},{"type":"tool_use","id":"t2","name":"look","input":{}}]`
	geminiTurn = `{"role":"model","parts":[{"text":"hmm","thought":true},{"functionCall":{"name":"look","args":{"city":"Oslo"}}},` +
		`{"functionCall":{"id":"g2","name":"look"}},{"text":"","thoughtSignature":"Ci=="}]}`
)

// Each fake takes exactly one second request, with not a field more or less.
func TestTurnsGoBackAsTheyArrived(t *testing.T) {
	chatCase := func(arrived, replayed string) [3]string {
		return [3]string{
			`{"choices":[{"message":{"role":"assistant",` + arrived + `,` + chatCalls + `},"finish_reason":"tool_calls"}],` + chatUsage + `}`,
			`{"model":"gpt-5.6",` + chatTools + `,"messages":[` + chatOpening + `,{"role":"assistant",` + replayed + `,` + chatCalls + `},` + chatResults + `]}`,
			chatAnswer,
		}
	}
	for _, c := range []struct {
		name, path, header, credential string
		turns                          [3]string // the first reply, the second request, the second reply
	}{
		{"deepseek", "/v1/chat/completions", "Authorization", "Bearer " + testKey, chatCase(`"content":"","reasoning_content":"hmm"`, `"content":"","reasoning_content":"hmm"`)},
		{"groq", "/v1/chat/completions", "Authorization", "Bearer " + testKey, chatCase(`"content":null,"reasoning_content":null,"annotations":[]`, `"content":null`)},
		{"mistral", "/v1/chat/completions", "Authorization", "Bearer " + testKey, chatCase(`"content":`+mistralParts, `"content":`+mistralParts)},
		{"openai", "/v1/responses", "Authorization", "Bearer " + testKey, [3]string{
			`{"status":"completed","error":null,"incomplete_details":null,"output":[` + responsesItems + `],"usage":{"input_tokens":30,"output_tokens":7}}`,
			`{"model":"gpt-5.6","instructions":"Be brief.","store":false,"include":["reasoning.encrypted_content"],` +
				`"tools":[{"type":"function","name":"look","description":"Looks.","parameters":` + schema + `,"strict":false}],` +
				`"input":[{"role":"user","content":"Weather?"},` + responsesItems +
				`,{"type":"function_call_output","call_id":"c1","output":"sun"},{"type":"function_call_output","call_id":"c2","output":"Error: no city"}]}`,
			`{"output":[{"type":"message","phase":"commentary","content":[{"type":"output_text","text":"So."}]},{"type":"message","phase":"final_answer","content":[{"type":"output_text","text":"Sunny."}]}]}`,
		}},
		{"anthropic", "/v1/messages", "X-Api-Key", testKey, [3]string{
			`{"content":` + messagesBlocks + `,"stop_reason":"tool_use","usage":{"input_tokens":10,"cache_read_input_tokens":20,"cache_creation_input_tokens":null,"output_tokens":7}}`,
			`{"model":"gpt-5.6","max_tokens":16000,"system":"Be brief.","tools":[{"name":"look","description":"Looks.","input_schema":` + schema + `}],` +
				`"messages":[{"role":"user","content":"Weather?"},{"role":"assistant","content":` + messagesBlocks + `},{"role":"user","content":[` +
				`{"type":"tool_result","tool_use_id":"t1","content":"sun"},{"type":"tool_result","tool_use_id":"t2","content":"no city","is_error":true}]}]}`,
			`{"content":[{"type":"text","text":"Sunny."}],"stop_reason":"end_turn"}`,
		}},
		{"gemini", "/v1beta/models/gpt-5.6:generateContent", "X-Goog-Api-Key", testKey, [3]string{
			`{"candidates":[{"content":` + geminiTurn + `,"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":30,"candidatesTokenCount":4,"thoughtsTokenCount":3}}`,
			`{"systemInstruction":{"parts":[{"text":"Be brief."}]},"tools":[{"functionDeclarations":[{"name":"look","description":"Looks.","parametersJsonSchema":` + schema + `}]}],` +
				`"contents":[{"role":"user","parts":[{"text":"Weather?"}]},` + geminiTurn + `,{"role":"user","parts":[` +
				`{"functionResponse":{"name":"look","response":{"output":"sun"}}},{"functionResponse":{"id":"g2","name":"look","response":{"error":"no city"}}}]}]}`,
			`{"candidates":[{"content":{"parts":[{"text":"Sunny."}]},"finishReason":"STOP"}]}`,
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := newFake(t, func(n int, w http.ResponseWriter, r received) {
				switch {
				case r.path != c.path || r.header.Get(c.header) != c.credential || (c.name == "anthropic" && r.header.Get("Anthropic-Version") == ""):
					t.Errorf("sent to %s with %v", r.path, r.header)
				case n == 0:
					respond(w, http.StatusOK, c.turns[0])
				case !sameJSON(r.body, c.turns[1]):
					t.Errorf("sent %s\nwant %s", r.body, c.turns[1])
				default:
					respond(w, http.StatusOK, c.turns[2])
				}
			})
			model, request := connect(t, c.name, "gpt-5.6", server.URL), question()
			reply, err := model.Complete(t.Context(), request)
			testkit.Must(t, err)
			if len(reply.Calls) != 2 {
				t.Fatalf("got %+v", reply)
			}
			got := fmt.Sprintf("%q %s %s %s %d %d", reply.Text, reply.Calls[0].Name, reply.Calls[0].Arguments, reply.Calls[1].Arguments, reply.InputTokens, reply.OutputTokens)
			testkit.Equal(t, got, `"" look {"city":"Oslo"} {} 30 7`)
			request.Steps = []provider.Step{{Reply: reply, Results: []provider.Result{
				{Call: reply.Calls[0], Text: "sun"}, {Call: reply.Calls[1], Text: "no city", IsError: true},
			}}}
			reply, err = model.Complete(t.Context(), request)
			testkit.Must(t, err)
			testkit.Equal(t, reply.Text, "Sunny.")
		})
	}
}

func sameJSON(a, b string) bool {
	var x, y any
	return json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}

func TestWhyATurnEnded(t *testing.T) {
	for _, c := range []struct {
		name, body, text string
		stop             provider.Stop
	}{
		{"groq", `{"choices":[{"message":{"content":"Half"},"finish_reason":"length"}]}`, "Half", provider.CutOff},
		{"groq", `{"choices":[{"message":{"content":null,"refusal":"No."},"finish_reason":"stop"}]}`, "No.", provider.Refused},
		{"groq", `{"choices":[{"message":{},"finish_reason":"content_filter"}]}`, "", provider.Refused},
		{"vllm", `{"choices":[{"message":{"content":"<think>hmm</think>\n\nYes"}}]}`, "Yes", provider.Finished},
		{"vllm", `{"choices":[{"message":{"content":"Write </think> last"}}]}`, "Write </think> last", provider.Finished},
		{"openai", `{"status":"incomplete","incomplete_details":{"reason":"max_output_tokens"},"output":[]}`, "", provider.CutOff},
		{"openai", `{"output":[{"type":"message","content":[{"type":"refusal","refusal":"No."}]}]}`, "No.", provider.Refused},
		{"anthropic", `{"content":[{"type":"text","text":"Half"}],"stop_reason":"max_tokens"}`, "Half", provider.CutOff},
		{"anthropic", `{"content":[],"stop_reason":"refusal"}`, "", provider.Refused},
		{"gemini", `{"candidates":[{"content":{"parts":[{"text":"Half"}]},"finishReason":"MAX_TOKENS"}]}`, "Half", provider.CutOff},
		{"gemini", `{"candidates":[{"finishReason":"SAFETY"}]}`, "SAFETY", provider.Refused},
		{"gemini", `{"promptFeedback":{"blockReason":"OTHER"}}`, "OTHER", provider.Refused},
		{"gemini", `{"candidates":[{"content":{"parts":[{"text":"I will"}]},"finishReason":"MALFORMED_FUNCTION_CALL"}]}`, "", provider.Finished},
	} {
		reply, err := connect(t, c.name, "gpt-5", always(t, http.StatusOK, c.body).URL).Complete(t.Context(), question())
		if err != nil || reply.Text != c.text || reply.Stop != c.stop {
			t.Errorf("%s: got %+v, %v", c.body, reply, err)
		}
	}
}
