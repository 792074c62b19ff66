package files_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

func TestIgnoredFilesAreLeftOutAndSaidSo(t *testing.T) {
	p := newProject(t, tree{
		".git/x.js": "hit", ".git/info/exclude": "local.js", "local.js": "hit", ".gitignore": "\ufeffnode_modules/\r\nbuild/\r\n", "node_modules/m/x.js": "hit",
		"src/x.js": "hit", "src/.gitignore": utf16LE("!build/\n"), "src/build/x.js": "hit", "src.js": "hit", "link": "-> src",
	})
	const note = "\n[left out: ignored paths (.git, local.js, node_modules), which "
	testkit.Contains(t, p.Text("find_files", args{"pattern": "*.js"}), "src.js\nsrc/build/x.js\nsrc/x.js"+note+"include_ignored")
	testkit.Contains(t, p.Text("grep", args{"pattern": "hit"}), "src.js:1:hit\nsrc/build/x.js:1:hit\nsrc/x.js:1:hit"+note)
	testkit.Contains(t, p.Text("list_directory", args{"depth": 2}), ".gitignore\n[link] link\n[dir] src\nsrc/.gitignore\n[dir] src/build\nsrc/x.js\nsrc.js"+note)
	testkit.Equal(t, p.Text("list_directory", args{"path": ""}), "[dir] .git\n.gitignore\n[link] link\nlocal.js\n[dir] node_modules\n[dir] src\nsrc.js")
	testkit.Contains(t, p.Text("grep", args{"pattern": "hit", "include_ignored": true}), "node_modules/m/x.js", "ignored paths (.git)")
	testkit.Equal(t, p.Text("find_files", args{"pattern": "*", "path": "node_modules"}), "node_modules/m/x.js")
	testkit.Equal(t, p.Text("grep", args{"pattern": "hit", "path": ".git"}), ".git/x.js:1:hit")
}

func TestGlobs(t *testing.T) {
	p := newProject(t, tree{"a.go": "", "src/b.go": "", "src/deep/c.ts": "", "odd\nname": ""})
	for _, test := range []struct{ path, pattern, want string }{
		{"", "*.go", "a.go\nsrc/b.go"},
		{"", "./*.go", "a.go"},
		{"", "src/**/*.{go,ts}", "src/b.go\nsrc/deep/c.ts"},
		{"", "src/", "src/b.go\nsrc/deep/c.ts"},
		{"", p.at("src/*.go"), "src/b.go"},
		{"src", "deep/*", "src/deep/c.ts"},
		{"src", "src/*.go", "src/b.go"},
		{"src", "!*.go", "src/deep/c.ts"},
		{"", "odd*", `"odd\nname"`},
		{"", "*.rs", "No files match."},
	} {
		testkit.Equal(t, p.Text("find_files", args{"path": test.path, "pattern": test.pattern}), test.want)
	}
	p.Fails("find_files", args{"pattern": "[a"}, "not a valid glob")
	p.Fails("find_files", args{"pattern": strings.Repeat("{a,b}", 30)}, "alternatives")
}

func TestGrepOptions(t *testing.T) {
	long := strings.Repeat("あ", 1<<18)
	p := newProject(t, tree{"a.txt": "one\r\nTwo (2)\r\nthree\r\nfour\r\nfive\r\ntwo", "b.md": "two\n", "c.bin": "two\x00", "min.js": long + "needle" + long})
	testkit.Equal(t, p.Text("grep", args{"pattern": "e$"}), "a.txt:1:one\na.txt:3:three\na.txt:5:five")
	testkit.Equal(t, p.Text("grep", args{"pattern": "(2)", "literal": true}), "a.txt:2:Two (2)")
	testkit.Equal(t, p.Text("grep", args{"pattern": "two", "glob": "*.md"}), "b.md:1:two")
	testkit.Equal(t, p.Text("grep", args{"pattern": "TWO", "ignore_case": true, "context": 1}),
		"a.txt-1-one\na.txt:2:Two (2)\na.txt-3-three\n--\na.txt-5-five\na.txt:6:two\n--\nb.md:1:two")
	cut := p.Text("grep", args{"pattern": "needle"})
	testkit.Contains(t, cut, "min.js:1:…あ", "あneedleあ", "あ… [cut: the line has 1572870 bytes]")
	testkit.Equal(t, len(cut) < 600, true)
	p.Fails("grep", args{"pattern": "a(?=b)"}, "RE2", "literal")
	p.Fails("grep", args{"pattern": `one\nTwo`}, "within one line")
}

