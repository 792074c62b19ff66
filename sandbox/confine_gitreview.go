package sandbox

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const gitPointerLabel = "gitdir: "

// harmlessGitSettings name no program and no further configuration. A * stands for any subsection.
var harmlessGitSettings = []string{
	"core.repositoryformatversion", "core.filemode", "core.bare", "core.logallrefupdates", "core.ignorecase", "core.precomposeunicode",
	"core.symlinks", "core.autocrlf", "core.eol", "core.safecrlf", "core.quotepath", "core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
	"extensions.objectformat", "extensions.refstorage", "extensions.worktreeconfig", "extensions.relativeworktrees",
	"user.name", "user.email", "init.defaultbranch", "commit.gpgsign", "tag.gpgsign", "gc.auto", "pull.rebase", "pull.ff", "push.default",
	"branch.*.remote", "branch.*.merge", "branch.*.rebase", "submodule.active", "submodule.*.url", "submodule.*.active", "lfs.repositoryformatversion",
	"remote.*.url", "remote.*.fetch", "remote.*.mirror", "remote.*.tagopt", "remote.*.promisor", "remote.*.partialclonefilter",
	"push.autosetupremote", "branch.*.pushremote", "branch.*.description", "branch.*.vscode-merge-base", "remote.*.gh-resolved",
}

func isGitConfig(path string) bool {
	name := fold(filepath.Base(path))
	return name == "config" || name == "config.worktree"
}

// isGitFolder knows a repository by its entries, as git does, whatever it is called.
func isGitFolder(entries []fs.DirEntry) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), name) })
	}
	return has("HEAD") && has("commondir") || has("refs") && has("objects") && (has("HEAD") || has("worktrees"))
}

// sortSettings returns the harmless part of a repository's configuration as a file, and the other settings.
func (w *workplace) sortSettings(path string, content []byte) (harmless []byte, others []string, err error) {
	if content == nil {
		return nil, nil, errors.New("unreadable")
	}
	listed, err := w.runGit("/", bytes.NewReader(content), "config", "--file", "-", "--no-includes", "--list", "--null")
	for setting := range strings.SplitSeq(listed, "\x00") {
		key, value := splitGitSetting(setting)
		pattern := key
		if first, last := strings.IndexByte(key, '.'), strings.LastIndexByte(key, '.'); first != last {
			pattern = key[:first] + ".*" + key[last:]
		}
		switch {
		case setting == "":
		case slices.Contains(harmlessGitSettings, pattern) && !strings.Contains(value, "::"), // which picks a remote helper
			key == "core.worktree" && w.searches(resolveFrom(filepath.Dir(path), value)):
			harmless = append(harmless, gitSetting(key, value)...)
		default:
			others = append(others, setting)
		}
	}
	return harmless, others, err
}

// harmlessPart leaves a repository whose configuration is held the settings that run nothing.
func (w *workplace) harmlessPart(path string) (part standIn) {
	if info, err := os.Stat(path); err == nil && isGitConfig(path) {
		part.content, _, _ = w.sortSettings(path, contentOf(path))
		part.mode = info.Mode().Perm()
	}
	return part
}

// differHarmlessly reports whether two versions of a repository's configuration differ only in settings that run nothing.
func (w *workplace) differHarmlessly(path string, a, b []byte) bool {
	_, inA, errA := w.sortSettings(path, a)
	_, inB, errB := w.sortSettings(path, b)
	return errA == nil && errB == nil && slices.Equal(inA, inB)
}

// pointedTo returns where a .git, gitdir or commondir file leads, or "".
func pointedTo(file, label string) string {
	path, labelled := strings.CutPrefix(string(headOf(file, largestReviewed)), label)
	if !labelled || len(path) > maxPathLength {
		return ""
	}
	return resolveFrom(filepath.Dir(file), strings.TrimRight(path, "\r\n"))
}
