package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/agents"
	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/bridge"
)

func init() { suites["agents"] = benchAgents }

// agentSteps is how many requests a benchmarked run makes: each but the last is answered with a call.
const agentSteps = 8

func benchAgents(b *bench) {
	benchAgentSteps(b)
	benchAgentAPI(b)
	benchAgentStartUp(b)
}

// instantModel answers at once in any format, so that a step's time is ours, with the tool's and loopback's.
func instantModel() *httptest.Server {
	turns := map[string][2]string{
		"/v1/chat/completions": {
			`{"choices":[{"message":{"tool_calls":[{"id":"1","function":{"name":"read_file","arguments":"{\"path\":\"a.go\"}"}}]}}]}`,
			`{"choices":[{"message":{"content":"Done."}}]}`,
		},
		"/v1/responses": {
			`{"output":[{"type":"function_call","call_id":"1","name":"read_file","arguments":"{\"path\":\"a.go\"}"}]}`,
			`{"output":[{"type":"message","content":[{"text":"Done."}]}]}`,
		},
		"/v1/messages": {
			`{"content":[{"type":"tool_use","id":"1","name":"read_file","input":{"path":"a.go"}}]}`,
			`{"content":[{"type":"text","text":"Done."}]}`,
		},
		"/v1beta/models/gpt-5:generateContent": {
			`{"candidates":[{"content":{"parts":[{"functionCall":{"name":"read_file","args":{"path":"a.go"}}}]}}]}`,
			`{"candidates":[{"content":{"parts":[{"text":"Done."}]}}]}`,
		},
	}
	var requests atomic.Int64
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		must(io.Copy(io.Discard, r.Body))
		turn := turns[r.URL.Path][0]
		if requests.Add(1)%agentSteps == 0 {
			turn = turns[r.URL.Path][1]
		}
		must(io.WriteString(w, turn))
	}))
}

func perStep(run figure) figure { return figure{run.value / agentSteps, run.unit} }

func benchAgentSteps(b *bench) {
	model := instantModel()
	defer model.Close()
	const line = "\tfmt.Println(\"a line of source code\", n)\n"
	for _, c := range []struct {
		provider, format string
		kilobytes        int
	}{
		{"groq", "chat completions", 2}, {"openai", "Responses", 2}, {"anthropic", "Messages", 2}, {"gemini", "Gemini", 2},
		{"groq", "chat completions", 20},
	} {
		root := b.folder("agent-root")
		check(os.WriteFile(filepath.Join(root, "a.go"), []byte(strings.Repeat(line, c.kilobytes*1000/len(line))), 0o644))
		flags := []string{"--agents", "code-explorer", "--read-root", root, "--provider", c.provider, "--model", "gpt-5", "--base-url", model.URL, "--api-key", "key"}
		s := b.start(b.binary, flags...)
		s.caller("read_file", params{"path": "a.go"}, "source code")
		run := medians(200, s.caller("code-explorer", params{"task": "Read."}, "Done."))[0]
		s.stop()
		b.report(row{work: fmt.Sprintf("An agent's step that reads %d KB, %s", c.kilobytes, c.format), ours: perStep(run), atMost: figure{1, "ms"}})
		if c.kilobytes > 2 {
			whole := medians(30, func() {
				check(b.command(b.binary, append([]string{"call", "code-explorer", "task=Read."}, flags...)...).Run())
			})[0]
			b.report(row{work: fmt.Sprintf("All %d such steps through `call`", agentSteps), ours: whole})
		}
	}
}

func benchAgentAPI(b *bench) {
	runner := agents.NewRunner(agents.Options{Provider: provider.Func(func(_ context.Context, request provider.Request) (provider.Reply, error) {
		if len(request.Steps) == agentSteps-1 {
			return provider.Reply{Text: request.Steps[0].Results[0].Text}, nil
		}
		return provider.Reply{Calls: []provider.Call{{Name: "look"}}}, nil
	})})
	defer runner.Close()
	own := bridge.NewServer(bridge.Options{})
	own.Add(must(runner.Tools(agents.Agent{Name: "looker", Prompt: "Look.", Tools: []string{"look"}}))...)
	own.Add(bridge.Tool{Name: "look", Effect: bridge.ReadOnly, Handler: func(context.Context, *bridge.Call) (bridge.Result, error) {
		return bridge.Text("seen"), nil
	}})
	run := medians(5000, func() {
		if must(own.Call(context.Background(), bridge.Request{Tool: "looker", Arguments: bridge.JSON(`{"task":"Look."}`)})).Text != "seen" {
			log.Panic("the agent failed")
		}
	})[0]
	b.report(row{work: "An agent's step through the Go API", ours: perStep(run), atMost: figure{1, "ms"}})
}

func benchAgentStartUp(b *bench) {
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		must(fmt.Fprintf(w, `{"skill":{"systemPrompt":"%s ${UNTRUSTED_CONTENT_DIRECTIVE} Call submit_it."}}`, strings.Repeat("Judge well. ", 60)))
	}))
	file := filepath.Join(b.folder("agent-files"), "mine.md")
	check(os.WriteFile(file, []byte("---\ndescription: Mine.\ntools: WebFetch, WebSearch\n---\n"+strings.Repeat("Work with care.\n", 300)), 0o644))
	flags := []string{"--agents", "researcher,judge,critic," + file, "--registry", registry.URL, "--api-key", "key"}
	check(b.command(b.binary, append([]string{"tools"}, flags...)...).Run())
	registry.Close()
	var without, with []time.Duration
	for range 200 { // in turns, as the difference is smaller than the noise
		took, _ := b.startUp(1, "fetch_url", b.binary)
		without = append(without, time.Duration(took.value*float64(time.Millisecond)))
		took, _ = b.startUp(1, "critic", b.binary, flags...)
		with = append(with, time.Duration(took.value*float64(time.Millisecond)))
	}
	b.report(row{work: "Spawn to `tools/list` with four agents, two cached", ours: median(with), peer: "mcpbridge with none", theirs: median(without), atLeast: 1 / 1.1})
}
