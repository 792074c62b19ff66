//go:build unix

package sandbox_test

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

// startScript returns a script's output, which ends only when every process that holds it has.
func startScript(t *testing.T, script string) (*sandbox.Process, *bufio.Reader) {
	t.Helper()
	output, input, err := os.Pipe()
	testkit.Must(t, err)
	defer input.Close()
	t.Cleanup(func() { output.Close() })
	testkit.Must(t, output.SetReadDeadline(time.Now().Add(testkit.Patience)))
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Stdout, cmd.Dir, cmd.Env = input, "/", []string{"GREETING=hello", "PATH=" + os.Getenv("PATH")}
	process, err := sandbox.StartProcess(cmd)
	testkit.Must(t, err)
	t.Cleanup(process.Kill)
	return process, bufio.NewReader(output)
}

func remainingOutput(t *testing.T, output io.Reader) string {
	t.Helper()
	text, err := io.ReadAll(output)
	testkit.Must(t, err)
	return string(text)
}

func TestProcessExitEndsDescendants(t *testing.T) {
	process, output := startScript(t, `sleep 600 & echo "$GREETING $PWD $MCPBRIDGE_INTERNAL_ROLE"; exit 7`)
	code, err := process.Wait()
	testkit.Must(t, err)
	testkit.Equal(t, code, 7)
	testkit.Equal(t, remainingOutput(t, output), "hello / \n")
}

func TestProcessKillEndsTheTree(t *testing.T) {
	process, output := startScript(t, `trap '' TERM; (perl -MPOSIX -e 'setsid; $|=1; print "up\n"; sleep 600' &); sleep 600 | cat`)
	_, err := output.ReadString('\n')
	testkit.Must(t, err)
	process.Kill()
	process.Kill()
	code, _ := process.Wait()
	testkit.Equal(t, code, 137)
	testkit.Equal(t, remainingOutput(t, output), "")
}

func TestProcessAloneHoldsItsPipes(t *testing.T) {
	_, output := startScript(t, `exec >&-; sleep 600`)
	testkit.Equal(t, remainingOutput(t, output), "")
}

func TestProcessThatCannotStart(t *testing.T) {
	for _, cmd := range []*exec.Cmd{{Path: "/no/such/place"}, {Path: "/bin/sh", Dir: "/no/such/place"}} {
		_, err := sandbox.StartProcess(cmd)
		if !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("got %v", err)
		}
		testkit.Contains(t, err.Error(), "/no/such/place")
	}
}
