package sandbox

import (
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// fold spells a path with forward slashes and so that any two names which some
// disk takes for one are equal: APFS folds ß and ligatures, HFS+ skips
// invisible characters, and Windows drops trailing dots and spaces.
func fold(name string) string {
	if name = filepath.ToSlash(name); !isASCII(name) {
		name = strings.Map(func(letter rune) rune {
			if unicode.Is(unicode.Cf, letter) {
				return -1
			}
			return unicode.ToLower(unicode.ToUpper(letter))
		}, norm.NFKC.String(name))
		name = strings.ReplaceAll(name, "ß", "ss")
	}
	if runtime.GOOS == "windows" {
		parts := strings.Split(name, "/")
		for i, part := range parts {
			parts[i] = strings.TrimRight(part, ". ")
		}
		name = strings.Join(parts, "/")
	}
	return strings.ToLower(name)
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// namesSecret reports whether any part of a folded path is a secret's usual name.
func namesSecret(folded string) bool {
	parent := ""
	for name := range strings.SplitSeq(folded, "/") {
		if isSecret(parent, name) {
			return true
		}
		parent = name
	}
	return false
}

func isSecret(parent, name string) bool {
	switch name {
	case ".env", ".ssh", ".aws", ".gnupg", ".netrc", "_netrc", ".git-credentials", ".pgpass", ".pypirc", ".vault-token", ".password-store":
		return true
	}
	switch parent {
	case ".docker":
		return name == "config.json" || isSecret("", name)
	case ".kube":
		return name == "config" || isSecret("", name)
	case ".config":
		return name == "gh" || name == "gcloud" || isSecret("", name)
	case ".cargo", ".codex", ".claude", ".gemini":
		return strings.Contains(name, "cred") || name == "auth.json" || isSecret("", name)
	}
	if variant, found := strings.CutPrefix(name, ".env."); found {
		return !isExample(variant)
	}
	extension := path.Ext(name)
	switch extension {
	case ".key", ".p12", ".pfx", ".ppk", ".p8", ".jks":
		return true
	case ".pem": // most are certificates, which toolchains need
		return (strings.Contains(name, "key") || strings.Contains(name, "priv")) && !strings.Contains(name, "pub")
	case "", ".bak", ".old":
		kind, found := strings.CutPrefix(name, "id_")
		return found && hasAnyPrefix(kind, "rsa", "dsa", "ecdsa", "ed25519")
	}
	return false
}

func isExample(variant string) bool {
	for word := range strings.SplitSeq(variant, ".") {
		switch word {
		case "example", "examples", "sample", "template", "tmpl", "tpl", "dist", "schema":
			return true
		}
	}
	return false
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// runsLater reports whether a folded path is, or lies in, something that git, a
// shell or an MCP host would run outside the sandbox.
func runsLater(folded string) bool {
	parent, inGit, inRefs := "", false, false
	for name := range strings.SplitSeq(folded, "/") {
		// Submodules and worktrees keep theirs deeper in .git; a branch may be named config too.
		if (inGit && !inRefs || strings.HasSuffix(parent, ".git")) && steersGit(name) || startsShell(parent, name) || configuresHost(parent, name) {
			return true
		}
		inRefs = inGit && (inRefs || name == "refs")
		inGit = inGit || name == ".git"
		parent = name
	}
	return false
}

func steersGit(name string) bool {
	return name == "hooks" || name == "config" || name == "config.worktree" || name == "commondir"
}

func startsShell(parent, name string) bool {
	switch name {
	case ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".profile",
		".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout", ".kshrc", ".cshrc", ".tcshrc", ".envrc", ".gitconfig",
		"microsoft.powershell_profile.ps1":
		return true
	}
	return parent == ".config" && (name == "fish" || name == "git" || name == "autostart" || name == "systemd") ||
		parent == "library" && name == "launchagents"
}

func configuresHost(parent, name string) bool {
	switch name {
	case ".mcp.json", ".claude.json", "claude_desktop_config.json", "opencode.json", "opencode.jsonc", "openclaw.json", "mcp_config.json":
		return true
	case "mcp.json":
		return parent == ".cursor" || parent == ".vscode" || parent == "user"
	case "hooks.json":
		return parent == ".cursor" || parent == ".codex"
	case "settings.json", "settings.local.json":
		return parent == ".claude" || parent == ".gemini"
	case "config.toml":
		return parent == ".codex"
	}
	return false
}
