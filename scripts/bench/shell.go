package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/builtins/shell"
)

func init() { suites["shell"] = benchShell }

func benchShell(b *bench) {
	project := b.folder("shell-project")
	check(b.command("git", "init", "-q", project).Run())
	check(os.WriteFile(filepath.Join(project, ".env"), []byte("TOKEN=made-up\n"), 0o600))
	flags := []string{"--allow-shell", "--fs-root", project}
	const peer, succeeded = "bubblewrap alone", "[exit code: 0]"
	bubblewrap := func(script string) func() {
		return func() {
			check(b.command("bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc",
				"--tmpfs", "/tmp", "--bind", project, project, "sh", "-c", script).Run())
		}
	}

	ours := b.start(b.binary, flags...)
	defer ours.stop()
	own := bridge.NewServer(bridge.Options{})
	library := must(shell.New(shellOptions(project)))
	defer library.Close()
	own.Add(library.Tools()...)
	times := medians(300, bubblewrap("true"), ours.caller("shell", params{"command": "true"}, succeeded), func() {
		if result := must(own.Call(context.Background(), bridge.Request{Tool: "shell", Arguments: bridge.JSON(`{"command":"true"}`)})); result.IsError {
			log.Panic(result.Text)
		}
	})
	b.report(row{work: "Sandboxed `true`, stdio", ours: times[1], peer: peer, theirs: times[0], atLeast: 1})
	b.report(row{work: "Sandboxed `true`, Go API", ours: times[2], peer: peer, theirs: times[0]})
	oneCall := medians(30, func() {
		check(b.command(b.binary, append([]string{"call", "shell", "command=true"}, flags...)...).Run())
	})
	b.report(row{work: "Sandboxed `true`, `mcpbridge call` with its self-test", ours: oneCall[0]})

	const flood = `head -c 600000000 /dev/zero | tr '\0' x`
	times = medians(1, bubblewrap(flood+" | cat >/dev/null"), ours.caller("shell", params{"command": flood, "wait": 50}, succeeded))
	b.report(row{work: "600 MB of output", ours: times[1], peer: "bubblewrap, discarding it", theirs: times[0]})
	b.report(row{work: "Peak memory then", ours: ours.memory("VmHWM"), atMost: figure{50, "MB"}})

	large := b.folder("shell-large")
	for i := range 10_000 {
		folder := filepath.Join(large, fmt.Sprint(i/100), fmt.Sprint(i))
		check(os.MkdirAll(folder, 0o755))
		check(os.WriteFile(filepath.Join(folder, "file.go"), nil, 0o644))
	}
	time.Sleep(100 * time.Millisecond) // a folder that has only just changed is not cached
	inLarge := b.start(b.binary, "--allow-shell", "--fs-root", large)
	defer inLarge.stop()
	b.report(row{work: "Sandboxed `true` in a root of 10,000 folders", ours: medians(30, inLarge.caller("shell", params{"command": "true"}, succeeded))[0]})

	with, _ := b.startUp(100, "shell_job", b.binary, flags...)
	without, _ := b.startUp(100, "fetch_url", b.binary, flags[1:]...)
	b.report(row{work: "Spawn to `tools/list` with the shell", ours: with, peer: "mcpbridge without it", theirs: without, atMost: figure{8, "ms"}})
}

func shellOptions(root string) (options shell.Options) {
	options.Sandbox.Roots.Write = []string{root}
	return options
}
