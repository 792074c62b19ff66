package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpbridge/mcpbridge/internal/userdir"
)

const (
	maxPathLength  = 4096
	maxLinksInPath = 40
)

// Access is what a path is wanted for.
type Access uint8

// Reading and Writing go through a symlink at the end of a path; Removing and
// Creating mean the symlink itself.
const (
	Reading Access = iota
	Writing
	Removing
	Creating
)

// Place is a path that the policy has allowed. It holds no symlink, and its
// methods follow none, so a link made after the decision leads nowhere.
type Place struct {
	Path string
	// Info describes what was there when the path was resolved; nil if nothing was.
	Info fs.FileInfo

	anchor string // the outermost root that holds Path
}

// Resolve finds the place that a name leads to, and judges it under every name
// on the way. A relative name starts at the first root.
func (r *Roots) Resolve(name string, access Access) (Place, error) {
	switch {
	case len(r.roots) == 0:
		return Place{}, errors.New("no folder is served; add one with --fs-root")
	case len(name) > maxPathLength:
		return Place{}, fmt.Errorf("the path is over the limit of %d bytes", maxPathLength)
	case strings.ContainsRune(name, 0):
		return Place{}, errors.New("a path cannot hold a NUL character")
	}
	route := route{roots: r, access: access, at: r.roots[0].Path}
	err := route.follow(userdir.Expand(name))
	place := Place{Path: route.at, Info: route.info, anchor: r.anchorOf(route.at)}
	name = cmp.Or(name, ".")
	if inside, _ := below(place.Path, cmp.Or(place.anchor, place.Path)); place.anchor == "" || !filepath.IsLocal(cmp.Or(inside, ".")) {
		return Place{}, fmt.Errorf("%s is outside the roots (%s); --fs-root or --read-root adds one", name, r)
	}
	if refusal := r.judge(place.Path, access); refusal != nil {
		return Place{}, fmt.Errorf("%s %w", name, refusal)
	}
	for _, alias := range route.aliases {
		if refusal := r.judgeName(fold(alias), access); refusal != nil {
			return Place{}, fmt.Errorf("%s %w", name, refusal)
		}
	}
	if err != nil {
		return Place{}, fmt.Errorf("%s: %w", name, err)
	}
	return place, nil
}

func (r *Roots) anchorOf(path string) (anchor string) {
	for _, root := range r.roots {
		if _, inside := below(path, root.Path); inside && (anchor == "" || len(root.Path) < len(anchor)) {
			anchor = root.Path
		}
	}
	return anchor
}

// Show returns the shortest name that Resolve takes for a path.
func (r *Roots) Show(path string) string {
	rest, inside := below(path, r.roots[0].Path)
	switch {
	case !inside:
		rest = path
	case userdir.Expand(rest) != rest:
		rest = "./" + rest
	}
	return filepath.ToSlash(cmp.Or(rest, "."))
}

// Printable quotes a name that would break a line of text, or steer a terminal.
func Printable(name string) string {
	plain := 0 // a listing asks this of every name, and nearly all are printable ASCII
	for plain < len(name) && name[plain]-' ' <= '~'-' ' {
		plain++
	}
	if strings.ContainsFunc(name[plain:], unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}

// route is a walk along a name, as the kernel would make it.
type route struct {
	roots   *Roots
	access  Access
	at      string
	info    fs.FileInfo
	ahead   []string
	aliases []string // the whole path as it stood at each symlink in a root
}

func (w *route) follow(name string) error {
	w.turn(name)
	for links := 0; len(w.ahead) > 0; {
		part := w.ahead[0]
		w.ahead = w.ahead[1:]
		last := len(w.ahead) == 0
		if err := w.step(part, last && w.access == Creating); err != nil {
			return err
		}
		// Windows reports a junction as irregular.
		if w.info == nil || w.info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0 || last && w.access >= Removing {
			continue
		}
		target, err := os.Readlink(w.at)
		if err != nil {
			continue // no link after all, or opening will refuse it
		}
		if links++; links > maxLinksInPath {
			return errors.New("too many symlinks; they may form a loop")
		}
		if w.roots.anchorOf(w.at) != "" {
			w.aliases = append(w.aliases, filepath.Join(append([]string{w.at}, w.ahead...)...))
		}
		w.at = filepath.Dir(w.at)
		w.turn(target)
	}
	return nil
}

// turn puts a name ahead, from the top if it is absolute.
func (w *route) turn(name string) {
	if anchor := w.roots.anchorOf(name); anchor != "" { // known to hold no symlink
		w.at, name = anchor, name[len(anchor):]
	} else if volume := filepath.VolumeName(name); volume != "" || name != "" && os.IsPathSeparator(name[0]) {
		w.at, name = cmp.Or(volume, filepath.VolumeName(w.at))+string(filepath.Separator), name[len(volume):]
		onVolume := func(root root) bool { return strings.EqualFold(filepath.VolumeName(root.Path), volume) }
		if volume != "" && !slices.ContainsFunc(w.roots.roots, onVolume) {
			w.ahead = nil // even to look at another host's share would log in to it
			return
		}
	}
	parts := slices.DeleteFunc(strings.Split(filepath.ToSlash(name), "/"), func(part string) bool { return part == "" || part == "." })
	if w.ahead = append(parts, w.ahead...); len(w.ahead) == 0 {
		w.ahead = []string{"."}
	}
}

func (w *route) step(part string, exactly bool) (err error) {
	folder := w.at
	w.at = filepath.Join(folder, part)
	w.info, err = os.Lstat(w.at)
	if errors.Is(err, fs.ErrNotExist) && !exactly && w.roots.anchorOf(folder) != "" {
		if twin := equivalent(folder, part); twin != "" {
			w.at = filepath.Join(folder, twin)
			w.info, err = os.Lstat(w.at)
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, syscall.ENOTDIR):
		return errors.New("a part of the path is a file, not a folder")
	case err == nil && runtime.GOOS == "windows" && w.info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0:
		w.at = realPath(w.at) // spells out a short name such as GIT~1
	}
	return err
}

// equivalent returns the one name in folder that looks the same as name: macOS
// stores accents decomposed, and puts a narrow no-break space in screenshots' names.
func equivalent(folder, name string) (twin string) {
	if isASCII(name) && !strings.Contains(name, " ") {
		return ""
	}
	look := func(name string) string {
		return norm.NFC.String(strings.Map(func(letter rune) rune {
			if unicode.Is(unicode.Zs, letter) {
				return ' '
			}
			return letter
		}, name))
	}
	entries, _ := os.ReadDir(folder) // with no listing there is no twin
	wanted := look(name)
	for _, entry := range entries {
		if look(entry.Name()) == wanted {
			if twin != "" {
				return ""
			}
			twin = entry.Name()
		}
	}
	return twin
}
