package main

import (
	"bytes"
	"context"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
)

func init() { suites["core"] = benchCore }

// startUp returns the median time from spawn to the tools/list reply, and the memory resident then.
func (b *bench) startUp(runs int, wantTool, program string, args ...string) (took, resident figure) {
	var samples []time.Duration
	for range runs {
		command := b.command(program, args...)
		started := time.Now()
		s := startCommand(command)
		list := s.request("tools/list", []byte("{}"))
		samples = append(samples, time.Since(started))
		if !bytes.Contains(list, []byte(wantTool)) {
			log.Panicf("%s does not list %s", program, wantTool)
		}
		resident = s.memory("VmRSS")
		s.stop()
	}
	return median(samples), resident
}

func benchCore(b *bench) {
	const peer = "reference filesystem server"
	peerTook, peerResident := b.startUp(10, "read_file", b.npm("mcp-server-filesystem"), b.folder("root"))
	database := filepath.Join(b.folder("start"), "app.db")
	check(os.WriteFile(database, nil, 0o644))
	everything := append(b.mounting("one", params{"s": params{"command": b.fixture()}}), "--fs-root", b.folder("root"), "--allow-shell",
		"--sqlite", database, "--sqlite-write", "--agents", "researcher,code-explorer,data-analyst", "--api-key", "made-up")
	for _, start := range []struct {
		about string
		flags []string
	}{{"default flags", nil}, {"every group enabled", everything}} {
		took, resident := b.startUp(100, "fetch_url", b.binary, start.flags...)
		b.report(row{work: "Spawn to `tools/list`, " + start.about, ours: took, peer: peer, theirs: peerTook, atMost: figure{8, "ms"}})
		b.report(row{work: "Resident then, " + start.about, ours: resident, peer: peer, theirs: peerResident, atMost: figure{18, "MB"}})
	}

	type echoArgs struct {
		Text string `json:"text"`
	}
	own := bridge.NewServer(bridge.Options{})
	own.Add(bridge.NewTool(bridge.Tool{Name: "echo"}, func(_ context.Context, _ *bridge.Call, args echoArgs) (bridge.Result, error) {
		return bridge.Text(args.Text), nil
	}))
	inProcess := medians(50000, func() {
		if must(own.Call(context.Background(), bridge.Request{Tool: "echo", Arguments: bridge.JSON(`{"text":"hello"}`)})).Text != "hello" {
			log.Panic("echo failed")
		}
	})
	b.report(row{work: "A call through the Go API", ours: inProcess[0], atMost: figure{0.05, "ms"}})
}
