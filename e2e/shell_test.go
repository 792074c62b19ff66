//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// shellSetting is a way in which the server comes to be run.
type shellSetting struct {
	name       string
	namespaces bool
	adapt      func(*testing.T, *testkit.User, *exec.Cmd)
}

var shellSettings = []shellSetting{
	{"as is", true, func(*testing.T, *testkit.User, *exec.Cmd) {}},
	{"namespaces refused", false, func(_ *testing.T, _ *testkit.User, server *exec.Cmd) {
		afterInOwnNamespaces(server, "echo 0 >/proc/sys/user/max_user_namespaces")
	}},
	{"ordinary user", true, func(t *testing.T, user *testkit.User, server *exec.Cmd) {
		const nobody = 65534
		if os.Getuid() != 0 {
			t.Skip("the test is already run by one")
		}
		testkit.Must(t, filepath.WalkDir(filepath.Dir(user.Home), func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
		server.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}},
}

// afterInOwnNamespaces has a script run before the server, where it affects nothing else.
func afterInOwnNamespaces(server *exec.Cmd, script string) {
	server.Args = append([]string{"sh", "-c", script + ` && exec "$@"`, "sh"}, server.Args...)
	server.Path, server.SysProcAttr = "/bin/sh", &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
}

func (s shellSetting) serve(t *testing.T, user *testkit.User, flags ...string) *testkit.Host {
	t.Helper()
	if exec.CommandContext(t.Context(), "unshare", "-Urn", "true").Run() != nil {
		t.Skip("this machine refuses user namespaces")
	}
	server := user.Command(append([]string{"--allow-shell"}, flags...)...)
	s.adapt(t, user, server)
	return testkit.Start(t, server)
}

// shellUser keeps temporary files with the test's, as a killed server leaves them.
func shellUser(t *testing.T, env ...string) *testkit.User {
	return testkit.NewUser(t, append(env, "TMPDIR="+testkit.ShortTempDir(t))...)
}

// runInShell runs a script that has to succeed, however long it takes.
func runInShell(t *testing.T, host *testkit.Host, script string) string {
	t.Helper()
	reply := host.Call("shell", args{"command": "set -e; " + script, "timeout": 600})
	text := reply.Text
	for running := regexp.MustCompile(`\[running: job=(\w+)\]$`); running.MatchString(text); text += reply.Text {
		reply = host.Call("shell_job", args{"job": running.FindStringSubmatch(text)[1]})
	}
	if reply.IsError || !strings.HasSuffix(text, "[exit code: 0]") {
		t.Errorf("%s:\n%s", script, text)
	}
	return text
}

// sleepers counts the processes that sleep for this long, which identifies a test's own.
func sleepers(seconds string) (count int) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range lines {
		if line, _ := os.ReadFile(path); string(line) == "sleep\x00"+seconds+"\x00" {
			count++
		}
	}
	return count
}

func TestShellLeavesNoProcess(t *testing.T) {
	endings := map[string]func(host *testkit.Host, call int){
		"timeout": func(*testkit.Host, int) {},
		"cancel":  func(host *testkit.Host, call int) { host.Cancel(call) },
		"SIGTERM": func(host *testkit.Host, _ int) { _ = host.Process.Process.Signal(syscall.SIGTERM) },
		"SIGKILL": func(host *testkit.Host, _ int) { _ = host.Process.Process.Kill() },
		"exit":    func(host *testkit.Host, _ int) { _ = host.Close() },
	}
	serial := 0
	for _, setting := range append([]shellSetting{{"--no-sandbox", false, shellSettings[0].adapt}}, shellSettings...) {
		for name, end := range endings {
			serial++
			seconds := fmt.Sprintf("600.%d%02d", os.Getpid(), serial)
			t.Run(setting.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				host := setting.serve(t, shellUser(t), fmt.Sprint("--no-sandbox=", setting.name == "--no-sandbox"))
				call := args{"command": fmt.Sprintf(`(trap '' TERM; setsid sleep %[1]s &); sleep %[1]s | sleep %[1]s`, seconds)}
				switch name {
				case "timeout":
					host.Fails("shell", args{"command": call["command"], "timeout": 0.3}, "timeout")
					testkit.Equal(t, sleepers(seconds), 0)
					return
				case "exit":
					call["wait"] = 0
				}
				id := host.Begin("tools/call", args{"name": "shell", "arguments": call})
				testkit.Eventually(t, "all three run", func() bool { return sleepers(seconds) == 3 })
				end(host, id)
				testkit.Eventually(t, "none is left", func() bool { return sleepers(seconds) == 0 })
			})
		}
	}
}

