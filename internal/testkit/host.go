package testkit

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
)

// Args are a test's arguments or params, which may be wrong on purpose.
type Args = map[string]any

// Message is JSON-RPC as the standard library reads it, independently of the product's parser.
type Message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
	Line string `json:"-"`
}

// Host is the client's end of a connection.
type Host struct {
	// Process is the server's, if it has one.
	Process *exec.Cmd

	t       testing.TB
	input   io.WriteCloser
	stderr  syncBuffer
	ended   chan struct{}
	wait    func() error
	stalled atomic.Int64 // a time.Duration

	mu      sync.Mutex
	lastID  int
	replies map[string]chan Message
	seen    []Message
	meta    Args // sent with every request, in the stateless revision
	answer  func(method string, params json.RawMessage) Args
}

// Serve starts mcpbridge as this user. No initialize is sent.
func (u *User) Serve(args ...string) *Host {
	u.t.Helper()
	return Start(u.t, u.Command(args...))
}

// Start runs any stdio server.
func Start(t testing.TB, command *exec.Cmd) *Host {
	t.Helper()
	input, err := command.StdinPipe()
	Must(t, err)
	output, err := command.StdoutPipe()
	Must(t, err)
	h := newHost(t, input)
	h.Process, command.Stderr, h.wait = command, &h.stderr, sync.OnceValue(command.Wait)
	Must(t, command.Start())
	go h.read(output)
	t.Cleanup(func() {
		defer time.AfterFunc(5*time.Second, func() { _ = command.Process.Kill() }).Stop()
		_ = h.Close()
		Lacks(t, h.Stderr(), "DATA RACE")
		if t.Failed() {
			t.Logf("the server's stderr:\n%.6000s", h.Stderr())
		}
	})
	return h
}

// Connect talks to a server in memory.
func Connect(t testing.TB, server *bridge.Server) *Host {
	connection := server.Connect(t.Context())
	h := newHost(t, connection)
	go h.read(connection)
	t.Cleanup(func() { _ = h.Close() })
	return h
}

// ConnectTools talks to a new server that has just these tools.
func ConnectTools(t testing.TB, options bridge.Options, tools ...bridge.Tool) *Host {
	server := bridge.NewServer(options)
	server.Add(tools...)
	return Connect(t, server)
}

func newHost(t testing.TB, input io.WriteCloser) *Host {
	return &Host{t: t, input: input, ended: make(chan struct{}), wait: func() error { return nil }, replies: map[string]chan Message{}}
}

func (h *Host) read(output io.Reader) {
	defer close(h.ended)
	lines := bufio.NewReader(output)
	for {
		time.Sleep(time.Duration(h.stalled.Swap(0)))
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		message := Message{Line: string(line)}
		if err := json.Unmarshal(line, &message); err != nil && (line[0] != '[' || !json.Valid(line)) {
			h.t.Errorf("the server wrote something that is not JSON-RPC: %.200q", line)
		}
		h.mu.Lock()
		h.seen = append(h.seen, message)
		reply, answer := h.replies[string(message.ID)], h.answer
		h.mu.Unlock()
		switch {
		case message.Method == "" && reply != nil:
			reply <- message
		case message.Method != "" && message.ID != nil && answer != nil:
			go func() { h.send(Args{"id": message.ID, "result": answer(message.Method, message.Params)}) }()
		}
	}
}

// Speak chooses the revision. With answer, the host can elicit and sample, and
// answers with it in whichever way the revision asks.
func (h *Host) Speak(revision string, answer func(method string, params json.RawMessage) Args) *Host {
	h.t.Helper()
	capabilities := Args{}
	if answer != nil {
		capabilities = Args{"elicitation": Args{}, "sampling": Args{}}
	}
	h.mu.Lock()
	h.answer = answer
	if revision >= "2026-07-28" {
		h.meta = Args{"io.modelcontextprotocol/protocolVersion": revision, "io.modelcontextprotocol/clientCapabilities": capabilities}
	}
	h.mu.Unlock()
	if h.meta == nil {
		reply := h.Request("initialize", Args{"protocolVersion": revision, "capabilities": capabilities, "clientInfo": Args{"name": "test", "version": "1"}})
		Contains(h.t, string(reply.Result), `"protocolVersion":"`+revision+`"`)
		h.send(Args{"method": "notifications/initialized"})
	}
	return h
}

