package files_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

func (p *project) cannotRead(path string, why ...string) {
	p.t.Helper()
	p.Fails("read_file", args{"path": path}, why...)
	p.Fails("list_directory", args{"path": path}, why...)
	p.Fails("find_files", args{"path": path, "pattern": "*"}, why...)
	p.Fails("grep", args{"path": path, "pattern": "."}, why...)
}

// cannotChange needs a file named plain in the root.
func (p *project) cannotChange(path string, why ...string) {
	p.t.Helper()
	before := p.snapshot()
	p.Fails("write_file", args{"path": path, "content": "x"}, why...)
	p.Fails("edit_file", replacing(path, "S", "x"), why...)
	p.Fails("move_file", moving(path, "moved"), why...)
	p.Fails("move_file", moving("plain", path), why...)
	p.Fails("delete_file", args{"path": path, "recursive": true}, why...)
	testkit.Equal(p.t, p.snapshot(), before)
}

func TestEveryToolStaysInTheRoots(t *testing.T) {
	p := newProject(t, tree{
		"plain": "", "..dots": "dots", "../x": "SECRET", "../root-other/x": "SECRET",
		"out": "-> ../root-other", "file-out": "-> ../x", "dangling": "-> ../new", "loop": "-> loop",
	})
	for _, path := range []string{"../x", "..", "missing/../../x", p.root + "-other/x", p.root + "/../x", "out/x", "out/new", "out/../x", "~/x", "/"} {
		p.cannotRead(path, "outside the roots", "--fs-root")
		p.cannotChange(path, "outside the roots")
	}
	for _, link := range []string{"file-out", "dangling"} {
		p.cannotRead(link, "outside the roots")
		testkit.Lacks(t, p.Fails("write_file", args{"path": link, "content": "x"}, "outside the roots"), "../")
	}
	p.cannotRead("loop", "too many symlinks")
	p.cannotRead("a\x00b", "NUL")
	p.cannotRead(strings.Repeat("a/", 3000), "limit")
	testkit.Equal(t, p.Text("grep", args{"pattern": "SECRET"}), "No matches.")
	testkit.Equal(t, p.Text("read_file", args{"path": "..dots"}), "dots")
	testkit.Equal(t, p.Text("read_file", args{"path": "../root/..dots"}), "dots")
}

func TestSecretsAreHiddenUnderEveryName(t *testing.T) {
	const key = "-----BEGIN RSA " + "PRIVATE KEY-----\nSECRET\n"
	p := newProject(t, tree{
		"plain": "", ".env": "SECRET", "app/.env.local": "SECRET", ".ssh/config": "SECRET", "tls/server.key": "SECRET", ".env.example": "EXAMPLE",
		"alias": "-> .env", "keys": "-> .ssh", ".netrc": "-> dotfiles/netrc", "dotfiles/netrc": "SECRET", "deep/.env": "-> values", "deep/values": "",
		"deploy": key, "key_test.go": "const key = `" + strings.ReplaceAll(key, "SECRET", "EXAMPLE"), "dock/config.json": "",
	})
	for _, path := range []string{".env", ".ENV", "app/.env.local", "app/../.env", ".ssh", ".ssh/new", "keys/config", "tls/server.key", "dotfiles/netrc", "deep/.env", "new/.env"} {
		p.cannotRead(path, "--allow-path")
		p.cannotChange(path, "--allow-path")
	}
	for _, path := range []string{"alias", "deploy"} {
		p.Fails("read_file", args{"path": path}, "--allow-path")
		p.Fails("grep", args{"path": path, "pattern": "."}, "--allow-path")
		p.Fails("edit_file", replacing(path, "SECRE", "x"), "--allow-path")
		p.Fails("write_file", args{"path": path, "content": ""}, "--allow-path")
	}
	p.Fails("move_file", moving("app", "other"), "holds .env.local", "--allow-path")
	p.Fails("delete_file", args{"path": "app", "recursive": true}, "holds .env.local")
	p.Fails("move_file", moving("dock", ".docker"), ".docker/config.json")
	for tool, call := range map[string]args{
		"list_directory": {"depth": 5}, "find_files": {"pattern": "*", "include_ignored": true}, "grep": {"pattern": "SECRET|EXAMPLE", "include_ignored": true},
	} {
		text := p.Text(tool, call)
		testkit.Contains(t, text, ".env.example", "key_test.go", "left out: hidden files")
		testkit.Lacks(t, text, "SECRET", ".env.local", ".ssh", "server.key", "netrc")
	}

	lifted := p.with(sandbox.RootOptions{Allow: []string{".env", "deploy", "tls"}, Deny: []string{"*.example", "tls/*.key"}}, 0)
	testkit.Equal(t, lifted.Text("read_file", args{"path": "alias"}), "SECRET")
	testkit.Equal(t, lifted.Text("read_file", args{"path": "deploy"}), key)
	lifted.cannotRead(".env.example", "--deny-path")
	lifted.cannotRead("tls/server.key", "--deny-path")
	testkit.Lacks(t, lifted.Text("find_files", args{"pattern": "*"}), "example")
}

