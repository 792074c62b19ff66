package hosts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

func (h Host) entryPath(members ...string) []string {
	return slices.Concat(h.section, []string{EntryName}, members)
}

func (h Host) usesTOML() bool { return strings.HasSuffix(h.projectFile, ".toml") }

// Set returns a configuration's text with our entry running command. Anything
// else that the user put in the entry, such as its environment, stays.
func (h Host) Set(text []byte, command []string) (_ []byte, err error) {
	for _, word := range command {
		if slices.ContainsFunc(h.expands, func(marker string) bool { return strings.Contains(word, marker) }) {
			return nil, fmt.Errorf("%s would read part of %q as a variable", h.Name, word)
		}
	}
	if h.usesTOML() {
		return setTOML(text, h.entryPath(), command)
	}
	var members jsonrpc.Object
	if h.entryType != "" {
		members = members.With("type", jsonrpc.String(h.entryType))
	}
	if h.entryType == "local" {
		members = members.With("command", jsonrpc.MustMarshal(command))
	} else {
		members = members.With("command", jsonrpc.String(command[0])).With("args", jsonrpc.MustMarshal(command[1:]))
	}
	for _, member := range members {
		if text, err = store.SetMember(text, h.entryPath(member.Name), member.Value); err != nil {
			return nil, err
		}
	}
	return text, nil
}

// Remove returns a configuration's text without our entry.
func (h Host) Remove(text []byte) ([]byte, error) {
	if h.usesTOML() {
		return removeTOML(text, h.entryPath())
	}
	return store.RemoveMember(text, h.entryPath())
}
