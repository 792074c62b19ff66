package sandbox

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/redact"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// unattendedEnv keeps programs from waiting for a person, or drawing for one.
var unattendedEnv = []string{
	"TERM=dumb", "NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat", "EDITOR=true", "VISUAL=true", "GIT_EDITOR=true",
	"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "DEBIAN_FRONTEND=noninteractive",
	"PYTHONUNBUFFERED=1", // or its stdout would follow its stderr
}

// passedVariables reach confined commands, with those that start with LC_ and the toolchainVariables.
var passedVariables = []string{
	"USER", "LOGNAME", "LANG", "LANGUAGE", "TZ", "EMAIL",
	"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL",
	"CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH", "LD_LIBRARY_PATH",
	"PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN",
}

// networkVariables, in either letter case, say how to reach the network. Those for certificates name a path.
var (
	networkVariables     = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NPM_CONFIG_REGISTRY", "PIP_INDEX_URL", "UV_DEFAULT_INDEX"}
	certificateVariables = []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT"}
)

// hasCredentials reports whether a value holds a URL with a user or a token in it.
func hasCredentials(value string) bool {
	_, address, isURL := strings.Cut(value, "://")
	return isURL && strings.Contains(address, "@") || redact.Known(value) != value
}

// environmentLessSecrets is for unconfined commands, which are expected to work as in a terminal.
func environmentLessSecrets() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "MCPBRIDGE_") || redact.SecretName(name) && !filepath.IsAbs(value) || hasCredentials(value)
	})
}

// confinedEnvironment also grants the files that it names. Later entries win.
func (c *Confiner) confinedEnvironment(w *workplace) []string {
	env := []string{"HOME=" + w.home, "TMPDIR=" + w.tmp, "PATH=" + UserPath(), "SHELL=/bin/sh", "LANG=C.UTF-8"}
	// Java takes the home folder from the password file.
	env = append(env, "MAVEN_OPTS=-Duser.home="+w.home, "GRADLE_USER_HOME="+filepath.Join(w.home, ".gradle"))
	if runtime.GOOS == "darwin" {
		env = append(env, "LANG=en_US.UTF-8")
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case hasCredentials(value):
		case slices.Contains(passedVariables, name), slices.Contains(toolchainVariables, name), strings.HasPrefix(name, "LC_"),
			c.options.Network && slices.Contains(networkVariables, strings.ToUpper(name)),
			c.options.Network && slices.Contains(certificateVariables, name) && c.allowToolchain(&w.fixed, value):
			env = append(env, entry)
		}
	}
	return slices.Concat(env, c.goEnvironment(&w.fixed), unattendedEnv, c.options.Env)
}

// goEnvironment serves the user's downloaded modules to the private module
// cache as a file proxy, so that they need no network and cannot be altered.
func (c *Confiner) goEnvironment(v *view) (env []string) {
	setting := goSettings()
	for _, name := range []string{"CGO_ENABLED", "GOTOOLCHAIN", "GOEXPERIMENT", "GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOSUMDB", "GOINSECURE"} {
		if value := setting(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	env = append(env, "GOFLAGS="+strings.TrimSpace(setting("GOFLAGS")+" -modcacherw")) // so that the cache can be deleted
	goPath, _, _ := strings.Cut(cmp.Or(setting("GOPATH"), filepath.Join(c.home, "go")), string(os.PathListSeparator))
	downloads := filepath.Join(cmp.Or(setting("GOMODCACHE"), filepath.Join(goPath, "pkg", "mod")), "cache", "download")
	proxies := setting("GOPROXY")
	if !c.allowToolchain(v, downloads) || (c.options.Network && proxies == "") { // an empty one is Go's default
		return append(env, "GOPROXY="+proxies)
	}
	local := (&url.URL{Scheme: "file", Path: downloads}).String()
	if !c.options.Network || proxies == "off" {
		// They were checked against the sum database as they were downloaded.
		return append(env, "GOPROXY="+local, "GONOPROXY=none", "GOSUMDB=off")
	}
	// It comes after the real proxies, or its old versions would pass for the latest.
	if remote, endsDirect := strings.CutSuffix(proxies, ",direct"); endsDirect {
		return append(env, "GOPROXY="+remote+"|"+local+",direct")
	}
	return append(env, "GOPROXY="+proxies+"|"+local)
}

// goSettings looks where the go command does: in the environment, in the file of `go env -w`, then in its own installation.
func goSettings() func(name string) string {
	config, _ := os.UserConfigDir()
	stored, _ := store.ReadText(cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env")))
	for _, folder := range filepath.SplitList(UserPath()) {
		if program, err := filepath.EvalSymlinks(filepath.Join(folder, "go")); err == nil && !isDir(program) {
			defaults, _ := store.ReadText(filepath.Join(program, "..", "..", "go.env"))
			stored = slices.Concat(stored, []byte("\n"), defaults)
			break
		}
	}
	return func(name string) string {
		_, rest, _ := strings.Cut("\n"+string(stored), "\n"+name+"=")
		written, _, _ := strings.Cut(rest, "\n")
		if value := cmp.Or(os.Getenv(name), strings.TrimSpace(written)); !hasCredentials(value) {
			return value
		}
		return ""
	}
}

// lastValue returns the value that wins in an environment.
func lastValue(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}
