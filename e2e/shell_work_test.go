//go:build linux

package e2e

import (
	"archive/zip"
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func writeTree(t *testing.T, folder string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		testkit.WriteFile(t, filepath.Join(folder, name), content)
	}
}

// runUnconfined runs a script as the user would in a terminal.
func runUnconfined(t *testing.T, user *testkit.User, script string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Env, command.Dir = user.Env, user.Dir
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func needPrograms(t *testing.T, programs ...string) {
	t.Helper()
	if testing.Short() {
		t.Skip("runs real toolchains")
	}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
}

func gitUser(t *testing.T) *testkit.User {
	user := shellUser(t)
	writeTree(t, user.Home, map[string]string{
		".gitconfig":         "[include]\npath = ~/identity\n[commit]\ngpgsign = true\n[http]\nextraHeader = made-up-token\n[core]\neditor = sleep 600;\npager = sleep 600\n",
		"identity":           "[user]\nname = \"A \\\"Test\\\" User\"\nemail = user@example.com\n",
		".config/git/ignore": "*.ignored\n",
	})
	return user
}

func TestShellGit(t *testing.T) {
	for _, setting := range shellSettings {
		t.Run(setting.name, func(t *testing.T) {
			t.Parallel()
			user := gitUser(t)
			host := setting.serve(t, user)
			runInShell(t, host, "git init -q; touch file a.ignored; git add -A")
			host.Fails("shell", args{"command": "git commit"}, "empty commit message")
			text := runInShell(t, host, "git commit -qm first; git switch -qc topic; git gc -q; git log --stat; git config --list")
			testkit.Contains(t, text, `A "Test" User <user@example.com>`, "1 file changed")
			testkit.Lacks(t, text, "made-up")
			if setting.namespaces {
				host.Fails("shell", args{"command": "git remote add origin ../elsewhere"}, "--allow-path "+user.Dir+"/.git/config")
				host.Fails("shell", args{"command": "git config core.fsmonitor x"}, "--allow-path")
			}
			runInShell(t, setting.serve(t, user, "--allow-path", ".git/config"), "git remote add origin ../elsewhere")
		})
	}
}

func TestShellLinkedWorktree(t *testing.T) {
	for _, setting := range shellSettings {
		t.Run(setting.name, func(t *testing.T) {
			t.Parallel()
			user := gitUser(t)
			runUnconfined(t, user, `git init -q main; cd main; git commit --no-gpg-sign --allow-empty -qm first
				git worktree add -q ../linked; echo made-up >untracked; mkdir ../forged; cp ../linked/.git ../forged`)
			host := setting.serve(t, user, "--fs-root", "linked")
			testkit.Contains(t, runInShell(t, host, "touch file; git add file; git commit -qm second; git log --oneline"), "first", "second")
			testkit.Lacks(t, host.Fails("shell", args{"command": "cat ../main/untracked"}, "--read-root"), "made-up")
			if setting.namespaces {
				host.Fails("shell", args{"command": "touch ../main/.git/hooks/pre-commit"}, "--allow-path")
				host.Fails("shell", args{"command": "git config a.b c"}, "--allow-path")
			}
			runInShell(t, setting.serve(t, user, "--fs-root", "linked", "--allow-path", ".git/config"), "git config a.b c")
			setting.serve(t, user, "--fs-root", "forged").Fails("shell", args{"command": "cat ../main/.git/HEAD"}, "outside the sandbox")
		})
	}
}

// moduleProxy lays out one Go module as a proxy serves it.
func moduleProxy(t *testing.T) string {
	const goMod = "module example.com/dep\n"
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for name, content := range map[string]string{"go.mod": goMod, "dep.go": "package dep\n\nconst Answer = 42\n"} {
		file, err := files.Create("example.com/dep@v1.0.0/" + name)
		testkit.Must(t, err)
		_, err = file.Write([]byte(content))
		testkit.Must(t, err)
	}
	testkit.Must(t, files.Close())
	folder := t.TempDir()
	writeTree(t, filepath.Join(folder, "example.com", "dep", "@v"), map[string]string{
		"list": "v1.0.0\n", "v1.0.0.info": `{"Version":"v1.0.0"}`, "v1.0.0.mod": goMod, "v1.0.0.zip": archive.String(),
	})
	return folder
}

// The settings share one project, since a cold build cache takes long to fill.
func TestShellGo(t *testing.T) {
	needPrograms(t, "go")
	t.Parallel()
	user := shellUser(t, "CGO_ENABLED=0")
	writeTree(t, user.Dir, map[string]string{
		"go.mod":       "module app\n\ngo 1.21\n\nrequire example.com/dep v1.0.0\n",
		"main.go":      "package main\n\nimport \"example.com/dep\"\n\nfunc main() { println(dep.Answer) }\n",
		"main_test.go": "package main\n\nimport \"testing\"\n\nfunc TestMain_(t *testing.T) { t.TempDir(); main() }\n",
	})
	runUnconfined(t, user, "GOPROXY=file://"+moduleProxy(t)+" GOSUMDB=off GOFLAGS=-modcacherw GOTOOLCHAIN=local go mod tidy")
	for i, setting := range shellSettings {
		t.Run(setting.name, func(t *testing.T) {
			host := setting.serve(t, user)
			text := runInShell(t, host, "rm -f app; go build -v; ./app; go test -vet=off -count=1")
			testkit.Contains(t, text, "42\n", "PASS")
			testkit.Equal(t, strings.Contains(text, "runtime\n"), i == 0) // compiled once: the cache outlasts the server
			host.Fails("shell", args{"command": "go mod download example.com/absent@v1.0.0"}, "--shell-net")
		})
	}
}

func TestShellToolchains(t *testing.T) {
	needPrograms(t, "npm", "python3", "make", "gcc")
	for _, setting := range shellSettings {
		t.Run(setting.name, func(t *testing.T) {
			t.Parallel()
			user := shellUser(t)
			writeTree(t, user.Dir, map[string]string{
				"package.json": `{"scripts":{"test":"node sum.js"}}`,
				"sum.js":       `console.log("node", require("child_process").execSync("expr 1 + 2") + "")`,
				"pool.py":      "import multiprocessing\nif __name__ == '__main__':\n    print('python', multiprocessing.Pool(2).map(abs, [-1, -2]))\n",
				"hello.c":      "#include <stdio.h>\nint main(void) { puts(\"from c\"); }\n",
				"Makefile":     "hello: hello.c\n\tgcc -o $@ $<\n",
			})
			host := setting.serve(t, user)
			testkit.Contains(t, runInShell(t, host, "npm test"), "node 3")
			testkit.Contains(t, runInShell(t, host, "python3 -m venv --without-pip .venv; . .venv/bin/activate; python pool.py"), "python [1, 2]")
			testkit.Contains(t, runInShell(t, host, "make; ./hello"), "from c")
			file, _, _ := strings.Cut(runInShell(t, host, `f=$(mktemp); echo kept >"$f"; echo "$f"`), "\n")
			testkit.Contains(t, runInShell(t, host, "cat "+file), "kept")
		})
	}
}

func TestShellCommandsShareALoopback(t *testing.T) {
	const serve = `perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8123", Listen => 5) or die "$!\n"; print $c "served\n" while $c = $s->accept'`
	dial := args{"command": "head -1 </dev/tcp/127.0.0.1/8123"}
	for _, setting := range shellSettings {
		t.Run(setting.name, func(t *testing.T) {
			host := setting.serve(t, shellUser(t))
			if !setting.namespaces {
				host.Fails("shell", args{"command": serve}, "--shell-net")
				return
			}
			job := regexp.MustCompile(`job=(\w+)`).FindStringSubmatch(runInShell(t, host, serve+" &"))[1]
			testkit.Eventually(t, "the server answers", func() bool { return strings.HasPrefix(host.Call("shell", dial).Text, "served\n") })
			host.Text("shell_job", args{"job": job, "kill": true})
			host.Fails("shell", dial, "refused")
		})
	}
}

// enterEmptyNetwork moves the test's thread, and so what it listens on and starts, to a network with only loopback.
func enterEmptyNetwork(t *testing.T) {
	runtime.LockOSThread() // for good, so that the thread ends with the test
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		t.Skip("cannot make a network namespace: ", err)
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	testkit.Must(t, err)
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	testkit.Must(t, err)
	loopback.SetUint16(unix.IFF_UP)
	testkit.Must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
}

func TestShellInstallsWithTheNetwork(t *testing.T) {
	needPrograms(t, "npm", "go", "tar")
	testkit.Binary(t)
	for _, setting := range shellSettings {
		t.Run(setting.name, func(t *testing.T) {
			t.Parallel()
			enterEmptyNetwork(t)
			packages := moduleProxy(t)
			registry := httptest.NewServer(http.FileServer(http.Dir(packages)))
			defer registry.Close()
			user := shellUser(t, "GOPROXY="+registry.URL, "GOSUMDB=off", "npm_config_registry="+registry.URL)
			writeTree(t, packages, map[string]string{
				"package/package.json": `{"name":"dep","version":"1.0.0"}`, "package/index.js": `console.log("installed")`,
				"dep": `{"name":"dep","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"dep","version":"1.0.0","dist":{"tarball":"` + registry.URL + `/dep.tgz"}}}}`,
			})
			runUnconfined(t, user, "cd "+packages+"; tar czf dep.tgz package; cd -; echo module app >go.mod; echo {} >package.json")
			text := runInShell(t, setting.serve(t, user, "--shell-net"), `npm install --no-audit dep; node -e 'require("dep")'; go get example.com/dep`)
			testkit.Contains(t, text, "installed", "added example.com/dep v1.0.0")
			_, err := os.Stat(filepath.Join(user.Home, "go"))
			testkit.Equal(t, os.IsNotExist(err), true)
		})
	}
}
