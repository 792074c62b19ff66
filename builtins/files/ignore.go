package files

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/git-pkgs/gitignore"

	"github.com/mcpbridge/mcpbridge/sandbox"
)

const maxIgnoreFile = 1 << 20

// ignoreRules are those in force in a folder. A nil *ignoreRules ignores nothing.
type ignoreRules struct {
	files                []ignoreFile
	forFolders, forFiles gitignore.Matcher
}

type ignoreFile struct {
	folder string // from the root, with slashes
	text   []byte
}

// enter adds the ignore files of a folder, given which names it has.
func (r *ignoreRules) enter(dir *sandbox.Dir, folder string, has func(name string) bool) *ignoreRules {
	var added []ignoreFile
	add := func(path string) {
		if text := readBelow(dir, path); len(text) > 0 {
			added = append(added, ignoreFile{folder, text})
		}
	}
	if has(".git") {
		r = nil // a repository within another has only its own rules
		add(".git/info/exclude")
	}
	for _, name := range []string{".gitignore", ".ignore"} {
		if has(name) {
			add(name)
		}
	}
	if added == nil {
		return r
	}
	if r != nil {
		added = slices.Concat(r.files, added)
	}
	rules := &ignoreRules{files: added}
	for _, file := range added {
		rules.forFolders.AddPatterns(file.text, file.folder)
		rules.forFiles.AddPatterns(file.text, file.folder)
	}
	// The matcher tries every rule on each of a file's folders, which the walk has done. This last rule ends that at once.
	rules.forFiles.AddPatterns([]byte("!*/"), "")
	return rules
}

func (r *ignoreRules) ignores(path string, isFolder bool) bool {
	if isFolder {
		return r != nil && r.forFolders.MatchPath(path, true)
	}
	return r != nil && r.forFiles.MatchPath(path, false)
}

// readBelow returns an ignore file as UTF-8, or nothing if it cannot be read.
func readBelow(dir *sandbox.Dir, path string) []byte {
	if name, rest, nested := strings.Cut(path, "/"); nested {
		sub, err := dir.Sub(name)
		if err != nil {
			return nil
		}
		defer sub.Close()
		return readBelow(sub, rest)
	}
	file, err := dir.Stream(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	raw, _ := io.ReadAll(io.LimitReader(file, maxIgnoreFile)) // the rules that were read still hold
	if len(raw) == maxIgnoreFile {
		raw = raw[:bytes.LastIndexByte(raw, '\n')+1] // half a rule could ignore anything
	}
	document, _ := parseDocument(raw)
	return []byte(document.text)
}

// rulesAbove gathers the ignore files from the root down to a folder's parent.
// They count for nothing in a folder that they ignore, since it was asked for by name.
func rulesAbove(top sandbox.Place, path string) (rules *ignoreRules) {
	dir, err := top.OpenDir()
	folder := ""
	for name := range strings.SplitSeq(path, "/") {
		if err != nil {
			return rules
		}
		if name == "" {
			break
		}
		parent := dir
		rules = rules.enter(parent, folder, parent.Has)
		folder = strings.TrimPrefix(folder+"/"+name, "/")
		if rules.ignores(folder, true) {
			rules = nil
		}
		dir, err = parent.Sub(name)
		parent.Close()
	}
	if err == nil {
		dir.Close()
	}
	return rules
}
