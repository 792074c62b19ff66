package bridge_test

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/builtins/fetch"
)

type addArgs struct {
	A int `json:"a"`
	B int `json:"b" desc:"What to add to a"`
}

var add = bridge.NewTool(bridge.Tool{Name: "add", Description: "Add two integers.", Effect: bridge.ReadOnly},
	func(_ context.Context, _ *bridge.Call, args addArgs) (bridge.Result, error) {
		return bridge.Textf("%d", args.A+args.B), nil
	})

// A typed tool beside the built-in ones.
func Example() {
	ctx := context.Background()
	server := bridge.NewServer(bridge.Options{})
	server.Add(add)
	server.Add(fetch.Tools(fetch.Options{})...)

	for _, tool := range server.Tools(ctx) {
		fmt.Println(tool.Name)
	}
	result, err := server.Call(ctx, bridge.Request{Tool: "add", Arguments: bridge.JSON(`{"a": 2, "b": "40"}`)})
	fmt.Println(result.Text, err)
	// Output:
	// add
	// fetch_url
	// 42 <nil>
}

func ExampleServer_ServeStdio() {
	server := bridge.NewServer(bridge.Options{Name: "calculator"})
	server.Add(add)
	if err := server.ServeStdio(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func ExampleServer_Serve() {
	server := bridge.NewServer(bridge.Options{})
	server.AddResource(mcp.NewResource("notes://today", "Today's notes"), func(context.Context) (string, error) {
		return "Water the plants.", nil
	})
	requests := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"resources/read","params":{"uri":"notes://today"}}`)
	if err := server.Serve(context.Background(), requests, os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output: {"jsonrpc":"2.0","id":1,"result":{"contents":[{"uri":"notes://today","text":"Water the plants."}]}}
}

func ExampleServer_Connect() {
	server := bridge.NewServer(bridge.Options{})
	server.AddPrompt(mcp.NewPrompt("review", mcp.WithArgument("file")), func(_ context.Context, args map[string]string) ([]mcp.PromptMessage, error) {
		return []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent("Review "+args["file"]))}, nil
	})
	connection := server.Connect(context.Background())
	defer connection.Close()

	fmt.Fprintln(connection, `{"jsonrpc":"2.0","id":1,"method":"prompts/get","params":{"name":"review","arguments":{"file":"main.go"}}}`)
	reply, _ := bufio.NewReader(connection).ReadString('\n')
	fmt.Print(reply)
	// Output: {"jsonrpc":"2.0","id":1,"result":{"messages":[{"role":"user","content":{"type":"text","text":"Review main.go"}}]}}
}
