// Ownserver is someone's own program on the Go API, with a careless library in it.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"syscall"

	"github.com/mcpbridge/mcpbridge/bridge"
)

func main() {
	server := bridge.NewServer(bridge.Options{Name: "own"})
	server.Add(bridge.Tool{Name: "print", Handler: func(context.Context, *bridge.Call) (bridge.Result, error) {
		fmt.Println("through os.Stdout")
		_, err := syscall.Write(syscall.Stdout, []byte("through the descriptor\n"))
		return bridge.Text("printed"), err
	}}, bridge.Tool{Name: "block", Timeout: bridge.NoTimeout, Handler: func(ctx context.Context, _ *bridge.Call) (bridge.Result, error) {
		fmt.Fprintln(os.Stderr, "blocking")
		<-ctx.Done()
		fmt.Fprintln(os.Stderr, "cleaned up")
		return bridge.Result{}, ctx.Err()
	}})
	if err := server.ServeStdio(context.Background()); err != nil {
		log.Fatal(err)
	}
}
