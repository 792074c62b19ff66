//go:build unix

package shell_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/builtins/shell"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

type args = testkit.Args

// TestMain gives the tests a home folder of their own.
func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	os.Setenv("HOME", home)
	os.Setenv("XDG_CACHE_HOME", filepath.Join(home, ".cache"))
	m.Run()
}

func connect(t *testing.T, limits bridge.Options) (host *testkit.Host, root string) {
	t.Helper()
	t.Parallel()
	root, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	var options shell.Options
	options.Sandbox.Roots.Write = []string{root}
	s, err := shell.New(options)
	testkit.Must(t, err)
	t.Cleanup(s.Close)
	return testkit.ConnectTools(t, limits, s.Tools()...), root
}

func find(t *testing.T, pattern, text string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("no %s in %.2000q", pattern, text)
	}
	return match[1]
}

func jobIn(t *testing.T, text string) string {
	t.Helper()
	return find(t, `job=(\w+)`, text)
}

// pollUntil gathers a job's results until they hold want.
func pollUntil(t *testing.T, host *testkit.Host, first, want string) string {
	t.Helper()
	job, all := jobIn(t, first), first
	testkit.Eventually(t, "the job prints "+want, func() bool {
		if !strings.Contains(all, want) {
			all += host.Call("shell_job", args{"job": job, "wait": 0.05}).Text
		}
		return strings.Contains(all, want)
	})
	return all
}

func TestCommands(t *testing.T) {
	host, root := connect(t, bridge.Options{})
	testkit.WriteFile(t, filepath.Join(root, "a folder", "file"), "")
	for _, c := range []struct {
		args args
		want string
	}{
		{args{"command": "true"}, ""},
		{args{"command": `printf 'b\na b\n' | sort > "my file"; cat <'my file'`}, "a b\nb\n"},
		{args{"command": "echo 1; echo 2 >&2; echo 3 >/dev/stdout; printf 4 >/dev/stderr"}, "1\n2\n3\n4\n"},
		{args{"command": "cat"}, ""},
		{args{"command": "cat", "stdin": "one\n$two"}, "one\n$two\n"},
		{args{"command": "wc -c | tr -d ' '", "stdin": strings.Repeat("x", 3_000_000)}, "3000000\n"},
		{args{"command": "echo unread", "stdin": strings.Repeat("x", 3_000_000)}, "unread\n"},
		{args{"command": "pwd"}, root + "\n"},
		{args{"command": "ls", "cwd": "a folder"}, "file\n"},
		{args{"command": "yes | head -1"}, "y\n"},
		{args{"command": "{ true </dev/tty; } 2>/dev/null || echo no terminal"}, "no terminal\n"},
		{args{"command": `printf '\033[1;31mred\033[0m\n10%%\r100%%\ncaf\351\n'`}, "red\n100%\ncaf\uFFFD\n"},
		{args{"command": "echo quick", "wait": 1e300}, "quick\n"},
	} {
		testkit.Equal(t, host.Text("shell", c.args), c.want+"[exit code: 0]")
	}
	testkit.Equal(t, host.Fails("shell", args{"command": "echo oops; exit 3"}), "oops\n[exit code: 3]")
	testkit.Equal(t, host.Fails("shell", args{"command": "kill -9 $$"}), "[exit code: 137]")
	testkit.Equal(t, host.Text("shell_job", nil), "There are no jobs.")

	scratch, _, _ := strings.Cut(host.Text("shell", args{"command": "mktemp -d $TMPDIR/x.XXXXXX"}), "\n")
	testkit.Contains(t, host.Text("shell", args{"command": "pwd", "cwd": scratch}), scratch)
}

func TestBadInput(t *testing.T) {
	host, _ := connect(t, bridge.Options{})
	host.Fails("shell", args{"command": " "}, "empty")
	host.Fails("shell", args{"command": "echo \x00"}, "NUL")
	host.Fails("shell", args{"command": ": " + strings.Repeat("x", 128_000)}, "limit is 128000", "stdin")
	host.Text("shell", args{"command": ": " + strings.Repeat("x", 127_998)})
	host.Fails("shell", args{"command": "true", "cwd": "missing"}, "missing is not a folder")
	host.Fails("shell", args{"command": "true", "cwd": t.TempDir()}, "outside the roots", "--fs-root")
	host.Fails("shell", args{"command": "true", "timeout": 120000}, "86400")
	host.Fails("shell_job", args{"job": "nope"}, "no job")
	host.Fails("shell_job", args{"kill": true}, "name the job")
}

func TestJobTakesInput(t *testing.T) {
	host, _ := connect(t, bridge.Options{})
	first := host.Text("shell", args{"command": `read a; printf "$a? "; read b; echo "got $b"; cat; exit 4`, "stdin": "name\n", "wait": 0})
	job := jobIn(t, first)
	pollUntil(t, host, first, "name? \n[running: job="+job+"]")
	testkit.Contains(t, host.Text("shell_job", nil), job+"  running", "read a;")
	testkit.Equal(t, host.Fails("shell_job", args{"job": job, "input": "Ada\nrest\x04", "wait": 50}), "got Ada\nrest\n[exit code: 4]")
	host.Fails("shell_job", args{"job": job, "input": "late"}, "no more input")
	testkit.Equal(t, host.Fails("shell_job", args{"job": job}), "[exit code: 4]")
}

