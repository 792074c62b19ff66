package provider

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// destination returns where the first request would go, and the variable that gave its key. Nothing is dialled.
func destination(config Config, variables ...string) string {
	config.Getenv = func(name string) string {
		for _, variable := range variables {
			if value, found := strings.CutPrefix(variable, name+"="); found {
				return value
			}
		}
		return ""
	}
	made, err := New(config)
	if err != nil {
		return err.Error()
	}
	c := made.(*client)
	return c.routes[0].address(c.routes[0].format.path(c.model)) + " " + c.key
}

func TestAddressesAndKeys(t *testing.T) {
	for _, c := range []struct {
		config          Config
		variables, want string
	}{
		{Config{}, "OPENAI_API_KEY=k", "https://api.openai.com/v1/responses k"},
		{Config{Model: "gpt-4o", BaseURL: "https://api.openai.com"}, "OPENAI_API_KEY=k", "https://api.openai.com/v1/responses k"},
		{Config{Model: "gpt-4o", BaseURL: "http://h/v1/", APIKey: "flag\r\n"}, "OPENAI_API_KEY=k", "http://h/v1/chat/completions flag"},
		{Config{Model: "gpt-oss-20b", BaseURL: "http://h"}, "OPENAI_API_KEY=k", "http://h/v1/chat/completions k"},
		{Config{Model: "m", BaseURL: "http://h/x/responses?api-version=1"}, "OPENAI_API_KEY=k", "http://h/x/responses?api-version=1 k"},
		{Config{Name: "Anthropic"}, "ANTHROPIC_API_KEY=k", "https://api.anthropic.com/v1/messages k"},
		{Config{Name: "anthropic", BaseURL: "http://h/claude"}, "ANTHROPIC_API_KEY=k", "http://h/claude/v1/messages k"},
		{Config{Name: "google", BaseURL: "http://h/v1", Model: "models/m"}, "GOOGLE_API_KEY=k", "http://h/v1beta/models/m:generateContent k"},
		{Config{Name: "deepseek"}, "DEEPSEEK_API_KEY=k", "https://api.deepseek.com/chat/completions k"},
		{Config{Name: "grok"}, "XAI_API_KEY=k", "https://api.x.ai/v1/chat/completions k"},
		{Config{Name: "groq", BaseURL: "http://h/openai"}, "GROQ_API_KEY=k", "http://h/openai/v1/chat/completions k"},
		{Config{Name: "mine", BaseURL: "http://h/api/paas/v4"}, "MINE_API_KEY=k", "http://h/api/paas/v4/chat/completions k"},
		{Config{Name: "zai", Model: "m"}, "ZHIPU_API_KEY=k", "https://api.z.ai/api/paas/v4/chat/completions k"},
		{Config{Name: "bailing", Model: "m"}, "BAILING_API_TOKEN=k", "https://api.tbox.cn/api/llm/v1/chat/completions k"},
		{Config{Name: "databricks", Model: "m"}, "DATABRICKS_HOST=https://h/ DATABRICKS_TOKEN=k", "https://h/ai-gateway/mlflow/v1/chat/completions k"},
		{Config{Name: "databricks", Model: "m"}, "DATABRICKS_HOST=h", "there is no key for databricks; set DATABRICKS_API_KEY or DATABRICKS_TOKEN,"},
		{Config{Name: "databricks", Model: "m"}, "", "needs the variable DATABRICKS_HOST"},
		{Config{Name: "zai"}, "ZAI_API_KEY=k", "no default model"},
		{Config{Name: "anthropic"}, "OPENAI_API_KEY=k", "there is no key for anthropic"},
		{Config{Name: "opnai"}, "", `invalid provider "opnai"`},
		{Config{BaseURL: "localhost:8000"}, "", "--base-url must be a URL"},
	} {
		testkit.Contains(t, destination(c.config, strings.Fields(c.variables)...), c.want)
	}
}

func TestEveryProviderOfTheCatalogHasAnAddress(t *testing.T) {
	count := 0
	for line := range strings.Lines(catalog) {
		if name, _, _ := strings.Cut(line, "\t"); !strings.HasPrefix(name, "#") {
			_, err := New(Config{Name: name, Model: "m", Getenv: func(variable string) string {
				if strings.HasSuffix(variable, "_URL") {
					return "https://host"
				}
				return "value"
			}})
			testkit.Must(t, err)
			count++
		}
	}
	testkit.Equal(t, count > 100, true)
}

func TestOptionalFieldsGoOnlyWhereTheyAreKnown(t *testing.T) {
	opening := func(f format, model string) string {
		return string(jsonrpc.MustMarshal(f.opening(model, Request{Steps: []Step{{}}})))
	}
	testkit.Lacks(t, opening(responses{}, "gpt-4o"), "include")
	testkit.Contains(t, opening(messages{caches: true}, "m"), `"cache_control":{"type":"ephemeral"}`)
}

// Whatever a server says, it is an error or a turn that can be sent back.
func FuzzReply(f *testing.F) {
	f.Add(`{"choices":[{"message":{"content":"a","tool_calls":[{"id":"1","function":{"name":"f","arguments":"{\"a\":"}}]}}],"usage":null}`)
	f.Add(`{"output":[{"type":"function_call","call_id":"1","name":"f","arguments":"{}"},{"type":"message","content":[{"text":"a"}]}]}`)
	f.Add(`{"content":[{"type":"tool_use","id":"1","name":"f","input":{"a":1}}],"stop_reason":"tool_use"}`)
	f.Add(`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"f","args":7}}]}}]}`)
	f.Add(`[{"error":{"code":429,"message":"m","details":[{"retryDelay":"1s"}]}}]`)
	f.Fuzz(func(t *testing.T, body string) {
		if said := fmt.Sprint(new(client).explain(400, nil, []byte(body))); len(said) > 3*maxExcerpt {
			t.Errorf("an error of %d bytes", len(said))
		}
		for _, wire := range []format{chat{}, responses{}, messages{}, gemini{}} {
			reply, err := wire.decode([]byte(body))
			if err != nil || reply.Stop != Finished {
				continue
			}
			step := Step{Reply: reply}
			for _, call := range reply.Calls {
				if _, err := jsonrpc.Marshal(call.Arguments); err != nil {
					t.Errorf("%T: arguments %s: %v", wire, call.Arguments, err)
				}
				step.Results = append(step.Results, Result{Call: call, Text: "ok"})
			}
			sent, err := encode(wire, "m", Request{Steps: []Step{step}})
			if _, invalid := jsonrpc.ParseObject(sent); err != nil || invalid != nil {
				t.Errorf("%T: %v, %v", wire, err, invalid)
			}
		}
	})
}
