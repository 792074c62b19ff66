package mount

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/oauth"
	"github.com/mcpbridge/mcpbridge/internal/redact"
	"github.com/mcpbridge/mcpbridge/internal/userdir"
)

const defaultTimeout = 10 * time.Minute

// Entry says how to reach one server: by Command, or by URL.
type Entry struct {
	Name string `json:"-"`

	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Cwd     string            `json:"cwd,omitempty"`

	Type    string            `json:"type,omitempty"` // "http" or "sse", with a URL
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	OAuth   oauth.Client      `json:"oauth,omitzero"`

	// Timeout is how long a call may be silent: seconds, or from 1000 up milliseconds.
	Timeout  float64 `json:"timeout,omitzero"`
	Disabled bool    `json:"disabled,omitzero"`
	// Prefix, if false, keeps the server's own names.
	Prefix       *bool    `json:"prefix,omitzero"`
	IncludeTools []string `json:"includeTools,omitzero"`
	ExcludeTools []string `json:"excludeTools,omitempty"`

	// Fault is why the entry, as written, cannot be used.
	Fault error `json:"-"`

	expanded bool
}

// IsSelf reports whether the entry would mount mcpbridge in itself.
func (e Entry) IsSelf() bool {
	program := strings.ToLower(e.Command[strings.LastIndexAny(e.Command, `/\`)+1:])
	self, _ := os.Executable()
	return strings.TrimSuffix(program, ".exe") == "mcpbridge" || (self != "" && e.Command == self)
}

// Target says what the entry runs or reaches, without its secrets.
func (e Entry) Target() string {
	if e.URL != "" {
		address, _, _ := strings.Cut(e.URL, "?")
		return redact.Likely(address)
	}
	words := append([]string{e.Command}, e.Args...)
	for i := 1; i < len(words); i++ {
		if isSecretFlag(words[i-1]) {
			words[i] = redact.Mask
		}
	}
	return redact.Likely(strings.Join(words, " "))
}

func isSecretFlag(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.Contains(word, "=") && redact.SecretName(word)
}

// learnSecrets marks what may be a key in an expanded entry, since servers repeat such things in errors and logs.
func (e Entry) learnSecrets() {
	for name, value := range e.Env {
		redact.AddNamed(name, value)
	}
	for name, value := range e.Headers {
		redact.AddNamed(name, value)
		redact.AddIfLong(value)
	}
	for i, arg := range e.Args {
		if name, value, assigns := strings.Cut(arg, "="); assigns {
			redact.AddNamed(name, value)
		} else if i > 0 && isSecretFlag(e.Args[i-1]) {
			redact.AddNamed(e.Args[i-1], arg)
		}
	}
	redact.AddURL(e.URL)
	redact.Add(e.OAuth.Secret)
}

func (e Entry) timeout() time.Duration {
	switch {
	case e.Timeout <= 0:
		return defaultTimeout
	case e.Timeout >= 1000:
		return time.Duration(min(e.Timeout, 1e9) * float64(time.Millisecond))
	}
	return time.Duration(e.Timeout * float64(time.Second))
}

func (e Entry) offers(tool string) bool {
	return (e.IncludeTools == nil || slices.Contains(e.IncludeTools, tool)) && !slices.Contains(e.ExcludeTools, tool)
}

// mapText returns a copy in which change has seen each text that may hold a variable.
func (e Entry) mapText(change func(string) string) Entry {
	e.Args, e.Env, e.Headers = slices.Clone(e.Args), maps.Clone(e.Env), maps.Clone(e.Headers)
	for _, text := range []*string{&e.Command, &e.Cwd, &e.URL, &e.OAuth.ID, &e.OAuth.Secret} {
		*text = change(*text)
	}
	for i, arg := range e.Args {
		e.Args[i] = change(arg)
	}
	for _, values := range []map[string]string{e.Env, e.Headers} {
		for name, value := range values {
			values[name] = change(value)
		}
	}
	return e
}

// Expand returns the entry as it is launched, with its variables filled in. An
// error names those that are not set. An expanded entry is mounted as it is, with no cache.
func (e Entry) Expand(getenv func(string) string) (Entry, error) {
	if e.Fault != nil || e.expanded {
		return e, e.Fault
	}
	e.expanded = true
	var missing []string
	e = e.mapText(func(text string) string {
		return expandVariables(userdir.Expand(text), func(reference string) string {
			name, fallback, hasFallback := strings.Cut(reference, ":-")
			name = strings.TrimPrefix(strings.TrimPrefix(name, "env:"), "input:")
			value := lookUp(name, getenv)
			redact.AddNamed(name, value)
			if value == "" && !hasFallback {
				missing = append(missing, variableName(name))
			} else if value == "" {
				return fallback
			}
			return value
		})
	})
	e.learnSecrets()
	if missing != nil {
		slices.Sort(missing)
		return e, fmt.Errorf("%s is not set; store it with: mcpbridge env set %s", strings.Join(slices.Compact(missing), ", "), missing[0])
	}
	return e, nil
}

// lookUp also knows the variables that editors define for their own files.
func lookUp(name string, getenv func(string) string) (value string) {
	switch name {
	case "userHome":
		value, _ = os.UserHomeDir()
	case "workspaceFolder":
		value, _ = os.Getwd()
	case "pathSeparator", "/":
		value = string(filepath.Separator)
	default:
		value = getenv(variableName(name))
	}
	return value
}

// variableName lets an editor's ${input:api-key} be stored as api_key.
func variableName(name string) string { return strings.NewReplacer("-", "_", ".", "_").Replace(name) }

// expandVariables replaces each ${...}, once. Unlike os.Expand it leaves a bare
// $ alone, which passwords and shell snippets hold.
func expandVariables(text string, value func(reference string) string) string {
	var expanded strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "${")
		reference, after, closed := strings.Cut(rest, "}")
		if !closed {
			return expanded.String() + text
		}
		expanded.WriteString(before + value(reference))
		text = after
	}
}

// hostFolders hold a host's settings for the folder around them.
var hostFolders = []string{".vscode", ".cursor", ".gemini", ".codex"}

const workspaceVariable = "${workspaceFolder}"

// anchor resolves what in the entry refers to the folder of its file.
func (e Entry) anchor(folder string) Entry {
	home, _ := os.UserHomeDir()
	workspace := folder
	if slices.Contains(hostFolders, filepath.Base(folder)) {
		workspace = filepath.Dir(folder)
	}
	e = e.mapText(strings.NewReplacer("${CLAUDE_PLUGIN_ROOT}", folder).Replace)
	if workspace != home && workspace != folder {
		e = e.mapText(strings.NewReplacer(workspaceVariable, workspace).Replace)
	}
	resolve := func(path string) string {
		beside := filepath.Join(folder, path)
		switch _, err := os.Stat(beside); {
		case filepath.Clean(path) == "." && workspace == home:
			return workspaceVariable // in a user's own file that is wherever the host runs, never the whole home folder
		case filepath.Clean(path) == "." || err != nil:
			return filepath.Join(workspace, path)
		}
		return beside
	}
	relative := func(path string) bool {
		return path != "" && !filepath.IsAbs(path) && !strings.ContainsAny(path[:1], `$~-/\`)
	}
	if relative(e.Cwd) {
		e.Cwd = resolve(e.Cwd)
	}
	if e.Cwd != "" {
		return e // the command and its arguments start there
	}
	if relative(e.Command) && strings.ContainsAny(e.Command, `/\`) {
		e.Command = resolve(e.Command)
	}
	for i, arg := range e.Args {
		if path := resolve(arg); relative(arg) && isPath(arg, path) {
			e.Args[i] = path
		}
	}
	return e
}

// isPath tells ./data and an existing server.js from a word such as "run" or a package's name.
func isPath(arg, resolved string) bool {
	first, _, _ := strings.Cut(filepath.ToSlash(arg), "/")
	if first == "." || first == ".." {
		return true
	}
	_, err := os.Stat(resolved)
	return strings.ContainsAny(arg, "./") && !errors.Is(err, os.ErrNotExist) && len(arg) < 256 && !strings.ContainsAny(arg, "\n\x00:")
}
