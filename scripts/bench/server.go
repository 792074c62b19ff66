package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// params are a request's, in whatever shape each peer wants.
type params = map[string]any

// server is a running stdio server, ours or a peer, driven one request at a time.
type server struct {
	process *exec.Cmd
	input   io.WriteCloser
	output  *bufio.Reader
	line    []byte
	lastID  int
}

// command prepares a program with a scratch home and none of the machine's keys.
func (b *bench) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), program, args...)
	command.Env = []string{"HOME=" + b.folder("home"), "PATH=" + b.conda("") + ":" + os.Getenv("PATH")}
	return command
}

// start runs a server and initializes it.
func (b *bench) start(program string, args ...string) *server {
	return startCommand(b.command(program, args...))
}

func startCommand(command *exec.Cmd) *server {
	s := &server{process: command, input: must(command.StdinPipe()), output: bufio.NewReaderSize(must(command.StdoutPipe()), 1<<20)}
	check(command.Start())
	s.request("initialize", must(json.Marshal(initializeParams)))
	must(io.WriteString(s.input, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n"))
	return s
}

var initializeParams = params{"protocolVersion": "2025-06-18", "capabilities": params{}, "clientInfo": params{"name": "bench", "version": "1"}}

// request returns the response's line, valid until the next request. It is not
// parsed, so that the client's time is not counted as the server's.
func (s *server) request(method string, encodedParams []byte) []byte {
	s.lastID++
	s.line = fmt.Appendf(s.line[:0], `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", s.lastID, method, encodedParams)
	must(s.input.Write(s.line))
	for {
		s.line = s.line[:0]
		for more := true; more; {
			part, isPrefix, err := s.output.ReadLine()
			check(err)
			s.line, more = append(s.line, part...), isPrefix
		}
		if head := s.line[:min(len(s.line), 40)]; bytes.HasPrefix(head, []byte("{")) && !bytes.Contains(head, []byte(`"method"`)) {
			return s.line
		}
	}
}

// caller returns a function that makes one call, having checked once that it succeeds with want in its result.
func (s *server) caller(tool string, arguments params, want string) func() {
	return s.repeater(tool, params{"name": tool, "arguments": arguments}, want)
}

func (s *server) repeater(tool string, call params, want string) func() {
	encoded := must(json.Marshal(call))
	expect(tool, s.request("tools/call", encoded), want)
	return func() { s.request("tools/call", encoded) }
}

// expect stops the run unless response is a successful result that holds want.
func expect(what string, response []byte, want string) {
	var reply struct {
		Result *struct {
			IsError bool
			Content []struct{ Text string }
		}
	}
	check(json.Unmarshal(response, &reply))
	if reply.Result == nil || reply.Result.IsError || len(reply.Result.Content) == 0 || !strings.Contains(reply.Result.Content[0].Text, want) {
		log.Panicf("%s: no %q in %.600s", what, want, response)
	}
}

// memory reads a field of the process's status: VmRSS for now, VmHWM for the peak.
func (s *server) memory(field string) figure {
	status := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))))
	_, rest, _ := strings.Cut(status, field+":")
	return figure{must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) / 1024, "MB"}
}

func (s *server) stop() {
	_ = s.input.Close()
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}
