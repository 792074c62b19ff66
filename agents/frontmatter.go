package agents

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// Aliases can make front matter endless or vast.
const (
	maxYAMLDepth = 100
	maxYAMLBytes = 8 * maxFile
)

// markdownFields returns the front matter, with the body as its prompt.
func markdownFields(text string) (bridge.Object, error) {
	lines := strings.Split(text, "\n")
	isRule := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	first := slices.IndexFunc(lines, func(line string) bool {
		line = strings.TrimSpace(line)
		return line != "" && (!strings.HasPrefix(line, "<!--") || !strings.HasSuffix(line, "-->"))
	})
	if first < 0 || !isRule(strings.TrimSpace(lines[first])) {
		return nil, errNotAgent
	}
	length := slices.IndexFunc(lines[first+1:], isRule)
	if length < 0 {
		return nil, errors.New("the front matter has no closing --- line")
	}
	end := first + 1 + length
	clear(lines[:first+1]) // but still there, so that errors give the file's line numbers
	for i, line := range lines[:end] {
		lines[i] = strings.ReplaceAll(line, "\u00a0", " ") // from a web page; YAML would take it for part of a key
	}
	fields, err := yamlFields(lines[:end])
	if err != nil {
		fields, err = yamlFields(quoteLooseText(lines[:end]))
	}
	if err != nil {
		if slices.ContainsFunc(lines[:end], func(line string) bool { return strings.HasPrefix(line, "\t") }) {
			err = fmt.Errorf("%w; indent with spaces, not tabs", err)
		}
		return nil, fmt.Errorf("in the front matter: %w", err)
	}
	if body := strings.TrimSpace(strings.Join(lines[end+1:], "\n")); body != "" {
		fields = append(fields, jsonrpc.Member{Name: "prompt", Value: jsonrpc.String(body)})
	}
	return fields, nil
}

// quoteLooseText mends what Claude Code writes and reads although it is no
// YAML: a description with colons or over several lines, and "tools: *".
func quoteLooseText(lines []string) []string {
	lines = slices.Clone(lines)
	startsField := func(line string) bool {
		key, _, found := strings.Cut(line, ":")
		return found && !strings.HasPrefix(key, " ") && !strings.HasPrefix(key, "-") && canonicalKey(key) != ""
	}
	for i, line := range lines {
		if !startsField(line) {
			continue
		}
		key, value, _ := strings.Cut(line, ":")
		end := i + 1
		switch canonicalKey(key) {
		case "description":
			for end < len(lines) && !startsField(lines[end]) {
				end++
			}
			value = strings.Join(append([]string{value}, lines[i+1:end]...), "\n")
			if fields, err := yamlFields(lines[i:end]); err == nil && !strings.Contains(value, "<example>") && len(fields) > 0 {
				continue
			}
		case "tools", "disallowedtools":
			if value, _, _ = strings.Cut(value, " #"); !strings.HasPrefix(strings.TrimSpace(value), "*") {
				continue
			}
		default:
			continue
		}
		clear(lines[i:end])
		lines[i] = key + ": " + string(jsonrpc.String(strings.TrimSpace(value)))
	}
	return lines
}

func yamlFields(lines []string) (bridge.Object, error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(strings.Join(lines, "\n")+"\n"), &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	root := document.Content[0]
	if root.Kind != yaml.MappingNode {
		return nil, errors.New("expected lines of the form key: value")
	}
	budget := maxYAMLBytes
	return yamlMembers(root, 0, &budget)
}

// yamlMembers keeps the keys' order, which for a schema is the order in which a model fills them in.
func yamlMembers(mapping *yaml.Node, depth int, budget *int) (bridge.Object, error) {
	members, seen := bridge.Object{}, map[string]bool{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0]
		if key.ShortTag() == "!!merge" {
			return nil, fmt.Errorf("line %d: merging with << is not supported; write the keys out", key.Line)
		}
		if seen[key.Value] {
			return nil, fmt.Errorf("line %d: %s is given twice", key.Line, key.Value)
		}
		*budget -= len(key.Value)
		value, err := yamlToJSON(pair[1], depth+1, budget)
		if err != nil {
			return nil, err
		}
		members, seen[key.Value] = append(members, jsonrpc.Member{Name: key.Value, Value: value}), true
	}
	return members, nil
}

func yamlToJSON(node *yaml.Node, depth int, budget *int) (bridge.JSON, error) {
	const nodeCost = 16
	if *budget -= nodeCost + len(node.Value); *budget < 0 || depth > maxYAMLDepth {
		return nil, fmt.Errorf("line %d: over the limit of %d levels, or of %d MiB with its aliases written out", node.Line, maxYAMLDepth, maxYAMLBytes>>20)
	}
	switch node.Kind {
	case yaml.AliasNode:
		return yamlToJSON(node.Alias, depth+1, budget)
	case yaml.MappingNode:
		members, err := yamlMembers(node, depth, budget)
		return members.Encode(), err
	case yaml.SequenceNode:
		items := make([]bridge.JSON, len(node.Content))
		for i, item := range node.Content {
			var err error
			if items[i], err = yamlToJSON(item, depth+1, budget); err != nil {
				return nil, err
			}
		}
		return jsonrpc.Array(items), nil
	}
	if !slices.Contains([]string{"!!int", "!!float", "!!bool", "!!null"}, node.ShortTag()) {
		return jsonrpc.String(node.Value), nil
	}
	if exact := bridge.JSON(node.Value); exact.IsValid() {
		return exact, nil
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, err
	}
	return jsonrpc.Marshal(value)
}
