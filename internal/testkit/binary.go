// Package testkit drives the real binary, or a server in memory, as a host would.
package testkit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience is how long a test waits for what should come at once. It is no speed goal.
const Patience = 60 * time.Second

var (
	binaryFolder string
	builds       sync.Map // package → func() (string, error)
)

// Main runs the tests of a package that uses Build, and cleans up after them.
func Main(m *testing.M) {
	var err error
	if binaryFolder, err = os.MkdirTemp("", "mcpbridge-test-"); err == nil {
		err = os.Chmod(binaryFolder, 0o755) // some tests run the binary as another user
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryFolder)
	m.Run()
}

// Build compiles a main package of this module once, with the race detector if the test has it.
func Build(t testing.TB, folder string) string {
	t.Helper()
	if binaryFolder == "" {
		t.Fatal("TestMain must call testkit.Main")
	}
	pkg := strings.TrimSuffix("github.com/mcpbridge/mcpbridge/"+folder, "/")
	build, _ := builds.LoadOrStore(pkg, sync.OnceValues(func() (string, error) {
		binary := filepath.Join(binaryFolder, filepath.Base(pkg))
		args := []string{"build", "-o", binary}
		if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			args = append(args, "-race")
		}
		if output, err := exec.CommandContext(context.Background(), "go", append(args, pkg)...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("building %s: %w\n%s", pkg, err, output)
		}
		return binary, nil
	}))
	binary, err := build.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// Binary returns the path of mcpbridge itself.
func Binary(t testing.TB) string {
	t.Helper()
	return Build(t, "")
}

// User is someone with an empty home folder and none of the machine's keys.
type User struct {
	Home string
	Dir  string   // the working folder
	Env  []string // later entries win

	t testing.TB
}

// NewUser makes a user, with extra variables as NAME=value.
func NewUser(t testing.TB, env ...string) *User {
	t.Helper()
	home := t.TempDir()
	return &User{t: t, Home: home, Dir: t.TempDir(), Env: append([]string{
		"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GORACE=halt_on_error=1 atexit_sleep_ms=0",
		"XDG_CONFIG_HOME=" + filepath.Join(home, ".config"),
		"XDG_CACHE_HOME=" + filepath.Join(home, ".cache"),
		"XDG_STATE_HOME=" + filepath.Join(home, ".local", "state"),
	}, env...)}
}

// Command prepares mcpbridge to run as this user.
func (u *User) Command(args ...string) *exec.Cmd {
	u.t.Helper()
	command := exec.CommandContext(context.WithoutCancel(u.t.Context()), Binary(u.t), args...)
	command.Env, command.Dir, command.WaitDelay = u.Env, u.Dir, time.Second
	return command
}

// Outcome is how a command ended.
type Outcome struct {
	Stdout, Stderr string
	Code           int
}

// Run runs mcpbridge to its end, with no input.
func (u *User) Run(args ...string) Outcome {
	u.t.Helper()
	return u.Pipe("", args...)
}

// Pipe runs mcpbridge to its end on the given input.
func (u *User) Pipe(stdin string, args ...string) Outcome {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	command := u.Command(args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := command.Start(); err != nil {
		u.t.Fatal(err)
	}
	defer time.AfterFunc(2*Patience, func() { _ = command.Process.Kill() }).Stop()
	if err := command.Wait(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			u.t.Fatal(err)
		}
	}
	return Outcome{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// MustRun is Run for a command that has to succeed. It returns stdout.
func (u *User) MustRun(args ...string) string {
	u.t.Helper()
	outcome := u.Run(args...)
	if outcome.Code != 0 {
		u.t.Fatalf("mcpbridge %q: %+v", args, outcome)
	}
	return outcome.Stdout
}
