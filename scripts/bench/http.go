package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"
)

// httpClient is one client of a Streamable HTTP server, with a session and a connection of its own.
type httpClient struct {
	url, session string
	client       *http.Client
	lastID       int
	body         bytes.Buffer
}

var lastPort = 8100 // the benchmark has a network namespace to itself

// listen starts a server whose arguments name the port as given, and returns its URL.
func listen(command func(port string) *exec.Cmd) (url string, stop func()) {
	lastPort++
	process := command(fmt.Sprint(lastPort))
	must(process.StdinPipe()) // supergateway exits when its input ends
	check(process.Start())
	address := fmt.Sprint("127.0.0.1:", lastPort)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			check(connection.Close())
			break
		} else if time.Now().After(deadline) {
			log.Panic(err)
		}
	}
	return "http://" + address + "/mcp", func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	}
}

// serveHTTP starts mcpbridge on HTTP, with no limit on the rate to get in the way.
func (b *bench) serveHTTP(args ...string) (url string, stop func()) {
	return listen(func(port string) *exec.Cmd {
		return b.command(b.binary, append([]string{"--http", port, "--no-auth", "--http-rate", "1000000"}, args...)...)
	})
}

func connectHTTP(url string) *httpClient {
	c := &httpClient{url: url, client: &http.Client{Transport: new(http.Transport)}}
	c.request("initialize", must(json.Marshal(initializeParams)))
	c.post([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	return c
}

func (c *httpClient) post(message []byte) []byte {
	request := must(http.NewRequest(http.MethodPost, c.url, bytes.NewReader(message)))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	if c.session != "" {
		request.Header.Set("Mcp-Session-Id", c.session)
	}
	response, err := c.client.Do(request)
	check(err)
	defer response.Body.Close()
	c.body.Reset()
	if must(io.Copy(&c.body, response.Body)); response.StatusCode >= http.StatusMultipleChoices {
		log.Panicf("HTTP %d: %s", response.StatusCode, &c.body)
	}
	if c.session == "" {
		c.session = response.Header.Get("Mcp-Session-Id")
	}
	if response.Header.Get("Content-Type") == "application/json" {
		return c.body.Bytes()
	}
	_, event, _ := bytes.Cut(c.body.Bytes(), []byte("data: "))
	return event
}

func (c *httpClient) request(method string, encodedParams []byte) []byte {
	c.lastID++
	return c.post(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, c.lastID, method, encodedParams))
}

// throughput has clients call at once for a while, checks every answer, and returns calls a second.
func throughput(url string, clients int, tool string, arguments params, want string) figure {
	const period = 3 * time.Second
	encoded := must(json.Marshal(params{"name": tool, "arguments": arguments}))
	connected := make([]*httpClient, clients)
	for i := range connected {
		connected[i] = connectHTTP(url)
		for range 2000 / clients {
			connected[i].request("tools/call", encoded)
		}
	}
	var calls atomic.Int64
	var running sync.WaitGroup
	started := time.Now()
	for _, c := range connected {
		running.Go(func() {
			for ; time.Since(started) < period; calls.Add(1) {
				expect(tool, c.request("tools/call", encoded), want)
			}
		})
	}
	running.Wait()
	return figure{float64(calls.Load()) / time.Since(started).Seconds(), "calls/s"}
}
