package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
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
	folder := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(c.home, ".config"))
	// includeIf goes by the folder. With no settings, git will say what it lacks.
	settings, _ := w.runGit(w.dir, nil, "config", "--list", "--show-scope", "--null")
	settings = "global\x00core.excludesfile\n" + filepath.Join(folder, "git", "ignore") + "\x00" + settings
	for settings != "" {
		var scope, setting string
		scope, settings, _ = strings.Cut(settings, "\x00")
		setting, settings, _ = strings.Cut(settings, "\x00")
		key, value := splitGitSetting(setting)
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
		config.WriteString(gitSetting(key, value))
	}
	return config.String()
}

// splitGitSetting takes apart one entry of `git config --list --null`.
func splitGitSetting(setting string) (key, value string) {
	key, value, hasValue := strings.Cut(setting, "\n")
	if !hasValue {
		value = "true"
	}
	return key, value
}

func gitSetting(key, value string) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	section, name, _ := strings.Cut(key, ".")
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		section, name = fmt.Sprintf(`%s "%s"`, section, quote(name[:dot])), name[dot+1:]
	}
	return fmt.Sprintf("[%s]\n\t%s = \"%s\"\n", section, name, quote(value))
}

// findGit takes no git that commands could have written, since it also runs outside the sandbox.
func findGit(v *view) string {
	for _, folder := range filepath.SplitList(UserPath()) {
		if git, ok := v.follow(filepath.Join(folder, "git")); ok && filepath.IsAbs(folder) && !isDir(git) {
			return filepath.Join(folder, "git")
		}
	}
	return ""
}

// runGit runs outside the sandbox, and is only for reading configuration.
func (w *workplace) runGit(dir string, input io.Reader, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), gitPatience)
	defer cancel()
	git := exec.CommandContext(ctx, w.git, args...)
	git.Dir, git.Stdin, git.WaitDelay = dir, input, time.Second
	output, err := git.Output()
	return string(output), err
}

// writeGitConfig uses git's second global file, and leaves ~/.gitconfig to `git config --global`.
func writeGitConfig(home *os.Root, config string) error {
	if _, err := home.Lstat(".gitconfig"); err != nil {
		_ = home.WriteFile(".gitconfig", nil, 0o600)
	}
	return replaceIn(home, ".config/git/config", config, 0o600)
}

// addGitFolders grants the repository of each root that is a linked worktree or
// a submodule, under the rules that it would have as that root's .git.
func (c *Confiner) addGitFolders(w *workplace) {
	v := &w.fixed
	for _, root := range c.roots.List() {
		pointer := filepath.Join(root.Path, ".git")
		own := pointedTo(pointer, gitPointerLabel)
		if _, granted := v.grantOf(own); own == "" || granted {
			continue
		}
		// Commands can write the pointer, so the repository must point back.
		shared := own
		if pointedTo(filepath.Join(own, "gitdir"), "") == pointer && filepath.Base(filepath.Dir(own)) == "worktrees" {
			shared = filepath.Dir(filepath.Dir(own))
		} else if workTreeOf(own) != root.Path {
			continue
		}
		if isDir(filepath.Join(shared, "objects")) && !slices.ContainsFunc(v.grants, func(g grant) bool { return holds(shared, g.path) }) {
			v.grants = append(v.grants, grant{shared, root.Writable})
			v.protected = append(v.protected, finding{pointer, pointer})
			w.tops = append(w.tops, &scannedFolder{finding: finding{shared, pointer}})
		}
	}
}

// workTreeOf returns the folder that a submodule's repository names as its own, or "".
func workTreeOf(repository string) string {
	_, rest, _ := strings.Cut(string(headOf(filepath.Join(repository, "config"), largestReviewed)), "worktree = ")
	path, _, _ := strings.Cut(rest, "\n")
	return resolveFrom(repository, strings.TrimSpace(path))
}
