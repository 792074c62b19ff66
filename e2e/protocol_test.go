//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const (
	listLine  = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	blockLine = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"block"}}`
)

func ownServer(t *testing.T) string { return testkit.Build(t, "e2e/testdata/ownserver") }

func TestOneEchoedLineIsAnsweredInFull(t *testing.T) {
	t.Parallel()
	slow := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ext_f__slow","arguments":{"steps":3}}}`
	for line, want := range map[string]string{listLine: "ext_f__add", slow: "finished"} {
		outcome := testkit.NewUser(t).Pipe(line+"\n", mounting(t, args{"f": newFixture(t).child()})...)
		testkit.Equal(t, outcome.Code, 0)
		testkit.Contains(t, outcome.Stdout, want)
	}
}

func TestBadLinesDoNotStopGoodOnes(t *testing.T) {
	t.Parallel()
	lines := strings.Split(testkit.NewUser(t).Pipe("{oops\r\n\r\n"+listLine+"\r\n").Stdout, "\n")
	testkit.Equal(t, len(lines), 3)
	testkit.Contains(t, lines[0], "-32700")
	testkit.Contains(t, lines[1], `"id":1,"result":{"tools"`)
}

func TestAHugeLineIsRefusedInBoundedMemory(t *testing.T) {
	t.Parallel()
	host := testkit.NewUser(t).Serve()
	host.Write(`{"method":"tools/call","params":{"name":"`)
	for range 200 {
		host.Write(strings.Repeat("x", 1<<20))
	}
	host.Write(`"},"jsonrpc":"2.0","id":77}` + "\n")
	testkit.Contains(t, host.Request("tools/list", nil).Line, `"tools"`)
	testkit.Contains(t, host.Seen()[0].Line, `"id":77`, "32 MiB")
	if peak := statusField(host.Process.Process.Pid, "VmHWM"); peak == 0 && runtime.GOOS == "linux" || peak > 150<<10 && !testing.Short() {
		t.Errorf("a peak of %d KB", peak)
	}
}

// statusField reads a number from a process's status, or 0 where there is no /proc.
func statusField(pid int, name string) (value int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), name+":")
	_, _ = fmt.Sscan(rest, &value)
	return value
}

func TestOnlyJSONRPCReachesStdout(t *testing.T) {
	t.Parallel()
	host := testkit.Start(t, exec.Command(ownServer(t)))
	testkit.Equal(t, host.Text("print", nil), "printed")
	testkit.Must(t, host.Close())
	testkit.Equal(t, len(host.Seen()), 1)
	testkit.Contains(t, host.Stderr(), "through os.Stdout", "through the descriptor")
}

func TestSIGTERMEndsCallsCleanly(t *testing.T) {
	t.Parallel()
	host := testkit.Start(t, exec.Command(ownServer(t)))
	host.Write(blockLine + "\n")
	testkit.Eventually(t, "the call runs", func() bool { return strings.Contains(host.Stderr(), "blocking") })
	testkit.Must(t, host.Process.Process.Signal(syscall.SIGTERM))
	testkit.Must(t, host.Wait())
	testkit.Contains(t, host.Stderr(), "cleaned up")
}

func TestADeadHostEndsTheServer(t *testing.T) {
	t.Parallel()
	// The shell is the host. Either its pipes close, or it dies and they stay open.
	for _, die := range []func(*exec.Cmd, io.Closer) error{
		func(_ *exec.Cmd, output io.Closer) error { return output.Close() },
		func(host *exec.Cmd, _ io.Closer) error { return host.Process.Kill() },
	} {
		host := exec.Command("sh", "-c", `echo "$1" | "$0"; true`, ownServer(t), blockLine)
		output, err := host.StdoutPipe()
		testkit.Must(t, err)
		log, err := host.StderrPipe()
		testkit.Must(t, err)
		testkit.Must(t, host.Start())
		lines := bufio.NewReader(log)
		_, err = lines.ReadString('\n')
		testkit.Must(t, err)
		testkit.Must(t, die(host, output))
		rest, err := io.ReadAll(lines) // ends when the server does
		testkit.Must(t, err)
		testkit.Equal(t, string(rest), "cleaned up\n")
		_ = host.Wait()
	}
}

func TestServingHTTP(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	host := user.Serve("--http", "127.0.0.1:0")
	testkit.Eventually(t, "it listens", func() bool { return strings.Contains(host.Stderr(), "/mcp\n") })
	lines := strings.Split(host.Stderr(), "\n")
	lastWord := func(line string) string { return line[strings.LastIndex(line, " ")+1:] }
	flags := mounting(t, args{"team": args{"url": lastWord(lines[1]), "headers": args{"Authorization": "Bearer " + lastWord(lines[0])}}})
	testkit.Contains(t, user.MustRun(append(flags, "call", "list_mcp_tools")...), "team: running")
	testkit.Must(t, host.Process.Process.Signal(syscall.SIGTERM))
	testkit.Must(t, host.Wait())
}
