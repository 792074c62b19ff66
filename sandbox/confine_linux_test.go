package sandbox

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// confined is a Confiner held to one level, with a root and a folder outside it.
type confined struct {
	*Confiner
	t             *testing.T
	root, outside string
	abi           int
	namespaces    bool
}

// atEachLevel runs a test with and without namespaces, at each Landlock ABI that changes what is enforced.
func atEachLevel(t *testing.T, test func(*testing.T, *confined)) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	available := enforcers(false)[0].(*namespaces)
	for _, abi := range []int{0, 1, abiRefer, abiTruncate, abiScopes, abiUnixPaths} {
		for _, withNamespaces := range []bool{true, false} {
			if abi > available.abi || withNamespaces && !available.plausible() || !withNamespaces && abi == 0 ||
				testing.Short() && abi != abiTruncate {
				continue
			}
			t.Run(fmt.Sprintf("abi=%d,namespaces=%t", abi, withNamespaces), func(t *testing.T) {
				test(t, &confined{t: t, root: realPath(t.TempDir()), outside: realPath(t.TempDir()), abi: abi, namespaces: withNamespaces})
			})
		}
	}
}

func (c *confined) open(options ConfineOptions) {
	c.t.Helper()
	options.Roots.Write = append(options.Roots.Write, c.root)
	options.Env = []string{"OUTSIDE=" + c.outside}
	var err error
	c.Confiner, err = NewConfiner(options)
	testkit.Must(c.t, err)
	c.t.Cleanup(c.Close)
	if c.candidates = linuxEnforcers(c.abi, options.Network); c.namespaces {
		c.candidates = c.candidates[:1]
	} else {
		c.candidates = c.candidates[1:]
	}
	c.expected = c.candidates[0].level()
}

func (c *confined) write(name, content string) string {
	return testkit.WriteFile(c.t, filepath.Join(c.root, name), content)
}

func (c *confined) try(script string) (output string, code int, err error) {
	reader, writer, err := os.Pipe()
	testkit.Must(c.t, err)
	defer reader.Close()
	process, err := c.Start(&exec.Cmd{Path: "/bin/bash", Args: []string{"bash", "-ec", script}, Stdout: writer, Stderr: writer})
	writer.Close()
	if err != nil {
		return "", 0, err
	}
	text, _ := io.ReadAll(reader)
	code, err = process.Wait()
	return string(text), code, err
}

func (c *confined) allows(script string) string {
	c.t.Helper()
	output, code, err := c.try(script)
	if err != nil || code != 0 {
		c.t.Errorf("%s: exit code %d, %v: %s", script, code, err, output)
	}
	return output
}

// refuses checks that a script fails without showing the secret, and that the explanation holds the advice.
func (c *confined) refuses(script string, advice ...string) {
	c.t.Helper()
	output, code, err := c.try(script)
	testkit.Must(c.t, err)
	if code == 0 {
		c.t.Errorf("%s was allowed: %s", script, output)
	}
	testkit.Lacks(c.t, output, madeUpSecret, "not found", "syntax error")
	testkit.Contains(c.t, output+strings.Join(c.Explain(output, c.root), "\n"), advice...)
}

const madeUpSecret = "made-up-secret"

