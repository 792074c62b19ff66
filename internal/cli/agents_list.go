package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpbridge/mcpbridge/agents"
	"github.com/mcpbridge/mcpbridge/internal/redact"
)

type agentsCommand struct {
	Words []string `arg:"" optional:"" help:"Show only the agents whose name, description or tags hold all of these."`
}

// agentRow is a line of the listing, and what else a search looks at.
type agentRow struct{ name, kind, about, searched string }

func (c agentsCommand) Run(ctx context.Context, a *app) error {
	if err := a.build(ctx); err != nil {
		return err
	}
	rows := a.namedAgentRows(ctx)
	for _, agent := range agents.Builtins() {
		rows = append(rows, agentRow{agent.Name, builtInAgent, firstSentence(agent.Description), agent.Description})
	}
	rows = append(rows, ownAgentRows()...)
	listings, err := a.agentRegistry().Index(ctx)
	if err != nil {
		fmt.Fprintln(os.Stderr, "The registry's agents are left out:", redact.Known(err.Error()))
	}
	for _, listing := range listings {
		// Its description is of the registry's TypeScript, which does not run here.
		rows = append(rows, agentRow{listing.ID, registryAgent, listing.Title, listing.Description + " " + strings.Join(listing.Tags, " ")})
	}
	words := strings.Fields(strings.ToLower(strings.Join(c.Words, " ")))
	table, shown := newTable("AGENT", "FROM", "ABOUT"), map[string]bool{}
	for _, row := range rows {
		text := strings.ToLower(row.name + " " + row.about + " " + row.searched)
		if !shown[row.name] && !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
			shown[row.name] = true
			table.row(row.name, row.kind, strings.Join(strings.FieldsFunc(row.about, unicode.IsControl), " "))
		}
	}
	if len(shown) == 0 {
		return fmt.Errorf("no agent matches %q; try fewer words", strings.Join(words, " "))
	}
	return table.Flush()
}

// namedAgentRows says of each agent in --agents whether it is ready.
func (a *app) namedAgentRows(ctx context.Context) (rows []agentRow) {
	for _, check := range a.checkAgents(ctx) {
		about := firstSentence(check.description)
		if check.fault != nil {
			about = "Cannot run: " + redact.Known(strings.ReplaceAll(check.fault.Error(), "\n", "; "))
		} else if len(check.missingTools) > 0 {
			about += " (lacks " + strings.Join(check.missingTools, ", ") + ")"
		}
		rows = append(rows, agentRow{check.name, check.kind, about, check.description})
	}
	return rows
}

func ownAgentRows() (rows []agentRow) {
	entries, _ := os.ReadDir(ownAgentFolder()) // most users have none
	for _, entry := range entries {
		extension := filepath.Ext(entry.Name())
		if entry.IsDir() || !slices.Contains(ownAgentExtensions[:], extension) {
			continue
		}
		row := agentRow{name: strings.TrimSuffix(entry.Name(), extension), kind: localAgent}
		if loaded, err := agents.Load(filepath.Join(ownAgentFolder(), entry.Name())); err != nil {
			row.about = "Cannot run: " + err.Error()
		} else {
			row.about, row.searched = cmp.Or(firstSentence(loaded[0].Description), loaded[0].Name), loaded[0].Description
		}
		rows = append(rows, row)
	}
	return rows
}
