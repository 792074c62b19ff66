// Package redact keeps secrets out of errors, logs and audit lines.
//
// The set of known secrets belongs to the process, like the environment that
// seeds it: whichever package learns of a key adds it, and every message is covered.
package redact

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// Shorter values are ordinary words too often to be replaced wherever they occur.
const shortestSecret = 8

var (
	mu    sync.RWMutex
	known []string // longest first, so that no secret is left half masked
)

// Add marks values as secret from now on.
func Add(values ...string) {
	mu.Lock()
	defer mu.Unlock()
	for _, value := range values {
		if i, found := slices.BinarySearchFunc(known, value, longestFirst); !found && len(value) >= shortestSecret {
			known = slices.Insert(known, i, value)
		}
	}
}

func longestFirst(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) }

// AddNamed marks value as secret if its name suggests that it is one.
func AddNamed(name, value string) {
	if SecretName(name) && !strings.HasPrefix(value, "/") {
		Add(value, value[strings.LastIndexByte(value, ' ')+1:]) // the token of "Bearer token" too
	}
}

// AddIfLong marks value as secret if it is one word, and longer than ordinary words are.
func AddIfLong(value string) {
	if len(value) >= 2*shortestSecret && !strings.ContainsAny(value, " /") {
		Add(value)
	}
}

// AddURL marks the parts of a service's address that may be its key: some put it in the query, some in the path.
func AddURL(address string) {
	parsed, err := url.Parse(address)
	if err != nil {
		return
	}
	password, _ := parsed.User.Password()
	Add(password)
	for name, values := range parsed.Query() {
		AddNamed(name, values[0])
		AddIfLong(values[0])
	}
	for segment := range strings.SplitSeq(parsed.Path, "/") {
		if strings.ContainsAny(segment, "0123456789") {
			AddIfLong(segment)
		}
	}
}

var addEnvironment = sync.OnceFunc(func() {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		AddNamed(name, value)
	}
})

// SecretName reports whether a variable, header or argument of this name usually holds a secret.
func SecretName(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"key", "pat", "pass", "auth", "sig", "dsn"}, word) ||
			slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) })
	})
}

var secretEndings = []string{
	"apikey", "accesskey", "privatekey", "secretkey", "token", "secret", "password", "passwd", "passphrase",
	"credential", "credentials", "authorization", "cookie", "signature",
}

var (
	urlPassword = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(://[^/\s:@]*:)[^/\s]+@`) })
	assignment  = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`([\w-]+)(=['"]?|['"]?: *['"]?(?:(?i:bearer|basic) +)?)([^\s&'":=?]+)`)
	})
)

// Known masks known secrets and the passwords of URLs, and leaves all else as it is.
func Known(text string) string {
	addEnvironment()
	mu.RLock()
	for _, secret := range known {
		text = strings.ReplaceAll(text, secret, Mask)
	}
	mu.RUnlock()
	if strings.Contains(text, "@") {
		text = urlPassword().ReplaceAllString(text, "${1}"+Mask+"@")
	}
	return text
}

// Likely also masks whatever is assigned to a secret's name, as in ?token=x. It
// suits logs, where masking too much costs little.
func Likely(text string) string {
	text = Known(text)
	if !strings.ContainsAny(text, "=:") {
		return text
	}
	var masked strings.Builder
	for {
		match := assignment().FindStringSubmatchIndex(text)
		if match == nil {
			return masked.String() + text
		}
		masked.WriteString(text[:match[6]])
		if SecretName(text[match[2]:match[3]]) {
			masked.WriteString(Mask)
			text = text[match[7]:]
		} else {
			text = text[match[6]:] // the value may itself be a name, as in "header: token=x"
		}
	}
}

// LogAttr is a slog ReplaceAttr function that applies Likely.
func LogAttr(_ []string, attr slog.Attr) slog.Attr {
	if kind := attr.Value.Kind(); attr.Key != slog.LevelKey && (kind == slog.KindString || kind == slog.KindAny) {
		attr.Value = slog.StringValue(Likely(fmt.Sprint(attr.Value.Any())))
	}
	return attr
}
