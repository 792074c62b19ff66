package files_test

import (
	"bytes"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestReadChoosesLines(t *testing.T) {
	p := newProject(t, tree{"n": "1\n2\n3\n", "open": "1\r\n2", "empty": "", "blank": "\n\n", "sub/x": ""})
	for _, test := range []struct {
		args args
		want string
	}{
		{args{"path": "n"}, "1\n2\n3\n"},
		{args{"path": "n", "tail": 1}, "3\n"},
		{args{"path": "n", "tail": 9}, "1\n2\n3\n"},
		{args{"path": "n", "offset": 2}, "2\n3\n"},
		{args{"path": "n", "offset": 2, "limit": 1}, "2\n"},
		{args{"path": "n", "offset": 0, "limit": 9}, "1\n2\n3\n"},
		{args{"path": "open", "tail": 1}, "2"},
		{args{"path": "open", "limit": 1}, "1\r\n"},
		{args{"path": "empty", "tail": 1}, ""},
		{args{"path": "empty", "limit": 1}, ""},
		{args{"path": "blank", "tail": 1}, "\n"},
	} {
		testkit.Equal(t, p.Text("read_file", test.args), test.want)
	}
	p.Fails("read_file", args{"path": "n", "offset": 4}, "past the end", "3 lines")
	p.Fails("read_file", args{"path": "open", "offset": 9}, "2 lines")
	p.Fails("read_file", args{"path": "n", "tail": 1, "limit": 1}, "not both")
	p.Fails("read_file", args{"path": "sub"}, "is a folder")
	p.Fails("read_file", args{"path": "missing"}, "missing does not exist")
	p.Fails("read_file", args{"path": "n/x"}, "is a file, not a folder")
}

func TestReadKnowsTextInAnyEncoding(t *testing.T) {
	const text = "café €5\n"
	p := newProject(t, tree{"mark": "\ufeff" + text, "le": utf16LE(text), "be": utf16BE(text), "legacy": "caf\xe9 \x805\n", "cjk": strings.Repeat("我", 171)})
	for _, name := range []string{"mark", "le", "be", "legacy"} {
		testkit.Equal(t, p.Text("read_file", args{"path": name}), text)
		testkit.Equal(t, p.Text("grep", args{"path": name, "pattern": "^café €5$"}), name+":1:café €5")
	}
	testkit.Equal(t, p.Text("read_file", args{"path": "cjk"}), strings.Repeat("我", 171))
}

func TestReadShowsImagesAndDescribesOtherBinaries(t *testing.T) {
	var picture bytes.Buffer
	testkit.Must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	p := newProject(t, tree{"shot": picture.String(), "huge.png": picture.String() + strings.Repeat("x", 5<<20), "a.zip": "PK\x03\x04\x00\x00"})
	content := p.Call("read_file", args{"path": "shot"}).Content[0]
	testkit.Equal(t, content.MIMEType, "image/png")
	testkit.Equal(t, string(content.Data), picture.String())
	testkit.Contains(t, p.Text("read_file", args{"path": "huge.png"}), "limit of 5 MiB")
	testkit.Equal(t, p.Text("read_file", args{"path": "a.zip"}), "[binary file: application/zip, 6 bytes]")
	p.Fails("edit_file", replacing("a.zip", "PK", "x"), "binary")
	p.Fails("grep", args{"path": "a.zip", "pattern": "PK"}, "binary")
}

func TestReadPagesOneLongLineBetweenLetters(t *testing.T) {
	line := "x" + strings.Repeat("あ", 5<<20/3)
	if testing.Short() {
		line = line[:300001]
	}
	pages := newProject(t, tree{"line": line}).Pages("read_file", args{"path": "line"})
	if len(pages) < 10 || strings.Join(pages, "") != line {
		t.Errorf("%d pages do not join to the line", len(pages))
	}
}

func TestCursorsNoticeAChange(t *testing.T) {
	content := tree{"log": strings.Repeat("a line\n", 500)}
	for i := range 100 {
		content["many/"+strings.Repeat("n", i+1)] = ""
	}
	p := newProject(t, content).withSmallPages()
	calls := map[string]args{"read_file": {"path": "log"}, "grep": {"pattern": "line"}, "list_directory": {"path": "many"}, "find_files": {"pattern": "n*"}}
	for tool, call := range calls {
		_, call["cursor"] = testkit.SplitPage(p.Text(tool, call))
	}
	p.plant(tree{"log": strings.Repeat("another line\n", 500)})
	testkit.Must(t, os.RemoveAll(p.at("many")))
	p.plant(tree{"many/other": ""})
	for tool, call := range calls {
		p.Fails(tool, call, bridge.ErrSourceChanged.Error())
	}
}

func randomText(random *rand.Rand, size int, pieces ...string) string {
	var text strings.Builder
	for range size {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func TestPagesJoinToTheChosenLines(t *testing.T) {
	p := newProject(t, nil).withSmallPages()
	random := rand.New(rand.NewPCG(1, 2))
	for round := range rounds(120) {
		// U+0A0A is two line feeds to a reader that forgets that UTF-16 has units.
		pieces := []string{"a", "word ", "é", "あ", "😀", "\u0a0a", "\n", "\r\n", strings.Repeat("long", 20)}
		spell := []func(string) string{func(text string) string { return "\ufeff" + text }, utf16LE, utf16BE, strings.NewReplacer("é", "\xe9").Replace}[round%4]
		size := random.IntN(600)
		if round < 8 {
			size = 30000 // several buffers
		}
		text := randomText(random, size, pieces...)
		p.plant(tree{"f": spell(text)})
		var lines []string
		for line := range strings.Lines(text) {
			lines = append(lines, line)
		}
		call, n := args{"path": "f"}, 1+random.IntN(60)
		switch choice := random.IntN(3); {
		case choice == 0:
			call["tail"], lines = n, lines[max(len(lines)-n, 0):]
		case len(lines) > 0 && (choice == 1 || round < 8):
			first := random.IntN(len(lines))
			call["offset"], call["limit"], lines = first+1, n, lines[first:min(first+n, len(lines))]
		}
		pages := p.Pages("read_file", call)
		testkit.Equal(t, strings.Join(pages, ""), strings.Join(lines, ""))
		for _, page := range pages {
			testkit.Equal(t, len(page) <= bridge.MinMaxOutput, true)
		}
	}
}

func TestNamesThatLookTheSame(t *testing.T) {
	const composed, decomposed = "caf\u00e9", "cafe\u0301"
	p := newProject(t, tree{decomposed + "/menu": "soup", "Shot 1.00\u202fPM.txt": "shot", "both/" + composed: "NFC", "both/" + decomposed: "NFD"})
	testkit.Equal(t, p.Text("read_file", args{"path": composed + "/menu"}), "soup")
	testkit.Equal(t, p.Text("read_file", args{"path": "Shot 1.00 PM.txt"}), "shot")
	testkit.Equal(t, p.Text("find_files", args{"pattern": composed + "/*"}), decomposed+"/menu")
	if entries, _ := os.ReadDir(p.at("both")); len(entries) == 2 { // some disks keep one
		testkit.Equal(t, p.Text("read_file", args{"path": "both/" + composed}), "NFC")
		testkit.Equal(t, p.Text("read_file", args{"path": "both/" + decomposed}), "NFD")
	}
	p.Text("write_file", args{"path": composed + "/menu", "content": "stew"})
	p.holds(decomposed+"/menu", "stew")
	p.Text("move_file", args{"source": "Shot 1.00 PM.txt", "destination": "Shot 1.00 PM.txt"})
	p.holds("Shot 1.00 PM.txt", "shot")
}
