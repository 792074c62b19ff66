package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/builtins/files"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

func init() {
	suites["files"] = benchFiles
	suites["files-grep"] = benchGrepKinds
	suites["files-large"] = benchLargeTree
}

const (
	referenceFiles = "reference filesystem server"
	// wholeResults lets one result hold all that a peer's does.
	wholeResults = "--max-output=16000000"
)

// goSource returns the folder of Go's standard library, a real tree of some 11,000 files.
func goSource() string {
	root := must(exec.CommandContext(context.Background(), "go", "env", "GOROOT").Output())
	return must(filepath.EvalSymlinks(filepath.Join(strings.TrimSpace(string(root)), "src")))
}

// sourceText returns size bytes of real code.
func sourceText(size int) string {
	code := strings.ToValidUTF8(string(must(os.ReadFile(filepath.Join(goSource(), "net", "http", "server.go")))), "")
	return strings.ToValidUTF8(strings.Repeat(code, size/len(code)+1)[:size], "")
}

func benchFiles(b *bench) {
	root, source := b.folder("files"), goSource()
	at := func(name string) string { return filepath.Join(root, name) }
	for name, size := range map[string]int{"small.go": 4 << 10, "large.go": 1 << 20, "huge.go": 10 << 20} {
		check(os.WriteFile(at(name), []byte(sourceText(size)), 0o644))
	}
	for i := range 1000 {
		check(os.WriteFile(filepath.Join(b.folder("files/many"), fmt.Sprintf("entry-%04d.txt", i)), nil, 0o644))
	}
	ours := b.start(b.binary, "--fs-root", root, "--read-root", source, wholeResults)
	defer ours.stop()
	theirs := b.start(b.npm("mcp-server-filesystem"), root, source)
	defer theirs.stop()
	compare := func(work string, runs int, goal float64, ours, theirs func()) {
		times := medians(runs, ours, theirs)
		b.report(row{work: work, ours: times[0], peer: referenceFiles, theirs: times[1], atLeast: goal})
	}
	same := func(work string, runs int, goal float64, ourTool, theirTool string, arguments params, want string) {
		compare(work, runs, goal, ours.caller(ourTool, arguments, want), theirs.caller(theirTool, arguments, want))
	}
	same("Read 4 KB, in a new server", sessionCalls, 4.5, "read_file", "read_text_file", params{"path": at("small.go")}, "package http")
	same("List 1,000 entries, in a new server", sessionCalls, 2.5, "list_directory", "list_directory", params{"path": at("many")}, "entry-0999.txt")
	same("Read 4 KB", 3000, 4.5, "read_file", "read_text_file", params{"path": at("small.go")}, "package http")
	same("Read 1 MB in one result", 100, 4.5, "read_file", "read_text_file", params{"path": at("large.go")}, "func Serve(")
	same("Read 10 MB in one result", 15, 0, "read_file", "read_text_file", params{"path": at("huge.go")}, "func Serve(")
	same("List 1,000 entries", 500, 2.5, "list_directory", "list_directory", params{"path": at("many")}, "entry-0999.txt")
	same("Find by glob in Go's source tree", 10, 10, "find_files", "search_files", params{"path": source, "pattern": "**/*_test.go"}, "zip/reader_test.go")
	same("Write 1 MB; ours syncs and keeps a copy", 50, 0.5, "write_file", "write_file", params{"path": at("written.go"), "content": sourceText(1 << 20)}, "written.go")
	compare("Edit a line of 1 MB; ours syncs and keeps a copy", 20, 0, ours.editor(at("ours.go")), theirs.editor(at("theirs.go")))
	b.compareGrep("Grep in that tree", ours, source, 1/1.3, "func NewReaderSize", "bufio.go")

	inProcess := bridge.NewServer(bridge.Options{})
	inProcess.Add(files.Tools(must(sandbox.NewRoots(sandbox.RootOptions{Read: []string{root}})), files.Options{})...)
	b.report(row{work: "Read 4 KB through the Go API", ours: medians(5000, func() {
		request := bridge.Request{Tool: "read_file", Arguments: bridge.JSON(`{"path":"small.go"}`)}
		mustHold(must(inProcess.Call(context.Background(), request)).Text, "package http")
	})[0]})
	b.report(row{work: "Read 4 KB with `call`", ours: medians(50, func() {
		mustHold(string(must(b.command(b.binary, "call", "read_file", "path=small.go", "--fs-root", root).Output())), "package http")
	})[0]})
}

