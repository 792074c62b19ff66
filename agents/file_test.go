package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/agents/provider"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const cleanFile = "---\nname: scout\ndescription: Finds things.\ntools: Read, Grep\nmax_steps: 3\n---\nLook.\n\n---\nThen answer.\n"

func summary(a Agent) string {
	return fmt.Sprintf("%s|%s|%v|%v|%d|%v|%q", a.Name, a.Description, a.Tools, a.DenyTools, a.MaxSteps, a.ReadOnly, a.Prompt)
}

func loadText(t *testing.T, text string) (Agent, error) {
	return loadFile(testkit.WriteFile(t, filepath.Join(t.TempDir(), "scout.md"), text))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	changed := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanFile) }
	for _, text := range []string{
		cleanFile,
		"\ufeff" + changed("\n", "\r\n"),
		changed("\n", "\r"),
		changed(": ", ":\u00a0"),
		"\xff\xfe" + strings.Join(strings.Split(cleanFile, ""), "\x00") + "\x00",
		"\n<!-- mine -->\n" + changed("3\n---", "3 # few\n---  "),
		changed("name: scout\n", "", "max_steps", "maxTurns", "tools:", "Tools:"),
		changed("Read, Grep", "[read, 'grep', TodoWrite]", ": 3", `: "3"`),
		changed(" Read, Grep", "\n- Read\n- Grep\ncolor: red\nmodel:"),
		changed("Read, Grep", "Read Grep,"),
		changed("Finds things.", ">\n  Finds\n  things."),
		changed("Finds things.", `Finds things. Examples:\n\n<example>\nContext: a bug\nuser: "Where?"`+"\nuser: \"Here\"\n<commentary>\nSo: use it\n</example>"),
		"// mine\n" + `{"description":"Finds things.","tools":["Read","Grep"],"maxSteps":3,"systemPrompt":"Look.\n\n---\nThen answer.",}`,
	} {
		agent, err := loadText(t, text)
		if got := summary(agent); err != nil || got != `scout|Finds things.|[grep read_file]|[]|3|true|"Look.\n\n---\nThen answer."` {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}

func TestClaudeCodesWords(t *testing.T) {
	for front, want := range map[string]string{
		"name: .NET 4.8 expert":                          "NET-4-8-expert||[]",
		"description: Use when: it breaks":               "|Use when: it breaks|",
		"tools: *\ndisallowedTools: Write, Bash(rm a:*)": "|[*]|[shell shell_job write_file]|0|false",
		"tools: Bash(git log:*, git diff:*), Task(a, b)": "|[Bash(git log:*, git diff:*)]|",
		"tools: mcp__git, mcp__docs__find, WebFetch":     "|[ext_docs__find ext_git__* fetch_url]|[]|0|false",
	} {
		agent, err := loadText(t, "---\n"+front+"\n---\nWork.")
		testkit.Must(t, err)
		testkit.Contains(t, summary(agent), want)
	}
}

func TestSchemasKeepTheirOrderAndNumbers(t *testing.T) {
	agent, err := loadText(t, `---
input_schema: '{"type": "object"}'
output_schema:
  type: object
  properties:
    why: &text {type: string, enum: [yes, no, 2024-01-01]}
    also: *text
    id: {maximum: 9007199254740993, minimum: 0x10, default: ~}
---
Work.`)
	testkit.Must(t, err)
	const text = `{"type":"string","enum":["yes","no","2024-01-01"]}`
	testkit.Equal(t, string(agent.InputSchema), `{"type":"object"}`)
	testkit.Equal(t, string(agent.OutputSchema), `{"type":"object","properties":{"why":`+text+`,"also":`+text+`,"id":{"maximum":9007199254740993,"minimum":16,"default":null}}}`)
}

func TestBadFilesNameTheCause(t *testing.T) {
	var vast strings.Builder
	vast.WriteString("---\na0: &a0 [x, x, x, x]\n")
	for i := range 20 {
		fmt.Fprintf(&vast, "a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"Just prose.":                               "front matter",
		"---\nname: a\nWork.":                       "no closing ---",
		"---\nname: a\n---\n":                       "the prompt is empty",
		"\n---\nname: a\ntools:\n\t- a\n---\nW":     "line 5: found character that cannot start any token; indent with spaces",
		"---\ntools: a\nTools: b\n---\nW":           "Tools is given twice",
		"---\ntools:\n  write: false\n---\nW":       "tools must be a list",
		"---\ntools: 'a['\n---\nW":                  `glob "a["`,
		"---\nmax_steps: 0\n---\nW":                 "max_steps must be a whole number from 1 to 100",
		"---\noutput_schema: {type: array}\n---\nW": `"type": "object"`,
		"---\nname: agent_job\n---\nW":              "is taken",
		"---\nname: caf\xe9\n---\nW":                "save it as UTF-8",
		"---\na: &a [*a]\n---\nW":                   "front matter",
		vast.String() + "---\nW":                    "front matter",
		"{\n\"prompt\": }":                          "line 2",
		`{"id":"a","skill":null}`:                   "runs only as TypeScript",
		strings.Repeat("x", maxFile+1):              "limit of 1 MiB",
	} {
		_, err := loadText(t, text)
		testkit.Contains(t, fmt.Sprint(err), "scout.md", want)
	}
}

func TestAFolderGivesWhatLoads(t *testing.T) {
	folder := filepath.Join(t.TempDir(), ".agents")
	for name, text := range map[string]string{
		"team/scout.MD": cleanFile, "README.md": "# Ours", "package.json": "{}", ".git/a.md": cleanFile, "bad.md": "---\nname: bad\n---\n",
	} {
		testkit.WriteFile(t, filepath.Join(folder, name), text)
	}
	link := filepath.Join(t.TempDir(), "link")
	testkit.Must(t, os.Symlink(folder, link))
	loaded, err := Load(link)
	testkit.Equal(t, len(loaded), 1)
	testkit.Equal(t, fmt.Sprint(err), filepath.Join(link, "bad.md")+": the prompt is empty")
	_, err = Load(t.TempDir())
	testkit.Contains(t, fmt.Sprint(err), "holds no agent files")
}

func TestAFileCannotRedirectTheServersKey(t *testing.T) {
	for _, c := range []struct{ server, provider, model, want string }{
		{"", "OpenAI", "m", " m http://own key"},
		{"", "groq", "", "groq   "},
		{"groq", "anthropic", "opus", "anthropic claude-opus-5-6  "},
		{"groq", "", "sonnet", "groq own http://own key"},
		{"groq", "", "claude-x", "groq own http://own key"},
		{"anthropic", "", "claude-x", "anthropic claude-x http://own key"},
		{"anthropic", "", "inherit", "anthropic own http://own key"},
	} {
		agent := Agent{wantedProvider: c.provider, wantedModel: c.model}
		got := agent.Config(provider.Config{Name: c.server, Model: "own", BaseURL: "http://own", APIKey: "key"})
		testkit.Equal(t, strings.Join([]string{got.Name, got.Model, got.BaseURL, got.APIKey}, " "), c.want)
	}
}

func FuzzAgentFile(f *testing.F) {
	f.Add(cleanFile)
	f.Add("---\ndescription: a: b\nuser: c\ntools: *\noutput_schema: &a {type: object, x: [1, .inf, ~]}\ninput_schema: *a\n---\nW")
	f.Add(`{"id":"a","skill":{"systemPrompt":"${a{b}} $${x}{ ${ submit_x"},"projections":{"mcp":{"mode":"typed","inputSchema":{"type":"object"}}}}`)
	f.Add(`{"skill":{"systemPrompt":"$${{"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		agent, err := parse("fuzzed", []byte(text))
		if err != nil {
			return
		}
		if agent.fenced && (agent.Tools != nil || strings.Contains(agent.Prompt, "${")) {
			t.Errorf("a registry agent has tools or a placeholder: %s", summary(agent))
		}
		tools, err := NewRunner(Options{Provider: provider.Func(nil)}).Tools(agent)
		if err != nil || !tools[0].Definition().IsValid() {
			t.Errorf("it loads but cannot be listed: %v", err)
		}
	})
}

func TestAFoldersLimits(t *testing.T) {
	folder := t.TempDir()
	add := func(i int, prompt string) {
		testkit.WriteFile(t, filepath.Join(folder, fmt.Sprint("a", i, ".md")), "---\n---\n"+prompt)
	}
	for i := range 10000 {
		add(i, "Help.")
	}
	loaded, err := Load(folder)
	testkit.Must(t, err)
	testkit.Equal(t, len(loaded), 10000)
	add(10000, "Help.")
	_, err = Load(folder)
	testkit.Contains(t, fmt.Sprint(err), "over 10000 files")

	folder = t.TempDir()
	for i := range 68 {
		add(i, strings.Repeat("x", 1_000_000))
	}
	_, err = Load(folder)
	testkit.Contains(t, fmt.Sprint(err), "over the limit of 64 MiB")
}
