package cli

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

func firstSentence(text string) string {
	sentence, _, _ := strings.Cut(strings.Join(strings.Fields(text), " "), ". ")
	return bridge.Abbreviate(strings.TrimSuffix(sentence, "."), 80)
}

// table aligns rows on stdout. Flush prints them and reports any error.
type table struct{ *tabwriter.Writer }

func newTable(headings ...string) table {
	t := table{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	t.row(headings...)
	return t
}

func (t table) row(cells ...string) { _, _ = fmt.Fprintln(t, strings.Join(cells, "\t")) }

func printJSON(v any) error {
	encoded, err := jsonrpc.Marshal(v)
	if err == nil {
		err = encoded.Indent(jsontext.WithIndent("  "))
	}
	if err == nil {
		_, err = fmt.Println(string(encoded))
	}
	return err
}