func TestConfinedToRoots(t *testing.T) {
	atEachLevel(t, func(t *testing.T, c *confined) {
		file := testkit.WriteFile(t, filepath.Join(c.outside, "file"), madeUpSecret)
		testkit.WriteFile(t, filepath.Join(os.Getenv("HOME"), "notes"), madeUpSecret)
		shelf := realPath(t.TempDir())
		book := testkit.WriteFile(t, filepath.Join(shelf, "book"), "text")
		testkit.WriteFile(t, filepath.Join(shelf, "deep", ".env"), madeUpSecret)
		c.open(ConfineOptions{Roots: RootOptions{Read: []string{shelf}}})

		c.allows("mkdir -p a/b; echo 1 >a/b/f; echo 2 >a/b/f; mv a/b/f a; rm -r a; echo 3 >~/f; mktemp; cat " + book)
		c.refuses("cat $OUTSIDE/file", "--read-root")
		c.refuses("ls $OUTSIDE", "--read-root")
		c.refuses("echo >$OUTSIDE/new", "--fs-root")
		c.refuses("cat ~/notes", "--read-root")
		c.refuses("ln -s $OUTSIDE/file link; cat link")
		c.refuses("ln $OUTSIDE/file hard")
		c.refuses("rm $OUTSIDE/file")
		c.refuses(`perl -e 'truncate "$ENV{OUTSIDE}/file", 0 or die'`)
		c.refuses(`perl -MFcntl -e 'sysopen F, "` + book + `", O_RDONLY|O_TRUNC or die'`)
		c.refuses("echo >"+book, "--fs-root")
		c.refuses("cat "+shelf+"/deep/.env", "--allow-path")
		c.refuses("cat /proc/$PPID/environ")
		if c.namespaces {
			c.refuses("chmod 600 "+book, "--fs-root")
			c.refuses("unshare -U true")
		}
		testkit.Equal(t, testkit.ReadFile(t, file)+testkit.ReadFile(t, book), madeUpSecret+"text")
		testkit.Equal(t, exists(filepath.Join(c.outside, "new")), false)
	})
}

func TestConfinedReadOnly(t *testing.T) {
	atEachLevel(t, func(t *testing.T, c *confined) {
		c.write("file", "text")
		c.write(".env", madeUpSecret)
		c.open(ConfineOptions{Roots: RootOptions{ReadOnly: true}})
		testkit.Equal(t, c.allows("cat file; mktemp >/dev/null"), "text")
		c.refuses("echo >file", "--read-only")
		c.refuses("cat .env", "--allow-path")
	})
}

func TestConfinedSecrets(t *testing.T) {
	atEachLevel(t, func(t *testing.T, c *confined) {
		c.write(".env.example", "example")
		c.write("node_modules/package/test.key", "published")
		c.write("app/main.go", "")
		c.open(ConfineOptions{Roots: RootOptions{Deny: []string{"config/prod"}, Allow: []string{"test.pfx"}}})
		c.write("test.pfx", "lifted")
		testkit.Equal(t, c.allows("cat .env.example test.pfx; rm -r node_modules"), "examplelifted")

		secret := c.write("app/.env", madeUpSecret) // after the first scan
		if !c.namespaces {
			_, _, err := c.try("true")
			testkit.Contains(t, fmt.Sprint(err), secret, "--allow-path")
			return
		}
		c.write(".ssh/id_rsa", madeUpSecret)
		c.write("deploy", "-----BEGIN PRIVATE KEY-----\n"+madeUpSecret)
		c.write("site.pem", "-----BEGIN CERTIFICATE-----\n")
		c.allows("cat site.pem")
		c.refuses("cat deploy", "--allow-path")
		c.write("config/prod/settings", madeUpSecret)
		testkit.Must(t, os.Symlink(c.write("stored", madeUpSecret), filepath.Join(c.root, ".env.local")))
		c.refuses("cat app/.env", "--allow-path "+secret)
		c.refuses("cd app; cat .env", "--allow-path "+secret)
		c.refuses("echo >app/.env", "--allow-path")
		c.refuses("cat .ssh/id_rsa", "--allow-path")
		c.refuses("cat .env.local", "--allow-path")
		c.refuses("cat config/prod/settings", "--deny-path")
		c.refuses("mv config other", "--allow-path")
		c.refuses("ln app/.env copy; cat copy")
		c.refuses("umount app/.env")
		c.refuses("grep -r made-up .")
		c.allows(`touch app/new; perl -e 'rename "app/new", "config/new" or die'`)
		testkit.Equal(t, testkit.ReadFile(t, secret), madeUpSecret)
	})
}