// Stall makes the host stop reading for a while, after its next line.
func (h *Host) Stall(pause time.Duration) { h.stalled.Store(int64(pause)) }

// Write sends raw text.
func (h *Host) Write(text string) {
	_, _ = io.WriteString(h.input, text) // a server that has ended shows as a missing reply
}

func (h *Host) send(message Args) {
	message["jsonrpc"] = "2.0"
	encoded, err := json.Marshal(message)
	if err != nil {
		panic(err)
	}
	h.Write(string(encoded) + "\n")
}

// Begin sends a request and returns its ID, for Await or Cancel.
func (h *Host) Begin(method string, params Args) int {
	h.mu.Lock()
	h.lastID++
	id := h.lastID
	h.replies[strconv.Itoa(id)] = make(chan Message, 8)
	sent := Args{}
	maps.Copy(sent, params)
	if h.meta != nil {
		meta := maps.Clone(h.meta)
		own, _ := params["_meta"].(Args)
		maps.Copy(meta, own)
		sent["_meta"] = meta
	}
	h.mu.Unlock()
	h.send(Args{"id": id, "method": method, "params": sent})
	return id
}

// Await returns the response to a request. It is safe in any goroutine.
func (h *Host) Await(id int) Message {
	h.t.Helper()
	h.mu.Lock()
	reply := h.replies[strconv.Itoa(id)]
	h.mu.Unlock()
	select {
	case message := <-reply:
		return message
	case <-h.ended:
		if len(reply) > 0 {
			return <-reply
		}
	case <-time.After(2 * Patience):
	}
	h.t.Errorf("no reply to request %d", id)
	return Message{}
}

// Cancel cancels a request.
func (h *Host) Cancel(id int) {
	h.send(Args{"method": "notifications/cancelled", "params": Args{"requestId": id}})
}

// Request sends a request, answers any input_required, and returns the final response.
func (h *Host) Request(method string, params Args) Message {
	h.t.Helper()
	for {
		reply := h.Await(h.Begin(method, params))
		var interim struct {
			ResultType    string             `json:"resultType"`
			RequestState  *string            `json:"requestState"`
			InputRequests map[string]Message `json:"inputRequests"`
		}
		if json.Unmarshal(reply.Result, &interim) != nil || interim.ResultType != "input_required" || h.answer == nil {
			return reply
		}
		answers := Args{}
		for key, question := range interim.InputRequests {
			answers[key] = h.answer(question.Method, question.Params)
		}
		params = maps.Clone(params)
		params["inputResponses"] = answers
		if delete(params, "requestState"); interim.RequestState != nil {
			params["requestState"] = *interim.RequestState
		}
	}
}

// Seen returns all that the server has sent, in order.
func (h *Host) Seen() []Message {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.seen)
}

// Notifications returns the params of each message with this method so far.
func (h *Host) Notifications(method string) (params []string) {
	for _, message := range h.Seen() {
		if message.Method == method {
			params = append(params, string(message.Params))
		}
	}
	return params
}

// Stderr returns the server's log so far.
func (h *Host) Stderr() string { return h.stderr.String() }

// Close ends the server's input and waits for it to exit.
func (h *Host) Close() error {
	_ = h.input.Close()
	return h.Wait()
}

// Wait waits for the server to exit.
func (h *Host) Wait() error {
	select {
	case <-h.ended:
		return h.wait()
	case <-time.After(Patience):
		return fmt.Errorf("the server's output is still open after %s", Patience)
	}
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(data)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
