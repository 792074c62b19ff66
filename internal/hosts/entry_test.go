package hosts

import (
	"bytes"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var command = []string{`C:\bin\mcpbridge`, "--fs-root", "/a \"b\"\n[c]\x7f"}

const (
	programTOML = `"C:\\bin\\mcpbridge"`
	argsTOML    = `["--fs-root", "/a \"b\"\n[c]\u007f"]`
)

// tomlEdits holds a file before install, after it, and after uninstall.
var tomlEdits = [][3]string{
	{
		"# mine\r\nmodel = 'x'\r\n",
		"# mine\r\nmodel = 'x'\r\n\r\n[mcp_servers.mcpbridge]\r\ncommand = " + programTOML + "\r\nargs = " + argsTOML + "\r\n",
		"# mine\r\nmodel = 'x'\r\n",
	},
	{
		"[mcp_servers.\"mcpbridge\"]\nargs = [\n  'old', # gone\n]\ncommand = 'old' # kept\n\n[mcp_servers.mcpbridge.env]\nA = '1'\n\n# next\n[mcp_servers.b]\ncommand = 'b'\n",
		"[mcp_servers.\"mcpbridge\"]\nargs = " + argsTOML + "\ncommand = " + programTOML + " # kept\n\n[mcp_servers.mcpbridge.env]\nA = '1'\n\n# next\n[mcp_servers.b]\ncommand = 'b'\n",
		"\n# next\n[mcp_servers.b]\ncommand = 'b'\n",
	},
	{
		"note = '''\n[mcp_servers.mcpbridge]\n'''\n[mcp_servers]\nmcpbridge.command = 'old'",
		"note = '''\n[mcp_servers.mcpbridge]\n'''\n[mcp_servers]\nmcpbridge.command = " + programTOML + "\nmcpbridge.args = " + argsTOML + "\n",
		"note = '''\n[mcp_servers.mcpbridge]\n'''\n[mcp_servers]\n",
	},
}

func TestTOMLEditsTouchOnlyOurEntry(t *testing.T) {
	codex := Named("codex")
	for _, edit := range tomlEdits {
		installed, err := codex.Set([]byte(edit[0]), command)
		testkit.Must(t, err)
		testkit.Equal(t, string(installed), edit[1])
		removed, err := codex.Remove(installed)
		testkit.Must(t, err)
		testkit.Equal(t, string(removed), edit[2])
	}
	_, err := codex.Set([]byte("mcp_servers = { b = { command = 'b' } }\n"), command)
	testkit.Equal(t, err, errUneditable)
}

func FuzzTOML(f *testing.F) {
	for _, edit := range tomlEdits {
		f.Add([]byte(edit[0]))
	}
	codex := Named("codex")
	f.Fuzz(func(t *testing.T, text []byte) {
		_, _ = codex.Remove(text)
		installed, err := codex.Set(text, command)
		if err != nil {
			return
		}
		if again, err := codex.Set(installed, command); err != nil || !bytes.Equal(again, installed) {
			t.Errorf("a second run made %q of %q: %v", again, installed, err)
		}
	})
}
