package agents

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// maxDescription is as much as Claude Code shows.
const maxDescription = 2000

// canonicalKey makes max_steps, maxSteps and Max-Steps one key. It returns "" for an unknown one.
func canonicalKey(key string) string {
	switch key = strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "_", ""), "-", ""); key {
	case "name", "description", "prompt", "tools", "disallowedtools", "provider", "model", "maxsteps", "inputschema", "outputschema":
		return key
	case "systemprompt":
		return "prompt"
	case "allowedtools":
		return "tools"
	case "maxturns":
		return "maxsteps"
	case "color", "permissionmode", "skills", "hooks", "memory", "mcpservers", "background", "effort", "isolation", "initialprompt":
		return "claude" // Claude Code's, with no meaning here
	}
	return ""
}

func fromFields(fields bridge.Object) (agent Agent, err error) {
	var seen, unknown []string
	for _, field := range fields {
		key := canonicalKey(field.Name)
		switch {
		case key == "":
			unknown = append(unknown, field.Name)
		case key == "claude" || field.Value.Kind() == 'n':
		case slices.Contains(seen, key):
			return Agent{}, fmt.Errorf("%s is given twice", field.Name)
		default:
			seen = append(seen, key)
			if err := agent.set(key, field.Value); err != nil {
				return Agent{}, fmt.Errorf("%s %w", field.Name, err)
			}
		}
	}
	if unknown != nil {
		slog.Warn("an agent file has keys that mean nothing here", "agent", agent.Name, "ignored", bridge.Abbreviate(strings.Join(unknown, ", "), 200))
	}
	agent.ReadOnly = onlyRead(agent.Tools)
	return agent, nil
}

func (a *Agent) set(key string, value bridge.JSON) (err error) {
	switch key {
	case "name":
		a.Name, err = scalar(value)
	case "description":
		a.Description, err = scalar(value)
		a.Description = shortDescription(a.Description)
	case "prompt":
		a.Prompt, err = scalar(value)
	case "provider":
		a.wantedProvider, err = scalar(value)
	case "model":
		a.wantedModel, err = scalar(value)
	case "tools":
		a.Tools, err = toolList(value, false)
	case "disallowedtools":
		a.DenyTools, err = toolList(value, true)
	case "maxsteps":
		text, _ := scalar(value)
		if a.MaxSteps, err = strconv.Atoi(strings.TrimSuffix(text, ".0")); err != nil || a.MaxSteps < 1 || a.MaxSteps > MostSteps {
			err = fmt.Errorf("must be a whole number from 1 to %d", MostSteps)
		}
	case "inputschema":
		a.InputSchema = schemaIn(value)
	case "outputschema":
		a.OutputSchema = schemaIn(value)
	}
	return err
}

func scalar(value bridge.JSON) (string, error) {
	switch value.Kind() {
	case '"':
		return strings.TrimSpace(jsonrpc.Unquote(value)), nil
	case '{', '[':
		return "", errors.New("must be text; put it in quotes")
	}
	return string(value), nil
}

// schemaIn accepts a schema written as JSON in a string, too.
func schemaIn(value bridge.JSON) bridge.JSON {
	if inner := bridge.JSON(jsonrpc.Unquote(value)); inner.Compact() == nil {
		return inner
	}
	return value
}

// shortDescription leaves out the example dialogues that Claude Code writes, which hosts would carry in every request.
func shortDescription(text string) string {
	if summary, _, found := strings.Cut(text, "<example>"); found && strings.TrimSpace(summary) != "" {
		text = strings.TrimSuffix(strings.TrimSpace(strings.ReplaceAll(summary, `\n`, " ")), "Examples:")
	}
	return bridge.Abbreviate(strings.TrimSpace(text), maxDescription)
}

// toolList reads a list, or names between commas or spaces. A narrowed tool, as
// in Bash(git log:*), cannot be narrowed here: it grants nothing, and denies all.
func toolList(value bridge.JSON, denies bool) (tools []string, err error) {
	items := []bridge.JSON{value}
	if value.Kind() == '[' {
		items, _ = jsonrpc.ParseArray(value)
	}
	for _, item := range items {
		if item.Kind() != '"' {
			return nil, errors.New("must be a list of names, or names between commas")
		}
		depth := 0
		for _, name := range strings.FieldsFunc(jsonrpc.Unquote(item), func(r rune) bool {
			depth += strings.Count(string(r), "(") - strings.Count(string(r), ")")
			return depth <= 0 && (r == ',' || r == ';' || unicode.IsSpace(r))
		}) {
			if whole, _, narrowed := strings.Cut(name, "("); narrowed && (denies || ourTools(whole) == nil) {
				name = whole
			}
			tools = append(tools, ourTools(name)...)
		}
	}
	slices.Sort(tools)
	return slices.Compact(tools), nil
}
