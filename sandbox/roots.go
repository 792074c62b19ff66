package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/userdir"
)

// RootOptions describe [Roots]. Any path may start with ~.
type RootOptions struct {
	// Write and Read are the writable and the read-only folders. Where they
	// nest, the innermost decides.
	Write, Read []string
	// ReadOnly makes every root read-only.
	ReadOnly bool
	// Deny hides what matches these globs, and Allow lifts the defaults from it.
	// A glob matches at any depth of a root unless it is absolute or starts
	// with ./, and covers all that lies beneath a match. Deny wins.
	Deny, Allow []string
	// Protect names further files that cannot be changed, whatever Allow says.
	Protect []string
}

// Root is one folder that tools may reach.
type Root struct {
	Path     string // absolute, with no symlink in it
	Writable bool
}

// Roots are the folders that tools may reach, and the rules within them. Rules
// ignore letter case everywhere, since a disk cannot be asked whether it does.
type Roots struct {
	roots       []root
	readOnly    bool
	deny, allow globs
	// These hold folded absolute paths.
	own, protect []string
	linked       func() linkTargets
}

type root struct {
	Root
	folded string
}

// NewRoots checks the options. Its errors name the flag to change.
func NewRoots(options RootOptions) (*Roots, error) {
	r := &Roots{readOnly: options.ReadOnly}
	r.linked = sync.OnceValue(r.findLinkTargets)
	for i, given := range slices.Concat(options.Write, options.Read) {
		flag := "--read-root"
		if i < len(options.Write) {
			flag = "--fs-root"
		}
		if err := r.add(given, i < len(options.Write) && !options.ReadOnly); err != nil {
			return nil, fmt.Errorf("%s %q: %w", flag, given, err)
		}
	}
	var err error
	if r.deny, err = parseGlobs(options.Deny); err != nil {
		return nil, fmt.Errorf("--deny-path %w", err)
	}
	if r.allow, err = parseGlobs(options.Allow); err != nil {
		return nil, fmt.Errorf("--allow-path %w", err)
	}
	for _, folder := range ownFolders() {
		r.own = append(r.own, fold(folder))
	}
	for _, path := range options.Protect {
		r.protect = append(r.protect, fold(realPath(path)))
	}
	for _, root := range r.roots {
		if r.denied(root.folded) {
			return nil, fmt.Errorf("--deny-path hides all of the root %s", root.Path)
		}
		if r.secretByName(root.folded) {
			return nil, fmt.Errorf("the root %[1]s is hidden as a secret; add --allow-path %[1]s to serve it", root.Path)
		}
	}
	return r, nil
}

// ownFolders hold mcpbridge's keys, tokens and undo copies.
func ownFolders() (paths []string) {
	for _, folder := range []func() (string, error){userdir.Config, userdir.State, userdir.Cache} {
		if path, err := folder(); err == nil {
			paths = append(paths, realPath(path))
		}
	}
	return paths
}

func (r *Roots) add(given string, writable bool) error {
	if given == "" {
		return errors.New("name a folder")
	}
	path := realPath(given)
	info, err := os.Stat(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	if !info.IsDir() {
		return errors.New("not a folder")
	}
	if i := slices.IndexFunc(r.roots, func(known root) bool { return known.Path == path }); i >= 0 {
		r.roots[i].Writable = r.roots[i].Writable && writable
		return nil
	}
	r.roots = append(r.roots, root{Root{path, writable}, fold(path)})
	return nil
}

// List returns the roots, those given as writable first.
func (r *Roots) List() []Root {
	list := make([]Root, len(r.roots))
	for i, root := range r.roots {
		list[i] = root.Root
	}
	return list
}

// String lists the roots for a reader.
func (r *Roots) String() string {
	names := make([]string, len(r.roots))
	for i, root := range r.roots {
		if names[i] = root.Path; !root.Writable {
			names[i] += " read-only"
		}
	}
	return strings.Join(names, ", ")
}

// Hidden reports whether an absolute path is a secret, or lies in one. It goes
// by the name alone and follows no symlink.
func (r *Roots) Hidden(absPath string) bool {
	path := fold(absPath)
	return r.denied(path) || r.secret(path)
}

// Protected reports whether an absolute path may not be changed even in a
// writable root. It goes by the name alone and follows no symlink.
func (r *Roots) Protected(absPath string) bool {
	path := fold(absPath)
	return withinAny(path, r.protect) || r.runs(path)
}

// The methods below take folded paths.

func (r *Roots) secretByName(path string) bool {
	return (namesSecret(path) || withinAny(path, r.own)) && !r.allowed(path)
}

func (r *Roots) secret(path string) bool {
	return r.secretByName(path) || withinAny(path, r.linked().secret) && !r.allowed(path)
}

func (r *Roots) runs(path string) bool {
	return (runsLater(path) || withinAny(path, r.linked().runs)) && !r.allowed(path)
}

func (r *Roots) denied(path string) bool  { return r.deny.match(path, r.roots) }
func (r *Roots) allowed(path string) bool { return r.allow.match(path, r.roots) }

// below returns the part of path beneath folder, and whether path is folder or lies in it.
func below(path, folder string) (string, bool) {
	rest, found := strings.CutPrefix(path, folder)
	switch {
	case !found:
		return "", false
	case rest == "" || os.IsPathSeparator(folder[len(folder)-1]):
		return rest, true
	}
	return rest[1:], os.IsPathSeparator(rest[0])
}

func withinAny(path string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return holds(folder, path) })
}

func holds(folder, path string) bool {
	_, inside := below(path, folder)
	return inside
}

// realPath makes a path absolute and resolves the symlinks in as much of it as exists.
func realPath(path string) string {
	path = absolute(path)
	if _, err := os.Stat(path); err == nil { // one call, where resolving takes one for each name
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

func absolute(path string) string {
	path = userdir.Expand(path)
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
