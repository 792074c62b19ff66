package sandbox

import (
	"bytes"
	"io/fs"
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
}

func isGitConfig(name string) bool { return name == "config" || name == "config.worktree" }

// isGitFolder knows a repository by its entries, as git does, whatever it is called.
func isGitFolder(entries []fs.DirEntry) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), name) })
	}
	return has("HEAD") && has("commondir") || has("refs") && has("objects") && (has("HEAD") || has("worktrees"))
}

// harmlessSettings returns the harmless part of a repository's configuration, and whether that is all of it.
func (w *workplace) harmlessSettings(path string) (part string, whole bool) {
	content := contentOf(path)
	if content == nil {
		return "", false
	}
	listed, err := w.runGit("/", bytes.NewReader(content), "config", "--file", "-", "--no-includes", "--list", "--null")
	whole = err == nil
	var kept strings.Builder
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
			kept.WriteString(gitSetting(key, value))
		default:
			whole = false
		}
	}
	return kept.String(), whole
}

// pointedTo returns where a .git, gitdir or commondir file leads, or "".
func pointedTo(file, label string) string {
	path, labelled := strings.CutPrefix(string(headOf(file, largestReviewed)), label)
	if !labelled || len(path) > maxPathLength {
		return ""
	}
	return resolveFrom(filepath.Dir(file), strings.TrimRight(path, "\r\n"))
}
