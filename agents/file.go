package agents

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

const (
	maxFile          = 1 << 20
	maxFolderEntries = 10000
	maxFolderBytes   = 64 << 20
)

var errNotAgent = errors.New("not an agent: it must be Markdown that starts with front matter between --- lines, or JSON with a prompt")

// Load reads an agent file, or each one in a folder and its subfolders. Of a
// folder, it returns the agents that load together with the others' errors.
func Load(path string) ([]Agent, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		agent, err := loadFile(path)
		if err != nil {
			return nil, err
		}
		return []Agent{agent}, nil
	}
	var agents []Agent
	var faults []error
	entries, size := -1, 0 // the folder itself is no entry
	// The separator makes the walk follow a folder that is itself a link.
	root := filepath.Clean(path) + string(filepath.Separator)
	err = filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		hidden := file != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules")
		switch entries++; {
		case entries > maxFolderEntries:
			return fmt.Errorf("%s holds over %d files; name the folder that has the agents", path, maxFolderEntries)
		case err != nil:
			faults = append(faults, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && !entry.IsDir() && hasAgentExtension(file):
			if agent, err := loadFile(file); err == nil {
				agents, size = append(agents, agent), size+len(agent.Prompt)+len(agent.InputSchema)+len(agent.OutputSchema)
			} else if !errors.Is(err, errNotAgent) {
				faults = append(faults, err)
			}
		}
		if size > maxFolderBytes {
			return fmt.Errorf("the agents in %s are over the limit of %d MiB; name fewer", path, maxFolderBytes>>20)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if agents == nil && faults == nil {
		return nil, fmt.Errorf("%s holds no agent files", path)
	}
	return agents, errors.Join(faults...)
}

// IsPath reports whether a word names a file or folder and not an agent. A bare
// word never does, so the working folder cannot pass one agent off as another.
func IsPath(word string) bool {
	return strings.ContainsAny(word, `/\`) || strings.HasPrefix(word, ".") || word == "~" || hasAgentExtension(word)
}

func hasAgentExtension(path string) bool {
	return slices.Contains([]string{".md", ".markdown", ".json"}, strings.ToLower(filepath.Ext(path)))
}

func loadFile(path string) (Agent, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return Agent{}, err
	case !info.Mode().IsRegular():
		return Agent{}, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFile:
		return Agent{}, fmt.Errorf("%s is over the limit of %d MiB", path, maxFile>>20)
	}
	text, err := store.ReadText(path)
	if err != nil {
		return Agent{}, err
	}
	agent, err := parse(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), text)
	if err != nil {
		return Agent{}, fmt.Errorf("%s: %w", path, err)
	}
	return agent, nil
}

// parse reads either kind of file. The name is for an agent that gives itself none.
func parse(name string, text []byte) (agent Agent, err error) {
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return Agent{}, errors.New("this is not UTF-8 text; save it as UTF-8")
	}
	plain := strings.ReplaceAll(strings.ReplaceAll(string(text), "\r\n", "\n"), "\r", "\n")
	var fields bridge.Object
	if start := strings.TrimSpace(plain); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "/") {
		fields, err = jsonFields(plain)
	} else {
		fields, err = markdownFields(plain)
	}
	if err != nil {
		return Agent{}, err
	}
	if fields.Get("skill") != nil && fields.Get("prompt") == nil {
		agent, err = fromEntry(fields)
	} else {
		agent, err = fromFields(fields)
	}
	if err != nil {
		return Agent{}, err
	}
	agent.Name = strings.Join(strings.FieldsFunc(cmp.Or(agent.Name, name), notInName), "-")
	return agent, agent.check()
}

func jsonFields(text string) (bridge.Object, error) {
	var document bridge.JSON
	if err := store.DecodeJSON([]byte(text), &document); err != nil {
		return nil, err
	}
	_ = document.Compact() // it has just been parsed
	fields, _ := jsonrpc.ParseObject(document)
	if !slices.ContainsFunc(fields, func(field jsonrpc.Member) bool {
		return field.Name == "skill" || canonicalKey(field.Name) == "prompt"
	}) {
		return nil, errNotAgent
	}
	return fields, nil
}
