package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// homeToolchains hold programs and their libraries, and no credentials. PATH
// does not lead to them, or only by way of a project's own files.
var homeToolchains = []string{
	".rustup", ".pyenv", ".rbenv", ".nvm", ".volta", ".asdf", ".tool-versions", ".sdkman/candidates", ".local/lib",
	".local/share/uv/python", ".local/share/mise", ".local/share/fnm", ".cache/ms-playwright",
}

// offlineCaches are downloads that commands may read while they cannot make their own.
var offlineCaches = []string{".cargo/registry", ".cargo/git", ".m2/repository"}

// toolchainVariables name a folder that holds a toolchain.
var toolchainVariables = []string{
	"GOROOT", "JAVA_HOME", "RUSTUP_HOME", "PYENV_ROOT", "RBENV_ROOT", "NVM_DIR", "VOLTA_HOME", "ASDF_DATA_DIR",
	"VIRTUAL_ENV", "CONDA_PREFIX", "DOTNET_ROOT", "ANDROID_HOME", "DEVELOPER_DIR", "SDKROOT",
}

// allowToolchains lets commands read the system and the user's toolchains, and
// returns those that programs look for in the home folder.
func (c *Confiner) allowToolchains(v *view) (borrowed []string) {
	for _, folder := range systemFolders() {
		v.allowReading(folder)
	}
	v.allowReading("/etc/resolv.conf") // often a symlink into /run
	names := homeToolchains
	if !c.options.Network {
		names = slices.Concat(names, offlineCaches)
	}
	for _, name := range names {
		if path := filepath.Join(c.home, name); c.allowToolchain(v, path) {
			borrowed = append(borrowed, path)
		}
	}
	for _, name := range toolchainVariables {
		c.allowToolchain(v, os.Getenv(name))
	}
	var seen []string
	for _, entry := range filepath.SplitList(UserPath()) {
		if folder, ok := v.follow(entry); ok && filepath.IsAbs(entry) && !slices.Contains(seen, folder) {
			seen = append(seen, folder)
			c.allowToolchain(v, c.installationOf(folder, folder))
			c.allowLinkedPrograms(v, folder)
		}
	}
	return borrowed
}

// allowToolchain grants a path, less the secrets at its top.
func (c *Confiner) allowToolchain(v *view, path string) bool {
	resolved, ok := v.follow(path)
	if !ok || !filepath.IsAbs(path) || c.holdsHome(resolved) || c.roots.Hidden(resolved) {
		return false
	}
	if _, granted := v.grantOf(resolved); granted {
		return true
	}
	v.grants = append(v.grants, grant{path: resolved})
	entries, _ := os.ReadDir(resolved)
	for _, entry := range entries {
		if inner := filepath.Join(resolved, entry.Name()); c.roots.Hidden(inner) {
			v.hidden = append(v.hidden, finding{inner, inner})
		}
	}
	return true
}

// allowLinkedPrograms follows a folder's symlinks, as pipx and Homebrew make them.
func (c *Confiner) allowLinkedPrograms(v *view, folder string) {
	entries, _ := os.ReadDir(folder)
	system := systemFolders()
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		link := filepath.Join(folder, entry.Name())
		target, _ := os.Readlink(link)
		if withinAny(absoluteFrom(folder, target), system) {
			continue
		}
		if program, ok := v.follow(link); ok && !isDir(program) {
			if _, granted := v.grantOf(program); !granted {
				c.allowToolchain(v, c.installationOf(filepath.Dir(program), program))
			}
		}
	}
}

// installationOf returns the toolchain that a folder of programs belongs to, or
// else alone. Not every parent of a bin folder is one: many hold a token or a project.
func (c *Confiner) installationOf(programs, alone string) string {
	if rest, inOpt := below(programs, "/opt"); inOpt && rest != "" && !c.holdsHome("/opt") {
		name, _, _ := strings.Cut(rest, "/")
		return "/opt/" + name
	}
	if modules, _, found := strings.Cut(programs, "/lib/node_modules/"); found {
		return modules + "/lib/node_modules"
	}
	prefix := filepath.Dir(programs)
	has := func(name string) bool { return exists(filepath.Join(prefix, name)) }
	switch {
	case c.holdsHome(prefix), filepath.Base(prefix) == ".local":
		return alone
	case filepath.Base(programs) == ".bin" && filepath.Base(prefix) == "node_modules":
		return prefix
	case !slices.Contains([]string{"bin", "sbin", "shims", "condabin"}, filepath.Base(programs)):
		return alone
	case has("shims"), !has(".git") && slices.ContainsFunc([]string{"lib", "libexec", "pkg/tool", "install/global"}, has):
		return prefix
	}
	return alone
}

// hideOutsideRoots covers what is private within the system's folders and toolchains.
func (c *Confiner) hideOutsideRoots(v *view) {
	for _, path := range slices.Concat([]string{c.home}, rootOnlyFiles(), ownFolders()) {
		if _, granted := v.grantOf(path); granted && !c.inRoots(path) && !c.roots.allowed(fold(path)) {
			v.hidden = append(v.hidden, finding{path, path})
		}
	}
}

// rootOnlyFiles returns what only root may read in /etc, such as password hashes and host keys.
func rootOnlyFiles() (paths []string) {
	if os.Geteuid() != 0 {
		return nil
	}
	_ = filepath.WalkDir(realPath("/etc"), func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || entry.Type()&fs.ModeSymlink != 0 {
			return nil
		}
		if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 && (entry.IsDir() || info.Size() > 0) {
			if paths = append(paths, path); entry.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
	return paths
}
