package sandbox

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const loginShellPatience = 3 * time.Second

// systemPath holds all that a desktop session gives a program that it starts.
var systemPath = []string{
	"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin",
	"/usr/games", "/usr/local/games", "/snap/bin", "/opt/homebrew/bin",
}

// installerFolders are where installers put programs. Of several versions, the newest is taken.
var installerFolders = []string{
	"~/.local/bin", "~/bin", "~/.volta/bin", "~/.asdf/shims", "~/.local/share/mise/shims",
	"~/.nvm/versions/node/*/bin", "~/.local/share/fnm/aliases/default/bin", "~/.fnm/aliases/default/bin",
	"~/Library/Application Support/fnm/aliases/default/bin", "~/.nodenv/shims", "~/.npm-global/bin",
	"~/.local/share/pnpm", "~/Library/pnpm", "~/.bun/bin", "~/.deno/bin",
	"~/.pyenv/shims", "~/.rbenv/shims", "~/.cargo/bin", "~/go/bin", "~/.nix-profile/bin",
	"/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "/usr/local/go/bin", "/usr/local/bin", "/usr/bin", "/bin",
}

var userPath = sync.OnceValue(func() string { return completePath(os.Getenv("PATH")) })

// UserPath returns the PATH that the user has in a terminal, even if a desktop
// host started us with a minimal one. In that case the first call asks the
// login shell, for up to three seconds, so keep it off the start-up path.
func UserPath() string { return userPath() }

func completePath(inherited string) string {
	home, err := os.UserHomeDir()
	if err != nil || runtime.GOOS == "windows" { // where every program gets the whole PATH
		return inherited
	}
	folders := filepath.SplitList(inherited)
	if slices.ContainsFunc(folders, func(folder string) bool { return !slices.Contains(systemPath, folder) }) {
		folders = append(folders, installedFolders(home)...)
	} else {
		folders = slices.Concat(filepath.SplitList(loginPath(home)), installedFolders(home), folders)
	}
	var unique []string
	for _, folder := range folders {
		if folder != "" && !slices.Contains(unique, folder) {
			unique = append(unique, folder)
		}
	}
	return strings.Join(unique, string(os.PathListSeparator))
}

func installedFolders(home string) (found []string) {
	for _, folder := range installerFolders {
		parent, rest, versioned := strings.Cut(folder, "*")
		if inHome, ok := strings.CutPrefix(parent, "~"); ok {
			parent = home + inHome
		}
		if versioned {
			parent += newestVersion(parent)
		}
		if _, err := os.Stat(parent + rest); err == nil {
			found = append(found, parent+rest)
		}
	}
	return found
}

// newestVersion returns the name in folder with the highest numbers, so v20.1 and not v9.11.
func newestVersion(folder string) (newest string) {
	var highest []int
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		var numbers []int
		for part := range strings.SplitSeq(strings.TrimPrefix(entry.Name(), "v"), ".") {
			number, _ := strconv.Atoi(part)
			numbers = append(numbers, number)
		}
		if slices.Compare(numbers, highest) > 0 {
			newest, highest = entry.Name(), numbers
		}
	}
	return newest
}

// loginPath asks the user's shell. It is interactive because version managers
// install themselves in the files that only such a shell reads.
func loginPath(home string) string {
	const mark = "mcpbridge-path"
	output, input, err := os.Pipe()
	if err != nil {
		return ""
	}
	defer output.Close()
	shell := os.Getenv("SHELL")
	process, err := StartProcess(&exec.Cmd{
		Path: shell, Args: []string{shell, "-l", "-i", "-c", "echo " + mark + "; /usr/bin/printenv PATH"}, Dir: home, Stdout: input,
	})
	closeFiles(input)
	if err != nil {
		return ""
	}
	defer process.stop()
	_ = output.SetReadDeadline(time.Now().Add(loginShellPatience))
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.HasSuffix(lines.Text(), mark) && lines.Scan() {
			return lines.Text()
		}
	}
	return ""
}
