package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Bounds on the work and the text of Explain.
const (
	maxExplainedLines = 20
	maxExplainedLine  = 1000
	maxExplanations   = 3
)

// How programs word the errors that the sandbox causes, in lower case.
var (
	refusedWords = []string{
		"permission denied", "operation not permitted", "read-only file system", "resource busy", "cross-device link",
		"can only add regular files", "unsupported file type",
	}
	missingWords = []string{"no such file or directory", "directory nonexistent", "can't cd to"}
	offlineWords = []string{
		"network is unreachable", "enetunreach", "could not resolve", "couldn't resolve", "unable to resolve", "failure in name resolution",
		"name or service not known", "nodename nor servname", "eai_again", "enotfound", "no such host", "connection refused", "econnrefused",
		"couldn't connect", "could not connect", "failed to connect", "reading file://", "socket: operation not permitted", "listen eperm",
	}
	beyondWords = []string{"address family not supported", "no new privileges", "must be setuid root", "must be owned by uid 0", "cannot connect to the docker daemon"}
)

// Explain looks in a command's output for refusals by the sandbox, and says for
// each which flag would allow it. The kernel tells only the command, so this
// goes by the errors' wording and by what the policy says of the paths in them.
func (c *Confiner) Explain(output, dir string) (explanations []string) {
	c.mu.Lock()
	v := c.latest
	c.mu.Unlock()
	if v == nil {
		return nil
	}
	examined := 0
	for line := range strings.Lines(output) {
		line = line[:min(len(line), maxExplainedLine)]
		lower := strings.ToLower(line)
		says := func(words []string) bool {
			return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(lower, word) })
		}
		var why string
		switch {
		case !c.options.Network && says(offlineWords):
			why = "commands reach no network, nor servers outside the sandbox; --shell-net allows that"
		case says(beyondWords):
			why = "commands cannot gain privileges or use the system's services; only --no-sandbox allows that"
		case examined < maxExplainedLines && (says(refusedWords) || says(missingWords)):
			examined++
			why = c.explainPaths(v, pathsIn(line), dir, says(refusedWords))
		}
		if why != "" && !slices.Contains(explanations, why) && len(explanations) < maxExplanations {
			explanations = append(explanations, why)
		}
	}
	return explanations
}

// pathsIn returns what might be a path in an error message: first whole
// phrases, for names with spaces, then words. The program's own name is left out.
func pathsIn(line string) (paths []string) {
	if program, rest, found := strings.Cut(line, ": "); found && strings.HasSuffix(program, "sh") {
		line = rest
	}
	const punctuation = ":'\"`‘’“”()\n"
	for _, separators := range []string{punctuation, punctuation + " ,"} {
		for field := range strings.FieldsFuncSeq(line, func(letter rune) bool { return strings.ContainsRune(separators, letter) }) {
			if field = strings.TrimSpace(field); field != "" {
				paths = append(paths, field)
			}
		}
	}
	// "could not write config file .git/config" is not about a file named config.
	slices.SortStableFunc(paths, func(a, b string) int { return min(strings.Count(b, "/"), 1) - min(strings.Count(a, "/"), 1) })
	return paths
}

func (c *Confiner) explainPaths(v *view, paths []string, dir string, refused bool) string {
	for _, path := range paths {
		if why := c.explainRule(v, path, dir, refused); why != "" {
			return why
		}
	}
	readOnly := ""
	for _, given := range paths {
		path := absoluteFrom(dir, given)
		if rest, inHome := below(path, c.workplace.home); inHome && !exists(path) && exists(filepath.Join(c.home, rest)) {
			return fmt.Sprintf("~ is a private folder; --read-root or --fs-root adds a folder of the user's, such as the one with ~/%s", rest)
		}
		path = realPath(path)
		switch g, granted := v.grantOf(path); {
		case withinAny(path, []string{v.tmp, "/dev", "/proc"}):
		case !granted && (exists(path) || refused || filepath.Dir(path) != "/" && filepath.Dir(path) != "/tmp" && exists(filepath.Dir(path))):
			return given + " is outside the sandbox; --fs-root adds a folder to write in, --read-root one to read, and $TMPDIR is free to use"
		case !granted || g.writable || !refused:
		case c.options.Roots.ReadOnly && c.inRoots(path):
			readOnly = "the roots are read-only; drop --read-only to change them"
		default:
			readOnly = g.path + " is read-only; --fs-root makes a folder writable"
		}
	}
	return readOnly
}

// explainRule is for a path that is hidden or protected, or that holds one that is.
func (c *Confiner) explainRule(v *view, given, dir string, refused bool) string {
	path := absoluteFrom(dir, given)
	// The command may have changed folders, so a relative path matches by its end too.
	names := func(found finding) bool {
		return holds(found.path, path) || holds(found.name, path) || refused && strings.HasSuffix(found.path, "/"+filepath.Clean(given))
	}
	if i := slices.IndexFunc(v.hidden, names); i >= 0 {
		if c.roots.denied(fold(v.hidden[i].name)) {
			return given + " is hidden by --deny-path"
		}
		return fmt.Sprintf("%s is hidden as a secret; --allow-path %s shows it", given, v.hidden[i].name)
	}
	if !refused {
		return ""
	}
	guarded := slices.Concat(v.protected, v.symlinks)
	if i := slices.IndexFunc(guarded, names); i >= 0 {
		if withinAny(fold(guarded[i].name), c.roots.protect) {
			return given + " is read-only, as mcpbridge was started with it"
		}
		return fmt.Sprintf("%s is read-only, as it steers programs outside the sandbox; --allow-path %s lifts that", given, guarded[i].name)
	}
	for _, found := range slices.Concat(v.hidden, guarded) {
		if holds(path, found.path) && v.inWritable(filepath.Dir(path)) {
			return fmt.Sprintf("%s cannot be moved or removed while it holds %s; --allow-path lifts that", given, found.name)
		}
	}
	return ""
}