func TestWhatRunsLaterIsProtected(t *testing.T) {
	p := newProject(t, tree{
		"plain": "", ".git/config": "S", ".git/hooks/pre-push": "-> ../../scripts/push", "scripts/push": "S", ".git/index.lock": "", ".cursor/mcp.json": "S",
		"hooks": "-> .git/hooks", "staged/mcp.json": "", "staged/config": "", "link": "-> staged", "vendor/lib/.git": "gitdir: x", "audit.log": "S",
	})
	p = p.with(sandbox.RootOptions{Protect: []string{p.at("audit.log")}}, 0)
	for _, path := range []string{
		".git/config", ".GIT/Config", ".git/hooks/pre-commit", "hooks/pre-commit", "scripts/push", ".git", "new/.git", ".git/modules/m/config",
		".mcp.json", ".cursor/mcp.json", ".bashrc", "audit.log",
	} {
		p.cannotChange(path, "protected")
	}
	before := p.snapshot()
	for _, folder := range []string{".cursor", "scripts", "vendor"} {
		p.Fails("move_file", moving(folder, "elsewhere"), "it holds", "protected")
		p.Fails("delete_file", args{"path": folder, "recursive": true}, "it holds", "protected")
	}
	for _, source := range []string{"staged", "link"} {
		p.Fails("move_file", moving(source, ".vscode"), ".vscode/mcp.json", "protected")
		p.Fails("move_file", moving(source, "bare.git"), "bare.git/config", "protected")
	}
	testkit.Equal(t, p.snapshot(), before)
	testkit.Equal(t, p.Text("read_file", args{"path": ".git/config"}), "S")
	p.Text("delete_file", args{"path": ".git/index.lock"})
	p.with(sandbox.RootOptions{Allow: []string{".git/hooks"}}, 0).Text("write_file", args{"path": ".git/hooks/pre-commit", "content": ""})
}

func TestOwnFoldersAreHidden(t *testing.T) {
	p := newProject(t, tree{"plain": "", "f": "OLD"})
	t.Setenv("XDG_STATE_HOME", p.at("state"))
	p = p.with(sandbox.RootOptions{}, 0)
	p.Text("write_file", args{"path": "f", "content": "new"})
	p.cannotRead("state/mcpbridge/undo", "hidden")
	p.cannotChange("state/mcpbridge/undo/x.json", "hidden")
	p.Fails("move_file", moving("state", "visible"), "it holds mcpbridge")
	testkit.Contains(t, p.Text("grep", args{"pattern": "OLD"}), "No matches.")
}

func TestTheInnermostRootDecides(t *testing.T) {
	p := newProject(t, tree{"plain": "", "lib/docs/a": "S", "lib/docs/drafts/b": "B", "../second/c": "C", "across": "-> ../second/c"})
	second := filepath.Join(filepath.Dir(p.root), "second")
	p = p.with(sandbox.RootOptions{Write: []string{p.root, p.at("lib/docs/drafts")}, Read: []string{p.at("lib/docs"), second}}, 0)
	for _, path := range []string{"lib/docs/a", "lib/DOCS/a", second + "/c"} {
		p.cannotChange(path, "read-only root", "--fs-root")
	}
	p.Fails("write_file", args{"path": "across", "content": ""}, "read-only root")
	p.Fails("move_file", moving("lib", "other"), "holds docs", "is a root")
	p.Text("write_file", args{"path": "lib/docs/drafts/b", "content": ""})
	testkit.Equal(t, p.Text("read_file", args{"path": "across"}), "C")
	testkit.Equal(t, p.Text("grep", args{"path": second, "pattern": "C"}), second+"/c:1:C")
}

func TestARootWorksByEachSpelling(t *testing.T) {
	p := newProject(t, tree{"my files/f": "F", "../link": "-> root/my files"})
	home := filepath.Dir(p.root)
	t.Setenv("HOME", home)
	t.Chdir(home)
	for _, root := range []string{p.at("my files"), home + "/link", "~/link/", "root/my files", "/"} {
		served := p.with(sandbox.RootOptions{Write: []string{root}}, 0)
		for _, path := range []string{p.at("my files/f"), home + "/link/f", "~/link/f"} {
			testkit.Equal(t, served.Text("read_file", args{"path": path}), "F")
			served.Text("write_file", args{"path": path, "content": "F"})
			testkit.Contains(t, served.Text("grep", args{"path": filepath.Dir(path), "pattern": "F"}), "f:1:F")
		}
		served.Text("list_directory", args{"path": "."})
	}
}

func TestAFolderSwappedForALinkLeadsNowhere(t *testing.T) {
	p := newProject(t, tree{"real/config": "public", ".ssh/config": "SECRET", "link": "-> .ssh"})
	stop := make(chan struct{})
	var swapping sync.WaitGroup
	swapping.Go(func() {
		for {
			for _, name := range []string{"real", "link"} {
				select {
				case <-stop:
					return
				default:
					_, _ = os.Rename(p.at(name), p.at("folder")), os.Rename(p.at("folder"), p.at(name))
				}
			}
		}
	})
	for range rounds(1000) {
		testkit.Lacks(t, p.Call("read_file", args{"path": "folder/config"}).Text+p.Call("grep", args{"pattern": "."}).Text, "SECRET")
	}
	close(stop)
	swapping.Wait()
}
