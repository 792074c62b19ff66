package mount

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/oauth"
)

// writtenEntry has every spelling that hosts use.
type writtenEntry struct {
	Command     words             `json:"command"` // opencode's holds the arguments too
	Args        []scalar          `json:"args"`
	Env         map[string]scalar `json:"env"`
	Environment map[string]scalar `json:"environment"` // opencode
	EnvVars     []jsonrpc.Value   `json:"env_vars"`    // Codex
	EnvFile     string            `json:"envFile"`     // VS Code, Cursor
	Cwd         string            `json:"cwd"`

	Type           string            `json:"type"`
	Transport      jsonrpc.Value     `json:"transport"`
	URL            string            `json:"url"`
	ServerURL      string            `json:"serverUrl"` // Windsurf
	HTTPURL        string            `json:"httpUrl"`   // Gemini CLI
	Headers        map[string]scalar `json:"headers"`
	HTTPHeaders    map[string]scalar `json:"http_headers"` // Codex, as the next three
	EnvHTTPHeaders map[string]string `json:"env_http_headers"`
	BearerVariable string            `json:"bearer_token_env_var"`
	ToolTimeout    number            `json:"tool_timeout_sec"`
	OAuth          jsonrpc.Value     `json:"oauth"` // opencode allows false

	Timeout       number   `json:"timeout"`
	Disabled      bool     `json:"disabled"`
	Enabled       *bool    `json:"enabled"`
	Prefix        *bool    `json:"prefix"`
	IncludeTools  []string `json:"includeTools"`
	EnabledTools  []string `json:"enabled_tools"`
	ExcludeTools  []string `json:"excludeTools"`
	DisabledTools []string `json:"disabled_tools"`
}

// scalar is text that people also write as a number or a boolean.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	switch value := jsonrpc.Value(data); value.Kind() {
	case '{', '[':
		return errors.New("expected text")
	case '"', 'n':
		*s = scalar(jsonrpc.Unquote(value))
	default:
		*s = scalar(data)
	}
	return nil
}

// number is one that people also write in quotes.
type number float64

func (n *number) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(bytes.Trim(data, `"`), (*float64)(n)) != nil {
		return errors.New("expected a number")
	}
	return nil
}

// words is a string or a list of them.
type words []scalar

func (w *words) UnmarshalJSON(data []byte) error {
	if jsonrpc.Value(data).Kind() != '[' {
		data = jsonrpc.Array([]jsonrpc.Value{data})
	}
	return json.Unmarshal(data, (*[]scalar)(w))
}

func (w writtenEntry) normalise() Entry {
	e := Entry{
		Cwd: w.Cwd, URL: strings.TrimSpace(cmp.Or(w.URL, w.ServerURL, w.HTTPURL)), Prefix: w.Prefix,
		Env: merged(w.Env, w.Environment), Headers: merged(w.Headers, w.HTTPHeaders),
		Timeout: float64(w.Timeout), Disabled: w.Disabled || (w.Enabled != nil && !*w.Enabled),
		IncludeTools: w.IncludeTools, ExcludeTools: append(w.ExcludeTools, w.DisabledTools...),
	}
	if w.EnabledTools != nil {
		e.IncludeTools = w.EnabledTools
	}
	if w.ToolTimeout > 0 {
		e.Timeout = max(float64(w.ToolTimeout), 1) * 1000
	}
	for i, word := range append(w.Command, w.Args...) {
		if i == 0 && len(w.Command) > 0 {
			e.Command = strings.TrimSpace(string(word))
		} else {
			e.Args = append(e.Args, string(word))
		}
	}
	for _, variable := range w.EnvVars {
		described, _ := jsonrpc.ParseObject(variable)
		name := cmp.Or(described.Text("name"), jsonrpc.Unquote(variable))
		e.Env[name] = "${" + name + ":-}"
	}
	for header, name := range w.EnvHTTPHeaders {
		e.Headers[header] = "${" + name + "}"
	}
	if w.BearerVariable != "" {
		e.Headers["Authorization"] = "Bearer ${" + w.BearerVariable + "}"
	}
	if w.OAuth.Kind() == '{' {
		e.OAuth, e.Fault = oauth.ParseClient(w.OAuth)
	}
	readsFile := w.EnvFile != ""
	e = e.mapText(func(text string) string { // opencode writes {env:NAME} and {file:PATH}
		readsFile = readsFile || strings.Contains(text, "{file:")
		return strings.NewReplacer("${env:", "${env:", "{env:", "${env:").Replace(text)
	})
	switch {
	case readsFile:
		e.Fault = errors.New(`"envFile" and {file:...} are not read; name the variables as ${NAME}, and store them with mcpbridge env set`)
	case e.Command != "" && e.URL != "":
		e.Fault = errors.New(`it has both "command" and "url"; keep one`)
	case e.Command == "" && e.URL == "":
		e.Fault = errors.New(`it needs a "command" or a "url"`)
	case e.URL != "" && strings.EqualFold(cmp.Or(w.Type, jsonrpc.Unquote(w.Transport)), "sse"):
		e.Type = "sse"
	case e.URL != "":
		e.Type = "http"
	}
	return e
}

func merged(first, second map[string]scalar) map[string]string {
	all := map[string]scalar{}
	maps.Copy(all, second)
	maps.Copy(all, first)
	texts := make(map[string]string, len(all))
	for name, value := range all {
		texts[name] = string(value)
	}
	return texts
}
