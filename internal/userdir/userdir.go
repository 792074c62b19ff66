// Package userdir names the folders in which mcpbridge keeps a user's data.
// An XDG variable wins on every platform. Nothing here creates a folder.
package userdir

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Config is where stored keys, servers and tokens live.
func Config() (string, error) { return folder("XDG_CONFIG_HOME", os.UserConfigDir) }

// Cache is for what can be fetched or built again.
func Cache() (string, error) { return folder("XDG_CACHE_HOME", os.UserCacheDir) }

// State is for undo copies.
func State() (string, error) { return folder("XDG_STATE_HOME", userStateDir) }

// Expand replaces a leading ~ with the home folder, as hosts start us with no shell to do it.
func Expand(path string) string {
	rest, found := strings.CutPrefix(path, "~")
	home, err := os.UserHomeDir()
	if !found || err != nil || (rest != "" && !os.IsPathSeparator(rest[0])) {
		return path
	}
	return filepath.Join(home, rest)
}

func folder(variable string, platformDefault func() (string, error)) (string, error) {
	base := os.Getenv(variable)
	if !filepath.IsAbs(base) {
		var err error
		if base, err = platformDefault(); err != nil {
			return "", fmt.Errorf("set %s to an absolute path: %w", variable, err)
		}
	}
	return filepath.Join(base, "mcpbridge"), nil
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
