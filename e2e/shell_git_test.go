//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const held = ".mcpbridge-held"

func TestShellHoldsNewProtectedFiles(t *testing.T) {
	for _, setting := range quickSettings() {
		t.Run(setting.name, func(t *testing.T) {
			t.Parallel()
			user := gitUser(t)
			runUnconfined(t, user, "git init -q; echo mine >.envrc; git add -A; git commit --no-gpg-sign -qm first")
			host := setting.serve(t, user)
			testkit.Lacks(t, runInShell(t, host, `git init -q new; git clone -q . copy; git clone -q --bare . bare; git worktree add -q linked
				git -C linked commit --allow-empty -qm second; git -C new -c protocol.file.allow=always submodule -q add "$PWD/bare" sub`), "[sandbox")

			mine := testkit.WriteFile(t, filepath.Join(user.Dir, ".cursor", "mcp.json"), "mine")
			text := runInShell(t, host, `echo 1 >.mcp.json; echo ../bare >.git/commondir; printf '[core]\npager=x\n' >.git/config.worktree
				ln -s new .claude; echo "gitdir: $HOME" >linked/.git
				unset CDPATH; cd $TMPDIR; git init -q nested; git -C nested config core.fsmonitor x; git -C nested remote add origin there
				echo 1 >nested/.git/hooks/pre-commit; cp -r nested/.git "$OLDPWD/unnamed"; mv nested "$OLDPWD"; cd -; chmod 111 nested/.git`)
			testkit.Contains(t, text, held, "--allow-path", "/.mcp.json", "and 4 more")
			for _, name := range []string{".mcp.json", ".git/commondir", ".claude", "linked/.git", "nested/.git/hooks/pre-commit", "unnamed/hooks/pre-commit"} {
				_, err := os.Lstat(filepath.Join(user.Dir, name))
				testkit.Equal(t, os.IsNotExist(err), true)
				_, err = os.Lstat(filepath.Join(user.Dir, name+held))
				testkit.Must(t, err)
			}
			testkit.Lacks(t, runInShell(t, host, "chmod 755 nested/.git; git -C nested remote get-url origin; cat nested/.git/config unnamed/config"), "fsmonitor", "[sandbox")
			testkit.Contains(t, testkit.ReadFile(t, filepath.Join(user.Dir, "nested/.git/config"+held)), "fsmonitor")
			testkit.Equal(t, testkit.ReadFile(t, mine), "mine")

			job := regexp.MustCompile(`job=(\w+)`).FindStringSubmatch(host.Text("shell", args{"command": "read; echo 2 >.mcp.json; touch made; sleep 600", "stdin": "\n", "wait": 0}))[1]
			testkit.Eventually(t, "the job has made it", func() bool { _, err := os.Stat(filepath.Join(user.Dir, "made")); return err == nil })
			testkit.Contains(t, host.Text("shell_job", args{"job": job, "kill": true}), held)
			testkit.Equal(t, runInShell(t, host, "cat .mcp.json* | sort"), "1\n2\n[exit code: 0]")
			testkit.Equal(t, runInShell(t, setting.serve(t, user, "--allow-path", ".mcp.json"), "echo 3 >.mcp.json"), "[exit code: 0]")
		})
	}
}

func TestShellGitLeavesHiddenFilesAlone(t *testing.T) {
	for _, setting := range quickSettings() {
		if !setting.namespaces {
			continue
		}
		t.Run(setting.name, func(t *testing.T) {
			t.Parallel()
			user := gitUser(t)
			writeTree(t, user.Dir, map[string]string{".env": "old", "it's [a] test/é.key": "old", "fixtures/.ssh/id": "old", "file": "1\n"})
			runUnconfined(t, user, `git init -q; git add -A; git commit --no-gpg-sign -qm first; echo made-up >.env; echo made-up >'new [1].key'`)
			host := setting.serve(t, user)
			testkit.Equal(t, runInShell(t, host, "echo 2 >file; touch new a.ignored; git status -s; git diff --name-only"), " M file\n?? new\nfile\n[exit code: 0]")
			testkit.Equal(t, runInShell(t, host, `git stash -qu 2>/dev/null; cat file; git stash pop -q; cd fixtures; git -C .. add -A; git commit -qam second
				git switch -qc topic HEAD~; git merge -q -; git reset -q --hard; git diff --name-status HEAD~`), "1\nM\tfile\nA\tnew\n[exit code: 0]")
			testkit.Equal(t, runInShell(t, setting.serve(t, user, "--read-only"), "git status -s; git diff"), "[exit code: 0]")
			runUnconfined(t, user, `git config --global safe.directory '*'; test "$(git status -s)" = ' M .env
?? "new [1].key"'; test "$(git ls-files -t | cut -c1 | uniq)" = H; grep -q made-up .env`)
		})
	}
}
