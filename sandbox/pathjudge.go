package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// These errors complete a sentence that starts with a path.
var (
	// ErrSecret refuses a file that holds keys or passwords.
	ErrSecret = errors.New("is hidden as a secret; --allow-path lifts that")
	// ErrReserved refuses a database that is being served.
	ErrReserved = errors.New("belongs to a database that --sqlite serves; use the sqlite tools")
	errDenied   = errors.New("is hidden by --deny-path")
)

// processFiles would give away the keys in each process's environment, under a root of /.
const processFiles = "/proc"

// ReadableIn returns a function that says why an entry of a readable folder may
// not be read, or nil. A walk asks it of every name, so it judges in full only those that may be refused.
func (r *Roots) ReadableIn(absFolder string) func(name string) error {
	folder := strings.TrimSuffix(fold(absFolder), "/") + "/"
	parent := path.Base(folder)
	inFolder := func(named string) bool { return strings.HasPrefix(named, folder) }
	always := r.deny.absolute != nil || r.deny.relative != nil ||
		slices.ContainsFunc(slices.Concat(r.own, r.linked().secret, reservedPaths(), []string{processFiles}), inFolder)
	return func(name string) error {
		if name = fold(name); always || isSecret(parent, name) {
			return r.judgeName(folder+name, Reading)
		}
		return nil
	}
}

func (r *Roots) judge(absPath string, access Access) error {
	folded := fold(absPath)
	if err := r.judgeName(folded, access); err != nil || access == Reading {
		return err
	}
	var innermost root
	for _, root := range r.roots {
		if root.folded == folded && access >= Removing {
			return errors.New("is a root, which cannot be moved, replaced or deleted")
		}
		// Another letter case must neither reach a writable root nor slip past a read-only one.
		_, inside := below(absPath, root.Path)
		if !root.Writable {
			_, inside = below(folded, root.folded)
		}
		if inside && len(root.folded) > len(innermost.folded) {
			innermost = root
		}
	}
	switch {
	case r.readOnly:
		return errors.New("cannot be changed under --read-only")
	case !innermost.Writable:
		return errors.New("is in a read-only root; --fs-root serves a folder for writing")
	}
	return nil
}

func (r *Roots) judgeName(folded string, access Access) error {
	switch {
	case r.denied(folded):
		return errDenied
	case r.secret(folded), runtime.GOOS == "linux" && withinAny(folded, []string{processFiles}) && !r.allowed(folded):
		return ErrSecret
	case slices.Contains(reservedPaths(), folded):
		return ErrReserved
	case access == Reading:
		return nil
	case withinAny(folded, r.protect):
		return errors.New("is protected, because --audit-log, --config or --agents names it")
	// Git must write within .git, but whoever replaces .git itself chooses its hooks.
	case r.runs(folded), path.Base(folded) == ".git" && !r.allowed(folded):
		return errors.New("is protected, because it decides what runs outside the sandbox; --allow-path lifts that")
	}
	return nil
}

// HoldsKey reports whether a file that starts with head is a private key, whatever its name.
// Source code that merely quotes a key is not.
func (r *Roots) HoldsKey(absPath string, head []byte) bool {
	head = bytes.TrimLeft(head[:min(len(head), 32<<10)], "\ufeff \t\r\n")
	starts := func(text string) bool { return bytes.HasPrefix(head, []byte(text)) }
	holds := func(text string) bool { return bytes.Contains(head, []byte(text)) }
	isKey := (starts("-----BEGIN ") || starts("Bag Attributes") || filepath.Ext(absPath) == ".pem") && (holds("PRIVATE KEY-----") || holds("PRIVATE KEY BLOCK")) ||
		starts("PuTTY-User-Key-File-") ||
		starts("{") && holds(`"service_account"`) && holds("PRIVATE KEY-----")
	return isKey && !r.allowed(fold(absPath))
}

// Survey checks that all that is at from may be removed and, unless to is "",
// be put there. A folder would otherwise carry its files past the rules, which
// go by name. It returns the size in bytes.
func (r *Roots) Survey(ctx context.Context, from Place, to string) (size int64, err error) {
	if !from.Info.IsDir() {
		return from.Info.Size(), r.judgeArrival(to, from.Info.Mode())
	}
	slot, err := from.Enter()
	if err != nil {
		return 0, err
	}
	defer slot.Close()
	err = slot.walk(ctx, "", func(_ *Slot, name string, info fs.FileInfo) error {
		if info.Mode().IsRegular() {
			size += info.Size()
		}
		if refusal := r.judge(filepath.Join(from.Path, name), Removing); refusal != nil {
			return fmt.Errorf("it holds %s, which %w", filepath.ToSlash(name), refusal)
		}
		if to == "" {
			return nil
		}
		return r.judgeArrival(filepath.Join(to, name), info.Mode())
	})
	return size, err
}

func (r *Roots) judgeArrival(to string, mode fs.FileMode) error {
	if to == "" {
		return nil
	}
	paths := []string{to}
	if mode&fs.ModeSymlink != 0 { // as .cursor, it would bring the mcp.json of any folder
		for _, name := range []string{"mcp.json", "settings.json", "config.toml", "config", "fish", "launchagents"} {
			paths = append(paths, filepath.Join(to, name))
		}
		if folded := fold(to); slices.ContainsFunc(slices.Concat(r.own, r.protect), func(kept string) bool { return withinAny(kept, []string{folded}) }) {
			return fmt.Errorf("a symlink at %s would redirect mcpbridge's own files", r.Show(to))
		}
	}
	for _, path := range paths {
		if refusal := r.judge(path, Creating); refusal != nil {
			return fmt.Errorf("it would make %s, which %w", r.Show(path), refusal)
		}
	}
	return nil
}
