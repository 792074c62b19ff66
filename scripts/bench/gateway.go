package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

func init() { suites["gateway"] = benchGateway }

// mounting returns the flags that mount these servers, having listed them once.
func (b *bench) mounting(name string, servers params) []string {
	config := filepath.Join(b.folder("mounts"), name+".json")
	check(os.WriteFile(config, must(json.Marshal(servers)), 0o600))
	flags := []string{"--config", config}
	check(b.command(b.binary, append(flags, "doctor", "--no-hosts")...).Run())
	return flags
}

func (b *bench) fixture() string { return filepath.Join(filepath.Dir(b.binary), "fixture") }

func benchGateway(b *bench) {
	sum := params{"a": 2, "b": 40}
	newest := params{"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": params{}}
	for _, mounted := range []struct {
		about, program, tool string
		meta                 params
	}{
		{"the reference Node server", b.npm("mcp-server-everything"), "get-sum", params{}},
		{"a Go server, all on 2026-07-28", b.fixture(), "add", newest},
		{"that server for an older host", b.fixture(), "add", params{}},
	} {
		direct := b.start(mounted.program)
		bridged := b.start(b.binary, b.mounting("one", params{"s": params{"command": mounted.program}})...)
		call := func(s *server, tool string) func() {
			return s.repeater(tool, params{"name": tool, "arguments": sum, "_meta": mounted.meta}, "42")
		}
		times := medians(5000, call(bridged, "ext_s__"+mounted.tool), call(direct, mounted.tool))
		b.report(row{work: "Added to a call by mounting " + mounted.about, ours: figure{times[0].value - times[1].value, "ms"}, atMost: figure{0.15, "ms"}})
		direct.stop()
		bridged.stop()
	}

	twenty := params{}
	for i := range 20 {
		twenty[fmt.Sprint("s", i)] = params{"command": b.fixture(), "args": []string{"-tools", "17"}, "env": params{"N": i}}
	}
	took, _ := b.startUp(50, "ext_s19__add", b.binary, b.mounting("twenty", twenty)...)
	b.report(row{work: "Spawn to `tools/list`, 20 cached servers with 500 tools", ours: took, atMost: figure{20, "ms"}})

	ours, stop := b.serveHTTP(b.mounting("one", params{"s": params{"command": b.fixture()}})...)
	defer stop()
	theirs, stopPeer := listen(func(port string) *exec.Cmd {
		return b.command(b.npm("supergateway"), "--stdio", b.fixture(), "--outputTransport", "streamableHttp", "--stateful", "--port", port, "--logLevel", "none")
	})
	defer stopPeer()
	for _, clients := range []int{1, 16} {
		b.report(row{
			work: fmt.Sprintf("A stdio server over HTTP, clients: %d", clients), ours: throughput(ours, clients, "ext_s__add", sum, "42"),
			peer: "supergateway", theirs: throughput(theirs, clients, "add", sum, "42"), atLeast: 2, moreIsGood: true,
		})
	}
	b.report(row{work: "The same, 256 clients, every answer right", ours: throughput(ours, 256, "ext_s__add", sum, "42")})
}