func randomTree(random *rand.Rand) tree {
	content := tree{}
	folder := func() string { return randomText(random, random.IntN(4), "a/", "a-b/", "build/", ".hidden/") }
	for range 150 {
		name := randomText(random, 1+random.IntN(3), "a", "b", "a-very-long-name") + randomText(random, 1, ".go", ".log", ".txt")
		content[folder()+name] = randomText(random, random.IntN(40), "foo", "Bar", " ", "é", "É", "42", "\n", "\n", "\n")
	}
	for range 5 {
		content[folder()+".gitignore"] = randomText(random, 3, "*.log\n", "!a.log\n", "build/\n", "!build/\n", "/a*.txt\n", "a/*.go\n", "**/a-b/b*\n", "# a\n")
	}
	content["large.txt"] = randomText(random, 60000, strings.Repeat("-", 20)+"\n", ".\n") + "foo 42\n" + randomText(random, 20000, strings.Repeat("=", 50)+"\n") + "Bar"
	return content
}

func withoutNote(text string) string {
	text, _, _ = strings.Cut(text, "\n[left out: ")
	return strings.TrimSuffix(strings.TrimSuffix(text, "No matches."), "No files match.")
}

func TestSearchesAgreeWithRipgrep(t *testing.T) {
	if _, err := exec.LookPath("rg"); err != nil {
		t.Skip("ripgrep is not installed")
	}
	for seed := range uint64(rounds(4)) {
		p := newProject(t, randomTree(rand.New(rand.NewPCG(seed, 9)))).with(sandbox.RootOptions{}, 1<<20)
		ripgrep := func(arguments ...string) []string {
			command := exec.CommandContext(t.Context(), "rg", append([]string{"--no-config", "--hidden", "--no-require-git", "--no-ignore-global", "--no-context-separator"}, arguments...)...)
			command.Dir = p.root
			output, _ := command.Output() // it fails when it finds nothing
			return slices.Sorted(strings.SplitSeq(strings.TrimSuffix(string(output), "\n"), "\n"))
		}
		found := strings.Split(withoutNote(p.Text("find_files", args{"pattern": "*"})), "\n")
		testkit.Equal(t, strings.Join(found, "\n"), strings.Join(ripgrep("--files"), "\n"))
		testkit.Equal(t, withoutNote(p.Text("find_files", args{"pattern": "a*.{go,log}", "include_ignored": true})),
			strings.Join(ripgrep("--files", "--no-ignore", "--glob", "a*.{go,log}"), "\n"))
		for i, pattern := range []string{"foo", "(?i)baré", `^\d+ `, "(foo|Bar)$", `[a-z]{3}[A-Z]`, "42|É"} {
			lines := slices.Sorted(strings.SplitSeq(withoutNote(p.Text("grep", args{"pattern": pattern, "context": i % 3})), "\n"))
			lines = slices.DeleteFunc(lines, func(line string) bool { return line == "--" })
			testkit.Equal(t, strings.Join(lines, "\n"), strings.Join(ripgrep("--line-number", fmt.Sprint("--context=", i%3), pattern), "\n"))
		}
	}
}

func TestSearchPagesJoinToTheWhole(t *testing.T) {
	for seed := range uint64(rounds(2)) {
		p := newProject(t, randomTree(rand.New(rand.NewPCG(seed, 10))))
		p.plant(tree{"a/.env": ""})
		whole, paged := p.with(sandbox.RootOptions{}, 1<<20), p.withSmallPages()
		for _, call := range []struct {
			tool string
			args args
		}{
			{"list_directory", args{"depth": 9}}, {"find_files", args{"pattern": "*"}},
			{"grep", args{"pattern": "foo"}}, {"grep", args{"pattern": "42", "context": 2}},
			{"grep", args{"pattern": "42", "context": 100, "path": "large.txt"}},
		} {
			pages := paged.Pages(call.tool, call.args)
			testkit.Equal(t, len(pages) > 1, true)
			testkit.Equal(t, strings.Join(pages, ""), whole.Text(call.tool, call.args))
			testkit.Equal(t, len(paged.Text(call.tool, call.args)) <= bridge.MinMaxOutput, true)
		}
	}
}

func TestGrepKeepsContextAcrossBuffers(t *testing.T) {
	var text strings.Builder
	for line := 1; line <= 9000; line++ {
		fmt.Fprintf(&text, "%0100d\n", line)
	}
	p := newProject(t, tree{"f": text.String()}).with(sandbox.RootOptions{}, 2<<20)
	// Every sixth line is left out, so each edge of a buffer falls in or beside some context.
	var pattern []string
	for line := 3; line <= 9000; line += 6 {
		pattern = append(pattern, fmt.Sprintf("%04d", line))
	}
	shown := 0
	for line := range strings.SplitSeq(p.Text("grep", args{"pattern": "(" + strings.Join(pattern, "|") + ")$", "context": 2}), "\n") {
		if line != "--" {
			number, separator := shown/5*6+shown%5+1, "--:--"[shown%5]
			testkit.Equal(t, line, fmt.Sprintf("f%c%d%c%0100d", separator, number, separator, number))
			shown++
		}
	}
	testkit.Equal(t, shown, 7500)
}