func TestShellStatesItsLevel(t *testing.T) {
	for _, setting := range shellSettings {
		t.Run(setting.name, func(t *testing.T) {
			user := shellUser(t)
			testkit.WriteFile(t, filepath.Join(user.Dir, ".env"), "TOKEN=made-up")
			host := setting.serve(t, user)
			want, refusal := "seccomp, without namespaces. Not covered: ", "cannot hide these"
			if setting.namespaces {
				want, refusal = "namespaces, Landlock ABI", ".env is hidden"
			}
			testkit.Contains(t, host.Request("tools/list", nil).Line, want)
			testkit.Lacks(t, host.Fails("shell", args{"command": "cat .env"}, refusal, "--allow-path"), "made-up", "not the one described")
			testkit.Must(t, host.Close())
			testkit.Contains(t, host.Stderr(), want)
			testkit.Contains(t, runInShell(t, setting.serve(t, user, "--allow-path", ".env"), "cat .env"), "made-up")
		})
	}
}

// As in a container, a covered part of /proc makes namespaces fail only once they are tried.
func TestShellSaysWhenItFallsBack(t *testing.T) {
	covered := shellSetting{adapt: func(_ *testing.T, _ *testkit.User, server *exec.Cmd) {
		afterInOwnNamespaces(server, "mount --bind /dev/null /proc/uptime")
	}}
	host := covered.serve(t, shellUser(t))
	testkit.Contains(t, runInShell(t, host, "true"), "not the one described", "without namespaces. Not covered: ")
	testkit.Equal(t, runInShell(t, host, "true"), "[exit code: 0]")
	testkit.Must(t, host.Close())
	testkit.Contains(t, host.Stderr(), "WARN", "without namespaces")
}

func TestShellFlood(t *testing.T) {
	if testing.Short() {
		t.Skip("moves 600 MB")
	}
	host := shellUser(t).Serve("--allow-shell")
	text := runInShell(t, host, `printf first; head -c 600000000 /dev/zero | tr '\0' x; printf last`)
	testkit.Contains(t, text, "firstxxx", "[omitted: ", "xxxlast\n")
	pid := host.Process.Process.Pid
	if peak := memoryKB(t, pid, "VmHWM"); peak > 50<<10 {
		t.Errorf("the server grew to %d kB", peak)
	}
	open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, path := range open {
		if info, err := os.Stat(path); err == nil && info.Size() > 10_000_003 {
			t.Errorf("a file of %d bytes is kept", info.Size())
		}
	}
}

func TestShellEnvironment(t *testing.T) {
	user := shellUser(t, "OPENAI_API_KEY=made-up-key", "DATABASE_URL=db://me:made-up@host/x", "CHOSEN=passed", "PLAIN=plain")
	user.MustRun("env", "set", "STORED_TOKEN=stored-value")
	call := []string{"call", "shell", "command=env", "--allow-shell", "--shell-env", "CHOSEN", "--shell-env", "STORED_TOKEN"}
	confined, open := user.MustRun(call...), user.MustRun(append(call, "--no-sandbox")...)
	for _, env := range []string{confined, open} {
		testkit.Contains(t, env, "CHOSEN=passed", "STORED_TOKEN=stored-value")
		testkit.Lacks(t, env, "made-up")
	}
	testkit.Lacks(t, confined, "PLAIN", "HOME="+user.Home+"\n")
	testkit.Contains(t, open, "PLAIN=plain", "HOME="+user.Home+"\n")
}