func TestConfinedProtectedFiles(t *testing.T) {
	atEachLevel(t, func(t *testing.T, c *confined) {
		if !c.namespaces {
			c.open(ConfineOptions{})
			testkit.Contains(t, c.Expected().String(), "Not covered: read-only files", "git hooks")
			return
		}
		c.write(".git/hooks/sample", "")
		c.write(".git/config", "")
		c.write(".cursor/mcp.json", "{}")
		c.write(".envrc", "")
		inner := filepath.Dir(c.write("vendor/inner/file", ""))
		c.open(ConfineOptions{Roots: RootOptions{Read: []string{inner}, Allow: []string{".envrc"}}})
		c.allows("cat .git/config .cursor/mcp.json; echo >.git/HEAD; echo >.envrc")
		for _, script := range []string{"echo >.git/hooks/pre-commit", "echo >>.git/config", "mv .git old", "rm .cursor/mcp.json", "mv .git/hooks .git/old"} {
			c.refuses(script, "--allow-path")
		}
		c.refuses("echo >vendor/inner/file", "--fs-root")
		c.refuses("mv vendor other")
	})
}

func TestChangesToProtectedFilesAreTakenBack(t *testing.T) {
	atEachLevel(t, func(t *testing.T, c *confined) {
		if c.namespaces {
			return
		}
		const config = "[core]\n\trepositoryformatversion = 0\n[alias]\n\tmine = status\n"
		at := func(name string) string { return filepath.Join(c.root, name) }
		testkit.Must(t, os.Chmod(c.write(".git/hooks/pre-commit", "mine"), 0o751))
		for _, name := range []string{".git/hooks/disabled", ".git/hooks/replaced", ".mcp.json", ".envrc", "scripts/push", "gone/.bashrc", "audit"} {
			c.write(name, "mine")
		}
		c.write(".git/config", config)
		testkit.Must(t, os.Symlink("../../scripts/push", at(".git/hooks/pre-push")))
		c.open(ConfineOptions{Roots: RootOptions{Allow: []string{".envrc"}, Protect: []string{at("audit")}}})

		c.allows("git config -f .git/config branch.main.remote origin; echo theirs | tee .envrc audit; touch .git/hooks/new.sample; rm -r gone")
		c.write(".mcp.json", "mine, between commands")
		c.allows("true")
		testkit.Equal(t, len(c.Held()), 0)
		testkit.Equal(t, testkit.ReadFile(t, at(".envrc")), "theirs\n")
		harmless := testkit.ReadFile(t, at(".git/config"))
		testkit.Contains(t, harmless, config, "origin")

		c.allows(`echo theirs | tee .git/hooks/{pre-commit,post-merge} .mcp.json scripts/push; mkdir copy; cp .mcp.json copy
			chmod +x .git/hooks/disabled; ln -sf ../../audit .git/hooks/replaced; git config -f .git/config core.pager theirs`)
		testkit.Contains(t, strings.Join(c.Held(), "\n"), heldSuffix, "put back", "--allow-path")
		for name, want := range map[string]string{
			".git/hooks/pre-commit": "mine", ".git/hooks/replaced": "mine", ".git/hooks/pre-push": "mine", ".mcp.json": "mine, between commands", ".git/config": harmless,
			".git/hooks/pre-commit" + heldSuffix: "theirs\n", ".git/hooks/post-merge" + heldSuffix: "theirs\n", "copy/.mcp.json" + heldSuffix: "theirs\n",
		} {
			testkit.Equal(t, testkit.ReadFile(t, at(name)), want)
		}
		for name, want := range map[string]os.FileMode{".git/hooks/pre-commit": 0o751, ".git/hooks/disabled": 0o644} {
			info, err := os.Lstat(at(name))
			testkit.Must(t, err)
			testkit.Equal(t, info.Mode(), want)
		}
		testkit.Equal(t, exists(at(".git/hooks/post-merge")) || exists(at("gone")), false)
		c.allows("true")
		testkit.Equal(t, len(c.Held()), 0)
	})
}

