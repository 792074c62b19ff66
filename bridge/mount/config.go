package mount

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// maxServers bounds one file, and so the processes that a start can launch.
const maxServers = 500

// wrappers are the places where hosts keep their servers.
var wrappers = [][]string{{"mcpServers"}, {"servers"}, {"mcp_servers"}, {"mcp", "servers"}, {"mcp"}}

// ReadConfig reads the servers of a host's configuration: JSON, or Codex's TOML.
func ReadConfig(path string) ([]Entry, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	text, err := store.ReadText(path)
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		text, err = store.TOMLAsJSON(text)
	}
	var entries []Entry
	if err == nil {
		entries, err = ParseConfig(text, filepath.Dir(path))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return entries, nil
}

// ParseConfig reads servers from JSON whose relative paths start at folder. An
// entry that cannot be used comes back with its Fault, so as not to stop the rest.
func ParseConfig(text []byte, folder string) ([]Entry, error) {
	document, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	servers, _, err := findServers(document)
	if err != nil {
		return nil, err
	}
	// Claude Code's own file also holds the servers that were added for one project.
	here, _ := os.Getwd()
	local := document.Object("projects").Object(filepath.ToSlash(here)).Object("mcpServers")
	for _, server := range local {
		if len(servers) <= maxServers {
			servers = servers.With(server.Name, server.Value)
		}
	}
	if len(servers) > maxServers {
		return nil, fmt.Errorf("it is over the limit of %d servers", maxServers)
	}
	entries := make([]Entry, len(servers))
	for i, server := range servers {
		if local.Get(server.Name) != nil {
			entries[i] = readEntry(server.Value, here)
		} else {
			entries[i] = readEntry(server.Value, folder)
		}
		entries[i].Name = server.Name
	}
	return entries, nil
}

func readEntry(encoded jsonrpc.Value, folder string) Entry {
	var written writtenEntry
	if err := store.DecodeJSON(encoded, &written); err != nil {
		return Entry{Fault: fmt.Errorf("in its entry, %w", err)}
	}
	entry := written.normalise()
	if filepath.Base(folder) == ".gemini" { // only Gemini CLI also expands a bare $NAME
		bare := regexp.MustCompile(`\$([A-Za-z_]\w*)`)
		entry = entry.mapText(func(text string) string { return bare.ReplaceAllString(text, "$${$1}") })
	}
	return entry.anchor(folder)
}

func parseDocument(text []byte) (jsonrpc.Object, error) {
	var standard jsonrpc.Value
	if err := store.DecodeJSON(text, &standard); err != nil {
		return nil, err
	}
	return jsonrpc.ParseObject(standard)
}

// findServers returns the servers in a document and the path to them, which for a bare map is empty.
func findServers(document jsonrpc.Object) (servers jsonrpc.Object, path []string, err error) {
	for _, wrapper := range wrappers {
		if servers, path, err = descend(document, wrapper); err != nil {
			return nil, nil, err
		} else if servers != nil && !looksLikeEntry(servers) {
			return slices.DeleteFunc(servers, func(m jsonrpc.Member) bool { return m.Value.Kind() != '{' }), path, nil
		}
	}
	if looksLikeEntry(document) {
		return nil, nil, errors.New(`the server needs a name: write {"NAME": {...}}`)
	}
	servers = nil // what looked like a wrapper was an entry
	for _, member := range document {
		if entry, _ := jsonrpc.ParseObject(member.Value); looksLikeEntry(entry) {
			servers = append(servers, member)
		}
	}
	if servers == nil {
		return nil, wrappers[0], nil
	}
	return servers, nil, nil
}

// descend returns the object at a path, if there is one, and the path as the document spells it.
func descend(object jsonrpc.Object, names []string) (_ jsonrpc.Object, spelled []string, err error) {
	for _, name := range names {
		i := slices.IndexFunc(object, func(m jsonrpc.Member) bool { return strings.EqualFold(m.Name, name) })
		if i < 0 || object[i].Value.Kind() != '{' {
			return nil, nil, nil
		}
		spelled = append(spelled, object[i].Name)
		if object, err = jsonrpc.ParseObject(object[i].Value); err != nil {
			return nil, nil, err
		}
	}
	return object, spelled, nil
}

func looksLikeEntry(object jsonrpc.Object) bool {
	return slices.ContainsFunc(object, func(m jsonrpc.Member) bool {
		return m.Value.Kind() != '{' && slices.Contains([]string{"command", "url", "serverurl", "httpurl"}, strings.ToLower(m.Name))
	})
}
