package sandbox_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

func rootsOn(t testing.TB, root string, options sandbox.RootOptions) (*sandbox.Roots, string) {
	t.Helper()
	testkit.Must(t, os.MkdirAll(root, 0o755))
	options.Write = []string{root}
	roots, err := sandbox.NewRoots(options)
	testkit.Must(t, err)
	return roots, roots.List()[0].Path
}

func TestDefaultPathRules(t *testing.T) {
	roots, root := rootsOn(t, t.TempDir(), sandbox.RootOptions{})
	for _, group := range []struct {
		hidden, protected bool
		names             string
	}{
		{true, false, ".env a/.env.production .Env .ssh/known_hosts .ßh/x .\u200cenv .aws/config .gnupg .netrc id_ed25519 id_rsa_work a/tls.key privkey.pem a.p12 .kube/config .config/gh/hosts.yml"},
		{false, true, ".git/config .git/hooks .git/hooks/a .git/conﬁg .git/modules/a/b/hooks/x .git/worktrees/w/commondir bare.git/hooks/x .mcp.json a/.vscode/mcp.json .codex/config.toml .zshrc .config/fish/config.fish"},
		{false, false, ".env.example .env.local.template env .environment id_rsa.pub id_rsa.go cacert.pem public_key.pem .git .git/HEAD .git/refs/heads/config .git/logs/refs/heads/hooks config hooks/x .github/config mcp.json"},
	} {
		for name := range strings.SplitSeq(group.names, " ") {
			if path := filepath.Join(root, name); roots.Hidden(path) != group.hidden || roots.Protected(path) != group.protected {
				t.Errorf("%s: hidden %t, protected %t", name, roots.Hidden(path), roots.Protected(path))
			}
		}
	}
}

func TestPathGlobs(t *testing.T) {
	base := t.TempDir()
	testkit.Must(t, os.Symlink("build [1]", filepath.Join(base, "link")))
	testkit.Must(t, os.Mkdir(filepath.Join(base, "build [1]"), 0o755))
	roots, root := rootsOn(t, filepath.Join(base, "build [1]"), sandbox.RootOptions{
		Deny:  []string{"build*", "*.LOG", "config/prod/", "./top", base + "/link/*.csv", base + "/build [1]/exact"},
		Allow: []string{"testdata", "kept.log"},
	})
	for name, hidden := range map[string]bool{
		"a": false, "a/build/x": true, "a/b.log": true, "kept.log": true, "x/config/prod/a": true, "config/dev": false, "top/a": true, "a/top": false,
		"a.csv": true, "a/b.csv": false, "exact/a": true, "testdata/.env": false, ".env": true,
	} {
		if roots.Hidden(filepath.Join(root, name)) != hidden {
			t.Errorf("%s: want hidden %t", name, hidden)
		}
	}
}

func TestBadRootsNameTheFlag(t *testing.T) {
	base := t.TempDir()
	file := testkit.WriteFile(t, filepath.Join(base, ".ssh", "file"), "")
	for flag, options := range map[string]sandbox.RootOptions{
		"--fs-root":         {Write: []string{filepath.Join(base, "missing")}},
		"--read-root":       {Read: []string{file}},
		"--allow-path":      {Write: []string{filepath.Dir(file)}},
		"--deny-path \"[\"": {Deny: []string{"["}},
		"--deny-path hides": {Write: []string{base}, Deny: []string{base}},
	} {
		if _, err := sandbox.NewRoots(options); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%+v: %v", options, err)
		}
	}
}

func TestAPlaceFollowsNoLinkMadeSince(t *testing.T) {
	roots, root := rootsOn(t, t.TempDir(), sandbox.RootOptions{})
	testkit.WriteFile(t, filepath.Join(root, ".ssh", "config"), "SECRET")
	place, err := roots.Resolve("folder/config", sandbox.Writing)
	testkit.Must(t, err)
	testkit.Must(t, os.Symlink(".ssh", filepath.Join(root, "folder")))
	_, _, openErr := place.Open()
	_, enterErr := place.EnterMaking()
	if openErr == nil || enterErr == nil {
		t.Errorf("opening gave %v, and entering %v", openErr, enterErr)
	}
}

func TestEntriesAgreeWithTheStandardLibrary(t *testing.T) {
	roots, root := rootsOn(t, t.TempDir(), sandbox.RootOptions{})
	for i := range 1500 { // more than one read of the folder holds
		testkit.WriteFile(t, filepath.Join(root, strings.Repeat("я", i%120)+strconv.Itoa(i)), "")
	}
	testkit.Must(t, os.Mkdir(filepath.Join(root, "..."), 0o755))
	testkit.Must(t, os.Symlink("...", filepath.Join(root, "link")))
	place, err := roots.Resolve(".", sandbox.Reading)
	testkit.Must(t, err)
	dir, err := place.OpenDir()
	testkit.Must(t, err)
	defer dir.Close()
	entries, err := dir.Entries()
	testkit.Must(t, err)
	slices.SortFunc(entries, func(a, b sandbox.Entry) int { return strings.Compare(a.Name(), b.Name()) })
	want, err := os.ReadDir(root)
	testkit.Must(t, err)
	testkit.Equal(t, slices.EqualFunc(entries, want, func(a sandbox.Entry, b os.DirEntry) bool { return a.Name() == b.Name() && a.Type() == b.Type() }), true)
}

// FuzzResolve checks that whatever is allowed is, by the system's own account, an ordinary path in the root.
func FuzzResolve(f *testing.F) {
	roots, root := rootsOn(f, filepath.Join(f.TempDir(), "root"), sandbox.RootOptions{})
	for _, name := range []string{"a/f", ".env", ".git/config", "../out/f"} {
		testkit.WriteFile(f, filepath.Join(root, name), name)
	}
	for link, target := range map[string]string{"up": "..", "a/back": root, "o": "../out", "e": ".env", "g": ".git", "l": "l", "in": "a/f"} {
		testkit.Must(f, os.Symlink(target, filepath.Join(root, link)))
	}
	for _, seed := range []string{"a/f", "up/root/in", "o/../root/e", "a/back/g/config", "l/x", "//..", "~", "é /\xff", root + "/../out/f", "new/../o/f"} {
		f.Add(seed, uint8(sandbox.Writing))
	}
	f.Fuzz(func(t *testing.T, name string, number uint8) {
		access := sandbox.Access(number % 4)
		place, err := roots.Resolve(name, access)
		if err != nil {
			return
		}
		inside, err := filepath.Rel(root, place.Path)
		if err != nil || !filepath.IsLocal(inside) || roots.Hidden(place.Path) || access != sandbox.Reading && roots.Protected(place.Path) {
			t.Fatalf("%q leads to %s", name, place.Path)
		}
		linkFree := place.Path
		if access >= sandbox.Removing {
			linkFree = filepath.Dir(linkFree)
		}
		if resolved, err := filepath.EvalSymlinks(linkFree); err == nil && resolved != linkFree {
			t.Fatalf("%q leads to %s, which is really %s", name, linkFree, resolved)
		}
		if again, err := roots.Resolve(roots.Show(place.Path), access); err != nil || again.Path != place.Path {
			t.Fatalf("%s is shown as %q, which leads to %s (%v)", place.Path, roots.Show(place.Path), again.Path, err)
		}
	})
}
