package agents

import (
	"slices"
	"strings"
)

// ourTools translates a tool's name in a Claude Code subagent file. Any other name stays as it is.
func ourTools(name string) []string {
	switch strings.ToLower(name) {
	case "read", "notebookread":
		return []string{"read_file"}
	case "write":
		return []string{"write_file"}
	case "edit", "multiedit", "notebookedit":
		return []string{"edit_file"}
	case "grep":
		return []string{"grep"}
	case "glob":
		return []string{"find_files"}
	case "ls":
		return []string{"list_directory"}
	case "bash":
		return []string{"shell", "shell_job"}
	case "bashoutput", "killbash", "killshell":
		return []string{"shell_job"}
	case "webfetch":
		return []string{"fetch_url"}
	case "websearch":
		return []string{"web_search"}
	case "todowrite", "todoread", "task", "agent", "skill", "slashcommand", "askuserquestion", "exitplanmode":
		return nil // they drive Claude Code itself
	}
	if mounted, found := strings.CutPrefix(name, "mcp__"); found {
		if !strings.Contains(mounted, "__") {
			mounted += "__*"
		}
		return []string{"ext_" + mounted}
	}
	return []string{name}
}

// onlyRead reports whether these are all built-in tools that change nothing.
func onlyRead(tools []string) bool {
	reading := []string{"fetch_url", "web_search", "read_file", "list_directory", "find_files", "grep", "sqlite_query", "sqlite_schema"}
	return !slices.ContainsFunc(tools, func(tool string) bool { return !slices.Contains(reading, tool) })
}

// resolveAlias returns the model that a file names, or "" where that is Claude
// Code's word for one which this provider does not have.
func resolveAlias(model string, isAnthropic bool) string {
	alias, _, _ := strings.Cut(strings.ToLower(model), "[") // as in sonnet[1m]
	full, isAlias := map[string]string{
		"inherit": "", "default": "", "opusplan": "",
		"haiku": "claude-haiku-5-5", "sonnet": "claude-sonnet-5-6", "opus": "claude-opus-5-6", "fable": "claude-fable-5-2",
	}[alias]
	switch {
	case isAlias && isAnthropic:
		return full
	case isAlias:
		return ""
	}
	return model
}
