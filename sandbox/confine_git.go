package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const gitPatience = 5 * time.Second

// carriedGitSettings start the keys that commands inherit. The rest of a user's
// configuration can hold tokens, or name signers and helpers that cannot work in the sandbox.
var carriedGitSettings = []string{
	"user.name", "user.email", "author.", "committer.", "init.defaultbranch", "safe.directory", "filter.lfs.",
	"core.autocrlf", "core.eol", "core.safecrlf", "core.quotepath", "core.excludesfile", "core.attributesfile",
	"pull.", "push.default", "rebase.", "merge.conflictstyle", "merge.ff", "diff.algorithm", "diff.renames",
}

// userGitConfig returns the part of the user's git configuration that commands
// get, and grants the files that it names. Git itself reads it, for the sake of includes.
func (c *Confiner) userGitConfig(w *workplace) string {
	var config strings.Builder
	folder := filepath.Join(c.home, ".config")
	if chosen := os.Getenv("XDG_CONFIG_HOME"); chosen != "" {
		folder = chosen
	}
	settings := "global\x00core.excludesfile\n" + filepath.Join(folder, "git", "ignore") + "\x00" + listGitConfig(w)
	for settings != "" {
		var scope, setting string
		scope, settings, _ = strings.Cut(settings, "\x00")
		setting, settings, _ = strings.Cut(settings, "\x00")
		key, value, hasValue := strings.Cut(setting, "\n")
		if scope != "global" || !hasAnyPrefix(key, carriedGitSettings...) {
			continue
		}
		if strings.HasSuffix(key, "file") {
			if rest, inHome := strings.CutPrefix(value, "~/"); inHome {
				value = filepath.Join(c.home, rest)
			}
			if !c.allowToolchain(&w.fixed, value) {
				continue
			}
		}
		if !hasValue {
			value = "true"
		}
		config.WriteString(gitSetting(key, value))
	}
	return config.String()
}

func gitSetting(key, value string) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	section, name, _ := strings.Cut(key, ".")
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		section, name = fmt.Sprintf(`%s "%s"`, section, quote(name[:dot])), name[dot+1:]
	}
	return fmt.Sprintf("[%s]\n\t%s = \"%s\"\n", section, name, quote(value))
}

// listGitConfig runs outside the sandbox, so it takes no git that commands could have written.
func listGitConfig(w *workplace) string {
	for _, folder := range filepath.SplitList(UserPath()) {
		if git, ok := w.fixed.follow(filepath.Join(folder, "git")); ok && filepath.IsAbs(folder) && !isDir(git) {
			ctx, cancel := context.WithTimeout(context.Background(), gitPatience)
			defer cancel()
			list := exec.CommandContext(ctx, filepath.Join(folder, "git"), "config", "--list", "--show-scope", "--null")
			list.Dir, list.WaitDelay = w.dir, time.Second // includeIf goes by the folder
			settings, _ := list.Output()                  // with none, git will say what it lacks
			return string(settings)
		}
	}
	return ""
}

// writeGitConfig uses git's second global file, and leaves ~/.gitconfig to `git config --global`.
func writeGitConfig(home *os.Root, config string) error {
	const path = ".config/git/config"
	if _, err := home.Lstat(".gitconfig"); err != nil {
		_ = home.WriteFile(".gitconfig", nil, 0o600)
	}
	draft := path + "." + rand.Text()
	return errors.Join(home.MkdirAll(filepath.Dir(path), 0o700), home.WriteFile(draft, []byte(config), 0o600), home.Rename(draft, path))
}

// addGitFolders grants the repository of each root that is a linked worktree or
// a submodule, under the rules that it would have as that root's .git.
func (c *Confiner) addGitFolders(w *workplace) {
	v := &w.fixed
	for _, root := range c.roots.List() {
		pointer := filepath.Join(root.Path, ".git")
		own, found := pathInFile(pointer, "gitdir: ")
		if _, granted := v.grantOf(own); !found || granted {
			continue
		}
		// Commands can write the pointer, so the repository must point back.
		shared := own
		if back, _ := pathInFile(filepath.Join(own, "gitdir"), ""); back == pointer && filepath.Base(filepath.Dir(own)) == "worktrees" {
			shared = filepath.Dir(filepath.Dir(own))
		} else if back, _ := pathInFile(filepath.Join(own, "config"), "worktree = "); back != root.Path {
			continue
		}
		if isDir(filepath.Join(shared, "objects")) && !slices.ContainsFunc(v.grants, func(g grant) bool { return holds(shared, g.path) }) {
			v.grants = append(v.grants, grant{shared, root.Writable})
			v.protected = append(v.protected, finding{pointer, pointer})
			w.tops = append(w.tops, &scannedFolder{finding: finding{shared, pointer}})
		}
	}
}

// pathInFile resolves the path that follows a label in one of git's small files.
func pathInFile(file, label string) (path string, found bool) {
	content := string(headOf(file, 64<<10))
	_, rest, found := strings.Cut(content, label)
	if !found || content == "" {
		return "", false
	}
	path, _, _ = strings.Cut(rest, "\n")
	if path = strings.TrimSpace(path); !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return realPath(path), true
}