func TestConfinedNetwork(t *testing.T) {
	atEachLevel(t, func(t *testing.T, c *confined) {
		listen := func(network, address string) string {
			listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
			testkit.Must(t, err)
			t.Cleanup(func() { listener.Close() })
			return listener.Addr().String()
		}
		port := strings.ReplaceAll(listen("tcp", "127.0.0.1:0"), ":", "/")
		dial := func(address string) string {
			return `perl -MSocket -e '($a = shift) =~ s/^@/\0/; socket(S, AF_UNIX, SOCK_STREAM, 0) and connect(S, pack_sockaddr_un($a)) or die "$!\n"' ` + address
		}
		byPath := dial(listen("unix", filepath.Join(c.outside, "s")))
		abstract := dial(listen("unix", "@"+c.outside))
		for _, script := range []string{byPath, abstract} {
			testkit.Must(t, exec.CommandContext(t.Context(), "sh", "-c", script).Run())
		}

		for _, network := range []bool{false, true} {
			c.open(ConfineOptions{Network: network})
			if network {
				c.allows("true >/dev/tcp/" + port)
			} else {
				c.refuses("true >/dev/tcp/"+port, "--shell-net")
			}
			c.refuses(byPath)
			c.refuses(abstract)
			c.allows(`perl -MSocket -e 'socketpair(A, B, AF_UNIX, SOCK_STREAM, 0) or die'`)
			if !network && !c.namespaces {
				c.refuses(`perl -MSocket -e 'socket(S, AF_INET, SOCK_DGRAM, 0) or die'`)
				c.refuses(`perl -MSocket -e 'socket(S, AF_INET, SOCK_STREAM, 262) or die'`) // multipath TCP
			}
		}
	})
}

func TestConfinedSignals(t *testing.T) {
	bystander := exec.CommandContext(t.Context(), "sleep", "600")
	testkit.Must(t, bystander.Start())
	t.Cleanup(func() { _ = bystander.Wait() })
	atEachLevel(t, func(t *testing.T, c *confined) {
		c.open(ConfineOptions{})
		c.allows("sleep 600 & kill $!")
		if c.namespaces || c.abi >= abiScopes {
			c.refuses(fmt.Sprint("kill -0 ", bystander.Process.Pid))
		} else {
			testkit.Contains(t, c.Expected().String(), "signals")
		}
	})
}

// A root can hold the temporary folder and mcpbridge's own.
func TestConfinedPrivateFoldersInsideARoot(t *testing.T) {
	atEachLevel(t, func(t *testing.T, c *confined) {
		if !c.namespaces {
			return
		}
		c.root = testkit.ShortTempDir(t)
		t.Setenv("XDG_CACHE_HOME", c.root)
		t.Setenv("TMPDIR", c.root)
		c.write("mcpbridge/page", madeUpSecret)
		c.open(ConfineOptions{})
		c.allows("echo >~/file; mktemp")
		c.allows("cat ~/file")
		c.refuses("cat mcpbridge/page")
	})
}

func TestConfinerWithNothingThatWorks(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	c, err := NewConfiner(ConfineOptions{Roots: RootOptions{Write: []string{t.TempDir()}}})
	testkit.Must(t, err)
	c.candidates = []enforcer{enforcingNothing{}}
	_, err = c.Start(&exec.Cmd{Path: "/bin/true"})
	testkit.Contains(t, fmt.Sprint(err), "read-secret", "read-outside", "--no-sandbox")
}

type enforcingNothing struct{ enforcer }

func (enforcingNothing) level() Level { return Level{Name: "nothing"} }
func (enforcingNothing) close()       {}

func (enforcingNothing) start(cmd *exec.Cmd, _ *view) (*Process, error) { return StartProcess(cmd) }
