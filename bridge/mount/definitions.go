package mount

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/schema"
)

// maxName leaves room, within Cursor's 60 characters, for our own server's name.
const (
	maxName        = 50
	maxServerInCut = 16
	maxSchemaDepth = 64
)

// exposedName is a tool's or prompt's name for hosts. It depends on nothing but
// the two names, so it stays the same whatever else is mounted.
func exposedName(server, own string, withPrefix bool) string {
	compose := func(server string) string {
		if withPrefix {
			return prefixed(server, own)
		}
		return own
	}
	name := compose(server)
	ambiguous := withPrefix && strings.Contains(server+"_", "__")
	if len(name) <= maxName && name == plainName(name) && !ambiguous {
		return name
	}
	if len(plainName(name)) > maxName-7 {
		name = compose(plainName(server)[:min(len(plainName(server)), maxServerInCut)])
	}
	name = plainName(name)
	sum := sha256.Sum256([]byte(server + "\x00" + own))
	return fmt.Sprintf("%s_%x", name[:min(len(name), maxName-7)], sum[:3])
}

func prefixed(server, own string) string { return "ext_" + server + "__" + own }

func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || (r >= '0' && r <= '9') || (r >= 'A' && r <= 'Z') || (r >= 'a' && r <= 'z') {
			return r
		}
		return '_'
	}, name)
}

// usableTools keeps the tools that the entry wants and that hosts will take.
// Several hosts drop the whole list over one bad definition.
func (u *upstream) usableTools(definitions []jsonrpc.Value) (usable []jsonrpc.Value) {
	seen := map[string]bool{}
	for _, encoded := range definitions {
		definition, _ := jsonrpc.ParseObject(encoded)
		name := definition.Text("name")
		if seen[name] || !u.entry.offers(name) {
			continue
		}
		seen[name] = true
		if definition, err := mendDefinition(definition); err != nil {
			slog.Warn("a mounted tool is left out", "server", u.entry.Name, "tool", name, "reason", err)
		} else {
			usable = append(usable, definition.Encode())
		}
	}
	return usable
}

// mendDefinition changes only what hosts reject, and never what a call means.
func mendDefinition(definition bridge.Object) (bridge.Object, error) {
	if definition.Text("name") == "" {
		return nil, errors.New("it has no name")
	}
	input := withoutNulls(definition.Object("inputSchema"))
	if input.Get("type") == nil {
		input = input.With("type", jsonrpc.String("object"))
	}
	if !isObjectSchema(input) {
		return nil, errors.New("its inputSchema is not a valid schema of an object")
	}
	encoded := withItems(input.Encode(), 0)
	if err := mcp.ValidateParamHeaderAnnotations(&mcp.Tool{RawInputSchema: []byte(encoded)}); err != nil {
		return nil, err
	}
	definition = definition.With("inputSchema", encoded)
	if output := definition.Get("outputSchema"); output != nil &&
		(!isObjectSchema(definition.Object("outputSchema")) || schema.New(output).Check() != nil) {
		definition = definition.Without("outputSchema")
	}
	if hints := definition.Object("annotations"); hints != nil {
		definition = definition.With("annotations", slices.DeleteFunc(withoutNulls(hints), func(m jsonrpc.Member) bool {
			return strings.HasSuffix(m.Name, "Hint") && m.Value.Kind() != 't' && m.Value.Kind() != 'f'
		}).Encode())
	}
	kinds := map[string]byte{"title": '"', "description": '"', "annotations": '{', "_meta": '{', "icons": '['}
	return slices.DeleteFunc(withoutNulls(definition), func(m jsonrpc.Member) bool {
		return kinds[m.Name] != 0 && kinds[m.Name] != byte(m.Value.Kind())
	}), nil
}

func withoutNulls(object bridge.Object) bridge.Object {
	return slices.DeleteFunc(object, func(m jsonrpc.Member) bool { return m.Value.Kind() == 'n' })
}

func isObjectSchema(s bridge.Object) bool {
	properties, required := s.Get("properties"), s.Get("required")
	return s.Text("type") == "object" &&
		(properties == nil || properties.Kind() == '{') && (required == nil || required.Kind() == '[') &&
		!slices.ContainsFunc(s.Object("properties"), func(m jsonrpc.Member) bool { return m.Value.Kind() != '{' && m.Value.Kind() != 't' }) &&
		!slices.ContainsFunc(s.Array("required"), func(name jsonrpc.Value) bool { return name.Kind() != '"' })
}

// withItems spells out two things that some hosts will not assume: that an
// array with no items holds anything, and that the schema true is {}.
func withItems(encoded jsonrpc.Value, depth int) jsonrpc.Value {
	if encoded.Kind() == 't' {
		return jsonrpc.Value("{}")
	}
	s, err := jsonrpc.ParseObject(encoded)
	if err != nil || depth > maxSchemaDepth {
		return encoded
	}
	if items := s.Get("items"); items != nil {
		s = s.With("items", withItems(items, depth+1))
	} else if s.Text("type") == "array" {
		s = s.With("items", jsonrpc.Value("{}"))
	}
	if properties := s.Object("properties"); properties != nil {
		for i, property := range properties {
			properties[i].Value = withItems(property.Value, depth+1)
		}
		s = s.With("properties", properties.Encode())
	}
	return s.Encode()
}

// fitResult gives a result whose structured content is no object, which most hosts refuse, as text.
func fitResult(result bridge.Object) bridge.Object {
	structured := result.Get("structuredContent")
	if structured == nil || structured.Kind() == '{' {
		return result
	}
	if len(result.Array("content")) == 0 {
		text := bridge.Object{}.With("type", jsonrpc.String("text")).With("text", jsonrpc.String(string(structured)))
		result = result.With("content", jsonrpc.Array([]jsonrpc.Value{text.Encode()}))
	}
	return result.Without("structuredContent")
}