func TestShellFindsTheUsersPrograms(t *testing.T) {
	user := shellUser(t, "PATH=/usr/bin:/bin")
	at := func(name string) string { return filepath.Join(user.Home, name) }
	install := func(name, script string) {
		testkit.Must(t, os.Chmod(testkit.WriteFile(t, at(name), "#!/bin/sh\n"+script), 0o755))
	}
	install(".nvm/versions/node/v9.1.0/bin/node", "echo old-node")
	install(".nvm/versions/node/v22.3.0/bin/node", "echo new-node")
	install("sdk/kit/bin/kit", "cat "+at("sdk/kit/lib/data"))
	testkit.WriteFile(t, at("sdk/kit/lib/data"), "kit-data")
	install(".local/share/pipx/venvs/linked/bin/linked", "echo linked-tool")
	install(".local/bin/plain", "")
	testkit.Must(t, os.Symlink("../share/pipx/venvs/linked/bin/linked", at(".local/bin/linked")))
	install(".cloud/bin/cloud", "echo cloud-tool")
	private := []string{testkit.WriteFile(t, at(".cloud/config.yml"), "made-up"), testkit.WriteFile(t, at(".local/share/notes"), "made-up")}
	testkit.WriteFile(t, at(".bash_profile"), "echo a banner; PATH=~/sdk/kit/bin:~/.cloud/bin:~:$PATH")
	testkit.Contains(t, runInShell(t, user.Serve("--allow-shell"), "node"), "new-node")
	user.Env = append(user.Env, "SHELL=/bin/bash")
	for _, setting := range shellSettings[:2] {
		host := setting.serve(t, user)
		testkit.Contains(t, runInShell(t, host, "kit; linked; cloud"), "kit-data", "linked-tool", "cloud-tool")
		testkit.Lacks(t, host.Fails("shell", args{"command": "cat " + strings.Join(private, " ")}, "--read-root"), "made-up")
	}
}

func TestShellFlags(t *testing.T) {
	user := shellUser(t)
	for want, flags := range map[string][]string{
		"--allow-shell":         {"--tools", "shell"},
		"holds the home folder": {"--allow-shell", "--fs-root", "~"},
		"--read-only":           {"--allow-shell", "--no-sandbox", "--read-only"},
		"a name alone":          {"--allow-shell", "--shell-env", "A=b"},
	} {
		outcome := user.Run(append([]string{"tools"}, flags...)...)
		testkit.Equal(t, outcome.Code, 2)
		testkit.Contains(t, outcome.Stderr, want)
	}
	testkit.Lacks(t, user.MustRun("tools", "--shell-net"), "shell")

	call := func(arguments ...string) testkit.Outcome {
		return user.Run(append([]string{"call", "shell", "--allow-shell"}, arguments...)...)
	}
	testkit.Equal(t, call("command=sleep 600 & cat; sleep 0.1; pwd", "wait=0").Stdout, user.Dir+"\n[exit code: 0]\n")
	testkit.Equal(t, call("command=exit 5").Code, 1)
	testkit.Contains(t, call("command=seq 100000").Stdout, "--max-output", "\n100000\n")
	testkit.Contains(t, call("command=touch file", "--read-only").Stdout, "drop --read-only")

	user.Dir = user.Home
	testkit.WriteFile(t, filepath.Join(user.Home, "diary"), "")
	testkit.Equal(t, call("command=touch kept").Code, 0)
	testkit.Equal(t, call("command=ls").Stdout, "kept\n[exit code: 0]\n")
}

func TestShellLeavesRoomForASocketsPath(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("x", 60))
	testkit.Must(t, os.Mkdir(long, 0o700))
	host := shellSettings[1].serve(t, testkit.NewUser(t, "TMPDIR="+long))
	testkit.Contains(t, host.Text("shell", args{"command": "echo in $TMPDIR"}), "in /tmp/mcpbridge-shell-")
}

func TestShellRemovesItsTemporaryFolder(t *testing.T) {
	tmp := testkit.ShortTempDir(t)
	testkit.NewUser(t, "TMPDIR="+tmp).MustRun("call", "shell", "--allow-shell", "command=cd $TMPDIR; mkdir -p a/b; seq 200000; chmod 0 a")
	left, err := os.ReadDir(tmp)
	testkit.Must(t, err)
	testkit.Equal(t, len(left), 0)
}

// quickSettings leaves a -short run with the first alone.
func quickSettings() []shellSetting {
	if testing.Short() {
		return shellSettings[:1]
	}
	return shellSettings
}
