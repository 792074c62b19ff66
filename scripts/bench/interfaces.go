package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/builtins/fetch"
	"github.com/mcpbridge/mcpbridge/builtins/files"
	"github.com/mcpbridge/mcpbridge/builtins/search"
	"github.com/mcpbridge/mcpbridge/builtins/shell"
	"github.com/mcpbridge/mcpbridge/builtins/sqlite"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

func init() { suites["whole"] = benchInterfaces }

// job is one tool's work at some size. Its arguments may differ with each call, so that no cache answers.
type job struct {
	about, tool, want string
	arguments         func(call int) params
}

func jobsOfSize(times int, root, site string) []job {
	fixed := func(arguments params) func(int) params { return func(int) params { return arguments } }
	text := strings.Repeat("func add(a, b int) int { return a + b }\n", 250*times)
	tree := fmt.Sprint("tree", times)
	check(os.MkdirAll(filepath.Join(root, tree), 0o755))
	for i := range 100 * times {
		check(os.WriteFile(filepath.Join(root, tree, fmt.Sprintf("file%d.go", i)), fmt.Appendf(nil, "%s// mark%d\n", text[:4000], i), 0o644))
	}
	file := fmt.Sprint("text", times)
	check(os.WriteFile(filepath.Join(root, file), []byte(text+"marker 0\n"), 0o644))
	rows := fmt.Sprintf("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n LIMIT %d) SELECT i, 'name ' || i FROM n", 100*times)
	marker := 0
	return []job{
		{fmt.Sprintf("a page of %d KB", 50*times), "fetch_url", "Section 7", func(call int) params { return params{"url": fmt.Sprintf("%s/page?size=%d&call=%d", site, times, call)} }},
		{fmt.Sprintf("%d hits", 2*times), "web_search", "[2]", func(call int) params { return params{"query": fmt.Sprint("q", call), "max_results": 2 * times} }},
		{fmt.Sprintf("%d KB", 10*times), "read_file", "marker", fixed(params{"path": file})},
		{fmt.Sprintf("%d KB", 10*times), "write_file", "written", func(call int) params { return params{"path": "written", "content": fmt.Sprint(text, call)} }},
		{fmt.Sprintf("%d KB", 10*times), "edit_file", "+marker", func(int) params {
			marker++
			return params{"path": file, "edits": []params{{"oldText": fmt.Sprint("marker ", marker-1), "newText": fmt.Sprint("marker ", marker)}}}
		}},
		{fmt.Sprintf("%d files", 100*times), "list_directory", "file7.go", fixed(params{"path": tree})},
		{fmt.Sprintf("%d files", 100*times), "find_files", "file7.go", fixed(params{"path": tree, "pattern": "*7.go"})},
		{fmt.Sprintf("%d files", 100*times), "grep", "file7.go", fixed(params{"path": tree, "pattern": `mark7\b`})},
		{fmt.Sprintf("%d rows", 100*times), "sqlite_query", "name 7", fixed(params{"sql": rows, "max_rows": 100 * times})},
		{fmt.Sprintf("%d rows", 100*times), "sqlite_execute", "", fixed(params{"sql": "CREATE TABLE IF NOT EXISTS t(i, name); DELETE FROM t; INSERT INTO t " + rows})},
		{fmt.Sprintf("%d lines", 1000*times), "shell", "exit code: 0", fixed(params{"command": fmt.Sprint("seq ", 1000*times)})},
	}
}

// interfaceSite serves a generated manual, and a SearXNG instance's results.
func interfaceSite(w http.ResponseWriter, r *http.Request) {
	var body bytes.Buffer
	if r.URL.Path != "/page" {
		for i := range 20 {
			fmt.Fprintf(&body, `,{"title":"Hit %d","url":"https://example.com/%[1]d","content":"Something about the hit."}`, i)
		}
		fmt.Fprintf(w, `{"results":[%s]}`, body.Bytes()[1:])
		return
	}
	size := 50000 * must(strconv.Atoi(r.FormValue("size")))
	for i := 0; body.Len() < size; i++ {
		fmt.Fprintf(&body, `<section><h2>Section %d</h2><p>Call <code>open</code> with <a href="/paths">a path</a>, and it returns a file, or else the reason why not.</p><pre>open(%[1]d)</pre></section>`, i)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprintf(w, "<title>Manual</title><main>%s</main>", &body)
}

// benchInterfaces times each tool through each way in, with every group enabled.
func benchInterfaces(b *bench) {
	const maxOutput = 1 << 20
	site := httptest.NewServer(http.HandlerFunc(interfaceSite))
	defer site.Close()
	root, database, siteHost := b.folder("ways"), filepath.Join(b.folder("ways-db"), "app.db"), strings.TrimPrefix(site.URL, "http://")
	check(os.WriteFile(database, nil, 0o644))
	flags := []string{
		"--fs-root", root, "--sqlite", database, "--sqlite-write", "--allow-shell", "--allow-host", siteHost,
		"--search-url", site.URL, "--max-output", fmt.Sprint(maxOutput),
	}
	overStdio := b.start(b.binary, flags...)
	defer overStdio.stop()
	url, stop := b.serveHTTP(flags...)
	defer stop()
	overHTTP := connectHTTP(url)

	inProcess := bridge.NewServer(bridge.Options{MaxOutput: maxOutput})
	roots := sandbox.RootOptions{Write: []string{root}}
	databases := must(sqlite.Open([]string{database}, sqlite.Options{Write: true}))
	defer databases.Close()
	commands := must(shell.New(shell.Options{Sandbox: sandbox.ConfineOptions{Roots: roots}}))
	defer commands.Close()
	inProcess.Add(slices.Concat(
		fetch.Tools(fetch.Options{Network: must(sandbox.NewNetwork([]string{siteHost}, nil))}), search.Tools(search.Options{URL: site.URL}),
		files.Tools(must(sandbox.NewRoots(roots)), files.Options{}), databases.Tools(), commands.Tools(),
	)...)

	fmt.Println("\n| Tool | Size | Go API | stdio | HTTP | `call` |\n|---|---|--:|--:|--:|--:|")
	usual, large := jobsOfSize(1, root, site.URL), jobsOfSize(10, root, site.URL)
	calls := 0
	for i := range usual {
		for _, j := range []job{usual[i], large[i]} {
			arguments := func() json.RawMessage {
				calls++
				return must(json.Marshal(j.arguments(calls)))
			}
			through := func(request func(string, []byte) []byte) func() {
				send := func() []byte {
					return request("tools/call", fmt.Appendf(nil, `{"name":%q,"arguments":%s}`, j.tool, arguments()))
				}
				expect(j.tool, send(), j.want)
				return func() { send() }
			}
			times := medians(50, func() {
				if result := must(inProcess.Call(context.Background(), bridge.Request{Tool: j.tool, Arguments: bridge.JSON(arguments())})); result.IsError {
					log.Panic(result.Text)
				}
			}, through(overStdio.request), through(overHTTP.request), func() {
				command := b.command(b.binary, append([]string{"call", j.tool, "-"}, flags...)...)
				command.Stdin = bytes.NewReader(arguments())
				must(command.Output())
			})
			fmt.Printf("| `%s` | %s | %s | %s | %s | %s |\n", j.tool, j.about, times[0], times[1], times[2], times[3])
		}
	}
}
