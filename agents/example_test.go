package agents_test

import (
	"context"
	"fmt"
	"log"

	"github.com/mcpbridge/mcpbridge/agents"
	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/bridge"
)

// An agent of one's own, with one's own tool and model. For a hosted model,
// use provider.New(provider.Config{Name: "anthropic"}); to serve a host, server.ServeStdio.
func Example() {
	type stockArgs struct {
		Item string `json:"item"`
	}
	server := bridge.NewServer(bridge.Options{})
	server.Add(bridge.NewTool(bridge.Tool{Name: "stock", Description: "Counts an item.", Effect: bridge.ReadOnly},
		func(_ context.Context, _ *bridge.Call, args stockArgs) (bridge.Result, error) {
			return bridge.Textf("12 %s", args.Item), nil
		}))

	model := provider.Func(func(_ context.Context, request provider.Request) (provider.Reply, error) {
		if len(request.Steps) == 0 {
			return provider.Reply{Calls: []provider.Call{{Name: "stock", Arguments: bridge.JSON(`{"item":"kettles"}`)}}}, nil
		}
		return provider.Reply{Text: "We have " + request.Steps[0].Results[0].Text + "."}, nil
	})

	runner := agents.NewRunner(agents.Options{Provider: model})
	tools, err := runner.Tools(agents.Agent{
		Name: "clerk", Description: "Answers questions about the stock.",
		Prompt: "You are a stock clerk. Look before you answer.", Tools: []string{"stock"},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer runner.Close()
	server.Add(tools...)

	result, err := server.Call(context.Background(), bridge.Request{Tool: "clerk", Arguments: bridge.JSON(`{"task":"Any kettles?"}`)})
	fmt.Println(result.Text, result.Usage.Steps, err)
	// Output: We have 12 kettles. 2 <nil>
}
