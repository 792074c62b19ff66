package cli

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the manual")

const generatedMark = "<!-- Generated from here on by `go test ./internal/cli -update`. -->\n"

// checkGenerated holds the end of a page to what the product says today.
func checkGenerated(t *testing.T, page, generated string) {
	path := filepath.Join("..", "..", "docs", page)
	written, old, _ := strings.Cut(testkit.ReadFile(t, path), generatedMark)
	if *update {
		testkit.WriteFile(t, path, written+generatedMark+generated)
	} else if old != generated {
		t.Errorf("docs/%s is out of date; run go test ./internal/cli -update and read the difference", page)
	}
}

func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "\n", " ").Replace(text)
}

func TestTheFlagsPage(t *testing.T) {
	parser := newParser(new(commandLine))
	var page strings.Builder
	page.WriteString("\n## Commands\n\n| Command | Does |\n|---|---|\n")
	for _, command := range parser.Model.Leaves(true) {
		usage := []string{strings.TrimSuffix(command.Summary(), " [flags]")}
		for _, own := range command.Flags {
			usage = append(usage, "[--"+own.Name+"]")
		}
		fmt.Fprintf(&page, "| `%s` | %s |\n", strings.Join(usage, " "), cell(command.Help))
	}
	heading := ""
	for _, f := range parser.Model.Flags {
		title := "General"
		if f.Group != nil {
			title = f.Group.Title
		}
		if f.Name == "help" || f.Name == "version" {
			continue
		}
		if title != heading {
			heading = title
			fmt.Fprintf(&page, "\n## %s\n\n| Flag | Effect |\n|---|---|\n", title)
		}
		fmt.Fprintf(&page, "| `%s` | %s |\n", strings.TrimSpace("--"+f.Name+" "+f.PlaceHolder), cell(f.Help))
	}
	checkGenerated(t, "flags.md", page.String())
}

// builtIns returns every tool that flags alone can enable, with nothing of this machine in their descriptions.
func builtIns(t *testing.T, more ...string) []bridge.Tool {
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	root := t.TempDir()
	database := filepath.Join(root, "app.db")
	testkit.Must(t, os.WriteFile(database, nil, 0o600))
	chosen, err := parseFlags(append([]string{"--fs-root", root, "--sqlite", database, "--sqlite-write", "--allow-shell"}, more...))
	testkit.Must(t, err)
	a := newApp(chosen)
	t.Cleanup(a.close)
	testkit.Must(t, a.build(t.Context()))
	tools := a.server.Tools(t.Context())
	for i := range tools {
		tools[i].Description = strings.ReplaceAll(tools[i].Description, root, "/home/you/project")
	}
	return tools
}

func TestAllBuiltInsListInTenKilobytes(t *testing.T) {
	if size := len(bridge.Definitions(builtIns(t))); size > 10000 {
		t.Errorf("the definitions take %d bytes", size)
	}
}

func TestTheToolsPage(t *testing.T) {
	config := testkit.WriteFile(t, filepath.Join(t.TempDir(), "mcp.json"), `{"unset": {"url": "${NOT_SET_ANYWHERE}"}}`)
	var page strings.Builder
	for _, tool := range builtIns(t, "--no-sandbox", "--config", config, "--lazy", "--agents", "researcher", "--api-key", "made-up") {
		testkit.Lacks(t, string(tool.Schema()), "anyOf", "oneOf", "$ref", `"type":[`)
		effect := map[bridge.Effect]string{bridge.ReadOnly: "Read-only.", bridge.Additive: "Changes things, and loses nothing.", bridge.Destructive: "May overwrite or delete."}
		fmt.Fprintf(&page, "\n## %s\n\n%s\n\n%s\n\n| Argument | Type | Meaning |\n|---|---|---|\n", tool.Name, cell(tool.Description), effect[tool.Effect])
		schema, err := jsonrpc.ParseObject(tool.Schema())
		testkit.Must(t, err)
		describeArguments(&page, "", schema)
	}
	checkGenerated(t, "tools.md", page.String())
}

func describeArguments(page *strings.Builder, prefix string, schema bridge.Object) {
	for _, property := range schema.Object("properties") {
		argument, _ := jsonrpc.ParseObject(property.Value)
		facts := []string{cmp.Or(argument.Text("type"), "any")}
		if slices.ContainsFunc(schema.Array("required"), func(name bridge.JSON) bool { return jsonrpc.Unquote(name) == property.Name }) {
			facts = append(facts, "required")
		}
		for _, fact := range argument.Only("enum", "minimum", "maximum", "default") {
			facts = append(facts, fact.Name+" "+string(fact.Value))
		}
		fmt.Fprintf(page, "| `%s` | %s | %s |\n", prefix+property.Name, strings.Join(facts, ", "), cell(argument.Text("description")))
		describeArguments(page, prefix+property.Name+"[].", argument.Object("items"))
	}
}
