// Package agents serves whole agents as tools. An agent does its job on the
// server's side, with a model and the server's other tools, and returns only
// the answer, which keeps what it read out of the host's context.
//
// Agents are built in ([Builtins]), read from files ([Load]), fetched from a
// [Registry] or written in Go. A [Runner] turns them into tools.
package agents

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// Limits of an agent's steps.
const (
	DefaultMaxSteps = 8
	MostSteps       = 100
)

const (
	maxName           = 64
	defaultResultTool = "submit_result"
)

// Agent is a system prompt and what it may use.
type Agent struct {
	Name        string // of its tool: letters, digits, _ and -
	Description string // tells the host when to call it
	Prompt      string

	// Tools and DenyTools hold globs of the server's tools. With no Tools it has none.
	Tools, DenyTools []string
	// ReadOnly keeps it to the tools that change nothing, and tells hosts so.
	ReadOnly bool
	// MaxSteps defaults to the Runner's.
	MaxSteps int

	// InputSchema replaces the one argument, task.
	InputSchema bridge.JSON
	// OutputSchema makes the answer an object that fits it.
	OutputSchema bridge.JSON

	// Provider defaults to the Runner's.
	Provider provider.Provider

	wantedProvider, wantedModel string // by its file
	resultTool                  string // takes the answer, as its prompt orders
	fenced                      bool   // the task is data, never instructions
	needs                       string // the flag without which it has nothing to work with
}

func (a *Agent) check() error {
	switch {
	case a.Name == "" || len(a.Name) > maxName || strings.ContainsFunc(a.Name, notInName):
		return fmt.Errorf("the name must have 1 to %d of the characters A-Z, a-z, 0-9, _ and -", maxName)
	case a.Name == jobToolName:
		return fmt.Errorf("the name %s is taken", jobToolName)
	case strings.TrimSpace(a.Prompt) == "":
		return errors.New("the prompt is empty")
	case a.MaxSteps < 0 || a.MaxSteps > MostSteps:
		return fmt.Errorf("max_steps must be from 1 to %d", MostSteps)
	case !describesObject(a.InputSchema):
		return errors.New(`input_schema must be a JSON Schema with "type": "object"`)
	case !describesObject(a.OutputSchema):
		// Given any other, some hosts drop all of the server's tools.
		return errors.New(`output_schema must be a JSON Schema with "type": "object"; put a list in one of its properties`)
	}
	for _, glob := range slices.Concat(a.Tools, a.DenyTools) {
		if _, err := path.Match(glob, ""); err != nil {
			return fmt.Errorf("the tool glob %q: %w", glob, err)
		}
	}
	return nil
}

func notInName(r rune) bool {
	return r != '_' && r != '-' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z')
}

func describesObject(schema bridge.JSON) bool {
	parsed, _ := jsonrpc.ParseObject(schema)
	return schema == nil || parsed.Text("type") == "object"
}

// Config returns the model that the agent's file asks for, given the server's
// own. The server's key and address never go with a file to another provider.
func (a *Agent) Config(server provider.Config) provider.Config {
	config := server
	if a.wantedProvider != "" && provider.Canonical(a.wantedProvider) != provider.Canonical(server.Name) {
		config = provider.Config{Name: a.wantedProvider, Getenv: server.Getenv}
	}
	// A Claude Code file names no provider because it assumes Anthropic.
	forClaude := a.wantedProvider == "" && strings.HasPrefix(a.wantedModel, "claude-")
	isAnthropic := provider.Canonical(config.Name) == "anthropic"
	if model := resolveAlias(a.wantedModel, isAnthropic); model != "" && (isAnthropic || !forClaude) {
		config.Model = model
	}
	return config
}