func mustHold(text, want string) {
	if !strings.Contains(text, want) {
		log.Panicf("no %q in %.300s", want, text)
	}
}

// editor makes a file of 1 MB, and returns a function that changes a line of it there and back.
func (s *server) editor(path string) func() {
	check(os.WriteFile(path, []byte(sourceText(1<<19)+"\nlevel = 0\n"+sourceText(1<<19)), 0o644))
	level := 0
	return func() {
		edits := []params{{"oldText": fmt.Sprint("level = ", level), "newText": fmt.Sprint("level = ", 1-level)}}
		expect("edit_file", s.request("tools/call", must(json.Marshal(params{"name": "edit_file", "arguments": params{"path": path, "edits": edits}}))), "+level")
		level = 1 - level
	}
}

// compareGrep times one search beside ripgrep, which is told to look at the same files.
func (b *bench) compareGrep(work string, ours *server, folder string, goal float64, pattern, want string) {
	ripgrep := func() {
		if found := must(b.command("rg", "--hidden", "--no-require-git", "--line-number", "--regexp", pattern, folder).Output()); !bytes.Contains(found, []byte(want)) {
			log.Panicf("ripgrep did not find %q", want)
		}
	}
	times := medians(15, ours.caller("grep", params{"path": folder, "pattern": pattern}, want), ripgrep)
	b.report(row{work: work, ours: times[0], peer: "ripgrep", theirs: times[1], atLeast: goal})
}

func benchGrepKinds(b *bench) {
	source := goSource()
	ours := b.start(b.binary, "--read-root", source, wholeResults)
	defer ours.stop()
	b.compareGrep("Grep Go's source tree in any letter case", ours, source, 1/1.3, "(?i)deadline exceeded", "context.go")
	b.compareGrep("Grep it with no literal", ours, source, 1/1.3, `[a-z]{11}[A-Z][a-z]{11}`, ".go")
	b.compareGrep("Grep it for one of three words", ours, source, 0, `TODO|FIXME|deprecated`, "server.go")
	b.compareGrep("Grep it for a common word", ours, source, 0, `func \w+\(`, "server.go")
}

func benchLargeTree(b *bench) {
	root, code := b.folder("large-tree"), sourceText(1<<20)
	defer os.RemoveAll(root)
	var rules strings.Builder // as long as the usual templates
	for i := range 40 {
		fmt.Fprintf(&rules, "*.tmp%d\ncache%[1]d/\n.tool%[1]d/*\nout%[1]d-*\n", i)
	}
	check(os.WriteFile(filepath.Join(root, ".gitignore"), []byte(rules.String()), 0o644))
	for folder := range 10000 {
		path := b.folder(fmt.Sprintf("large-tree/area%02d/part%02d/unit%d", folder/500, folder/10%50, folder%10))
		for file := range 20 {
			text := code[(folder*20+file)*5:][:1000] + fmt.Sprintf("\n// serial %d-%d.\n", folder, file)
			check(os.WriteFile(filepath.Join(path, fmt.Sprintf("file%d-%d.go", folder, file)), []byte(text), 0o644))
		}
	}
	ours := b.start(b.binary, "--read-root", root)
	defer ours.stop()
	times := medians(5, ours.caller("find_files", params{"pattern": "file9999-*"}, "file9999-19.go"), func() {
		mustHold(string(must(b.command("rg", "--hidden", "--no-require-git", "--files", "--glob", "file9999-*", root).Output())), "file9999-19.go")
	})
	b.report(row{work: "Find by glob in 200,000 files", ours: times[0], peer: "ripgrep", theirs: times[1], atLeast: 1 / 1.3})
	b.compareGrep("Grep 200,000 files", ours, root, 1/1.3, "serial 9999-19", "file9999-19.go")
	b.report(row{work: "First page of all 200,000", ours: medians(20, ours.caller("find_files", params{"pattern": "*.go"}, "file0-0.go"))[0]})
	b.report(row{work: "Peak memory for those", ours: ours.memory("VmHWM")})
}
