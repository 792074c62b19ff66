// Package userdir names the folders in which mcpbridge keeps a user's data.
// An XDG variable wins on every platform. Nothing here creates a folder.
package userdir

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// base is a folder that holds one of ours.
type base struct {
	variable        string
	platformDefault func() (string, error)
}

var (
	config = base{"XDG_CONFIG_HOME", os.UserConfigDir}
	cache  = base{"XDG_CACHE_HOME", os.UserCacheDir}
	state  = base{"XDG_STATE_HOME", userStateDir}
)

// Config is where stored keys, servers and tokens live.
func Config() (string, error) { return config.folder() }

// Cache is for what can be fetched or built again.
func Cache() (string, error) { return cache.folder() }

// State is for undo copies.
func State() (string, error) { return state.folder() }

// Moved returns, as NAME=value, the variables without which a process would look in other folders than this one does.
func Moved() (variables []string) {
	home, _ := os.UserHomeDir()
	for b, onLinux := range map[*base]string{&config: ".config", &cache: ".cache", &state: ".local/state"} {
		usual := filepath.Join(home, onLinux)
		if runtime.GOOS != "linux" {
			usual, _ = b.platformDefault()
		}
		if value := os.Getenv(b.variable); filepath.IsAbs(value) && filepath.Clean(value) != usual {
			variables = append(variables, b.variable+"="+value)
		}
	}
	slices.Sort(variables)
	return variables
}

// Expand replaces a leading ~ with the home folder, as hosts start us with no shell to do it.
func Expand(path string) string {
	rest, found := strings.CutPrefix(path, "~")
	home, err := os.UserHomeDir()
	if !found || err != nil || (rest != "" && !os.IsPathSeparator(rest[0])) {
		return path
	}
	return filepath.Join(home, rest)
}

func (b base) folder() (string, error) {
	path := os.Getenv(b.variable)
	if !filepath.IsAbs(path) {
		var err error
		if path, err = b.platformDefault(); err != nil {
			return "", fmt.Errorf("set %s to an absolute path: %w", b.variable, err)
		}
	}
	return filepath.Join(path, "mcpbridge"), nil
}

func userStateDir() (string, error) {
	switch runtime.GOOS {
	case "darwin":
		return os.UserConfigDir()
	case "windows":
		return os.UserCacheDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}
