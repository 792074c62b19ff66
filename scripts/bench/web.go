package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/html"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/builtins/fetch"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

func init() { suites["web"] = benchWeb }

//go:embed web_defuddle.mjs
var defuddleLoop string

// peerStride is how many corpus pages there are for each that the slow peers get.
const peerStride = 6

// webBench serves pages on loopback, each under its index.
type webBench struct {
	*bench
	pages [][]byte
	site  string
	ours  *server
}

func benchWeb(b *bench) {
	w := &webBench{bench: b}
	if b.data != "" {
		for _, path := range must(filepath.Glob(filepath.Join(b.data, "corpus", "pages", "*.html.gz"))) {
			w.pages = append(w.pages, must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(path))))))))
		}
	}
	corpus := len(w.pages)
	w.pages = append(w.pages, referencePage(1), referencePage(500), referencePage(2000), referencePage(20000))
	site := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		page := w.pages[must(strconv.Atoi(request.URL.Path[1:]))]
		response.Header().Set("Content-Type", "text/html; charset=utf-8")
		response.Header().Set("Content-Length", strconv.Itoa(len(page)))
		response.Header().Set("Cache-Control", "no-store")
		_, _ = response.Write(page)
	}))
	defer site.Close()
	w.site, w.ours = site.URL, b.start(b.binary, "--allow-host", site.URL)
	defer w.ours.stop()

	if corpus > 0 {
		w.againstTheParser(corpus)
		w.againstPeers(corpus)
	}
	small := medians(500, w.ours.caller("fetch_url", params{"url": w.url(corpus)}, "Topic 0"))
	b.report(row{work: "Fetch a 1 KB page", ours: small[0]})
	found := medians(20, w.ours.caller("fetch_url", params{"url": w.url(corpus + 1), "find": "topic 321"}, "Topic 321"))
	b.report(row{work: "Fetch a 500 KB page with `find`", ours: found[0]})
	large := medians(3, w.ours.caller("fetch_url", params{"url": w.url(corpus + 2)}, "Topic 0"), w.ours.caller("fetch_url", params{"url": w.url(corpus + 3)}, "Topic 0"))
	b.report(row{work: "Fetch a 2 MB page", ours: large[0]})
	b.report(row{work: "Fetch a 20 MB page", ours: large[1]})
	b.report(row{work: "Peak memory then", ours: w.ours.memory("VmHWM")})
}

// referencePage has about a kilobyte for each topic.
func referencePage(topics int) []byte {
	page := []byte("<title>Reference</title><nav><a href=/>Home</a></nav><main>")
	for i := range topics {
		page = fmt.Appendf(page, "<h2 id=t%d>Topic %[1]d</h2><p>%s<a href=/t/%[1]d>More</a></p><pre>run(%[1]d)</pre>", i,
			strings.Repeat("Each call returns a <code>Result</code>, whose fields say what was done and what is left. ", 10))
	}
	return page
}

func (w *webBench) url(page int) string { return w.site + "/" + strconv.Itoa(page) }

// meanTimes gives each page to each contender in turn, and returns each one's mean time for a page.
func meanTimes(pages, stride int, contenders ...func(page int)) (means []figure) {
	totals, count := make([]time.Duration, len(contenders)), 0
	for _, run := range contenders {
		run(0)
	}
	for page := 0; page < pages; page, count = page+stride, count+1 {
		for i, run := range contenders {
			started := time.Now()
			run(page)
			totals[i] += time.Since(started)
		}
	}
	for _, total := range totals {
		means = append(means, elapsed(total/time.Duration(count)))
	}
	return means
}

func (w *webBench) againstTheParser(corpus int) {
	own := bridge.NewServer(bridge.Options{})
	own.Add(fetch.Tools(fetch.Options{Network: must(sandbox.NewNetwork([]string{w.site}, nil))})...)
	times := meanTimes(5*corpus, 1, func(page int) {
		must(html.ParseWithOptions(bytes.NewReader(w.pages[page%corpus]), html.ParseOptionEnableScripting(false)))
	}, func(page int) {
		arguments := must(json.Marshal(params{"url": w.url(page % corpus)}))
		if result := must(own.Call(context.Background(), bridge.Request{Tool: "fetch_url", Arguments: arguments})); result.IsError {
			log.Panic(result.Text)
		}
	})
	w.report(row{work: "Download and convert a corpus page, Go API", ours: times[1], peer: "the HTML parse alone", theirs: times[0], atLeast: 0.5})
}

func (w *webBench) againstPeers(corpus int) {
	python := w.start(w.conda("mcp-server-fetch"), "--ignore-robots-txt")
	defer python.stop()
	node := w.command(w.conda("node"), "--input-type=module", "--eval", defuddleLoop, filepath.Join(w.peers, "node_modules"))
	urls, lengths := must(node.StdinPipe()), bufio.NewReader(must(node.StdoutPipe()))
	check(node.Start())
	defer func() { _, _ = urls.Close(), node.Wait() }()

	through := func(s *server, tool, want string) func(int) {
		return func(page int) {
			response := s.request("tools/call", must(json.Marshal(params{"name": tool, "arguments": params{"url": w.url(page)}})))
			if !bytes.Contains(response, []byte(want)) {
				log.Panicf("%s failed on page %d: %.300s", tool, page, response)
			}
		}
	}
	// The peers go on compiling and collecting after they answer, so they get their turns afterwards.
	times := meanTimes(corpus, peerStride, through(w.ours, "fetch_url", "Content-Type: "), func(page int) {
		check(w.command(w.binary, "call", "fetch_url", "url="+w.url(page), "--allow-host", w.site).Run())
	})
	theirs := meanTimes(corpus, peerStride, through(python, "fetch", "Contents of "), func(page int) {
		must(fmt.Fprintln(urls, w.url(page)))
		must(lengths.ReadString('\n'))
	})
	w.report(row{work: "Fetch a corpus page, stdio", ours: times[0], peer: "mcp-server-fetch", theirs: theirs[0], atLeast: 50})
	w.report(row{work: "Fetch a corpus page, beside defuddle", ours: times[0], peer: "defuddle, in a warm process", theirs: theirs[1], atLeast: 50})
	w.report(row{work: "The same, `mcpbridge call`", ours: times[1]})
}