func TestJobThatEndedBeforeItWasPolled(t *testing.T) {
	host, root := connect(t, bridge.Options{})
	job := jobIn(t, host.Text("shell", args{"command": "until [ -e go ]; do sleep 0.01; done; echo done; exit 2", "wait": 0.05}))
	host.Fails("shell_job", args{"job": job, "input": "x"}, "wait 0")
	testkit.WriteFile(t, filepath.Join(root, "go"), "")
	testkit.Eventually(t, "it ends", func() bool { return strings.Contains(host.Text("shell_job", nil), "exit code 2") })
	testkit.Equal(t, host.Fails("shell_job", args{"job": job}), "done\n[exit code: 2]")
}

func TestBackgroundProcessesBecomeAJob(t *testing.T) {
	host, _ := connect(t, bridge.Options{})
	text := host.Text("shell", args{"command": "sleep 600 & echo ok"})
	job := jobIn(t, text)
	testkit.Equal(t, text, "ok\n[background processes go on as job="+job+"]\n[exit code: 0]")
	testkit.Equal(t, host.Text("shell_job", args{"job": job, "wait": 0}), "[running: job="+job+"]")
	testkit.Equal(t, host.Text("shell_job", args{"job": job, "kill": true}), "[killed]\n[exit code: 0]")
}

func TestTimeout(t *testing.T) {
	host, _ := connect(t, bridge.Options{})
	host.Fails("shell", args{"command": "sleep 600", "timeout": 0.2, "wait": 0.2}, "[stopped at the timeout of 200ms]\n[exit code: ")
	job := jobIn(t, host.Text("shell", args{"command": "sleep 600", "timeout": 2, "wait": 0}))
	host.Fails("shell_job", args{"job": job, "wait": 50}, "timeout of 2s")
}

func TestProgress(t *testing.T) {
	host, _ := connect(t, bridge.Options{})
	id := host.Begin("tools/call", args{"name": "shell", "arguments": args{"command": `printf 'one\n10%%\r20%%'; sleep 600`}, "_meta": args{"progressToken": "p"}})
	testkit.Eventually(t, "progress shows the latest line", func() bool {
		return strings.Contains(strings.Join(host.Notifications("notifications/progress"), ""), `s: 20%"`)
	})
	host.Cancel(id)
	testkit.Eventually(t, "the job is gone", func() bool { return host.Text("shell_job", nil) == "There are no jobs." })
}

func TestJobsAreBounded(t *testing.T) {
	if testing.Short() {
		t.Skip("starts many processes")
	}
	host, _ := connect(t, bridge.Options{})
	jobs := make([]string, 64)
	var calls sync.WaitGroup
	for i := range jobs {
		calls.Go(func() { jobs[i] = host.Text("shell", args{"command": "cat", "wait": 0}) })
	}
	calls.Wait()
	host.Fails("shell", args{"command": "true"}, "64 jobs are running", "shell_job")
	for _, text := range jobs {
		host.Text("shell_job", args{"job": jobIn(t, text), "kill": true})
	}
	testkit.Eventually(t, "old jobs are dropped", func() bool { return strings.Count(host.Text("shell_job", nil), "exit code") == 32 })
}

func TestLongOutputPagesToTheWhole(t *testing.T) {
	for _, limit := range []int{1000, 24000, 500_000} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			host, root := connect(t, bridge.Options{MaxOutput: limit})
			var whole strings.Builder
			for i := 0; whole.Len() < 700_000; i++ {
				fmt.Fprintf(&whole, "%d %s\n", i, strings.Repeat("あ", i%700))
			}
			testkit.WriteFile(t, filepath.Join(root, "long"), whole.String())
			text := host.Text("shell", args{"command": "cat long"})
			head, rest, _ := strings.Cut(strings.TrimSuffix(text, "[exit code: 0]"), "[omitted: ")
			_, tail, _ := strings.Cut(rest, "]\n")
			pages := host.Pages("shell_job", args{"job": jobIn(t, text), "cursor": find(t, `cursor=(\w+)`, text)})
			paged := strings.TrimSuffix(strings.Join(pages, ""), "[exit code: 0]")
			if len(text) > limit || len(tail) < limit/20 || !strings.HasSuffix(whole.String(), tail) ||
				head+paged != whole.String() && strings.TrimSuffix(head, "\n")+paged != whole.String() {
				t.Errorf("a result of %d bytes, with a head of %d and a tail of %d, and %d in pages", len(text), len(head), len(tail), len(paged))
			}
			testkit.Equal(t, find(t, `omitted: (\d+)`, text), fmt.Sprint(len(paged)-len(tail)))
			host.Fails("shell_job", args{"job": jobIn(t, text), "cursor": "at99999999"}, "does not belong")
		})
	}
}

func TestOutputPastTheCap(t *testing.T) {
	host, _ := connect(t, bridge.Options{})
	text := host.Text("shell", args{"command": `echo first; head -c 11000000 /dev/zero | tr '\0' x; echo last`, "wait": 50})
	testkit.Contains(t, text, "first\nxxx", "up to 10 MB]\nxxx", "xxxlast\n[exit code: 0]")
	rest := strings.Join(host.Pages("shell_job", args{"job": jobIn(t, text), "cursor": "at9999000"}), "")
	testkit.Contains(t, rest, "xxxlast\n[exit code: 0]")
	lost := find(t, `^x{1000}\n\[not kept: (\d+) bytes\]\nx`, rest)
	testkit.Equal(t, lost, fmt.Sprint(11_000_006-9_999_000-strings.Count(rest, "x")+strings.Count("[exit code: 0]", "x")))
}

func TestDefinitions(t *testing.T) {
	s, err := shell.New(shell.Options{})
	testkit.Must(t, err)
	tools := s.Tools()
	testkit.Contains(t, tools[0].Description, "Sandbox: ", "Not covered: ")
	if size := len(tools[0].Definition()) + len(tools[1].Definition()); size > 1900 {
		t.Errorf("the definitions take %d bytes", size)
	}
}
