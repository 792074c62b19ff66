package schema

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// The library follows a reference that leads back to itself until the stack
// overflows, which ends the process. Only a loop that moves into the value is finite.

// loopFinder walks a decoded schema by the JSON pointers of its objects.
type loopFinder struct {
	objects map[string]map[string]any
	// targets holds the places that have each anchor or $id, whatever its scope.
	targets map[string][]string
	open    map[string]bool // false once a place is known to be in no loop
}

func checkLoops(encoded []byte) error {
	if !bytes.Contains(encoded, []byte("$ref")) && !bytes.Contains(encoded, []byte("$dynamicRef")) {
		return nil
	}
	var root any
	if err := json.Unmarshal(encoded, &root); err != nil {
		return err
	}
	f := loopFinder{map[string]map[string]any{}, map[string][]string{}, map[string]bool{}}
	f.index("", root)
	for _, place := range slices.Sorted(maps.Keys(f.objects)) {
		if f.loops(place) {
			return fmt.Errorf("the references from #%s lead in a circle", place)
		}
	}
	return nil
}

func (f loopFinder) index(place string, value any) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			f.index(below(place, strconv.Itoa(i)), item)
		}
	case map[string]any:
		f.objects[place] = value
		for name, member := range value {
			f.index(below(place, name), member)
			if text, ok := member.(string); ok && name == "$id" {
				text = lastSegment(text)
				f.targets[text] = append(f.targets[text], place)
			} else if ok && (name == "$anchor" || name == "$dynamicAnchor") {
				f.targets["#"+text] = append(f.targets["#"+text], place)
			}
		}
	}
}

func below(place, name string) string {
	return place + "/" + strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1")
}

func (f loopFinder) loops(place string) bool {
	if open, seen := f.open[place]; seen {
		return open
	}
	f.open[place] = true
	f.open[place] = slices.ContainsFunc(f.sameValue(place), f.loops)
	return f.open[place]
}

// sameValue returns the schemas that the one at place applies to its own value.
func (f loopFinder) sameValue(place string) (places []string) {
	for name, member := range f.objects[place] {
		switch name {
		case "not", "if", "then", "else":
			places = append(places, below(place, name))
		case "allOf", "anyOf", "oneOf":
			items, _ := member.([]any)
			for i := range items {
				places = append(places, below(below(place, name), strconv.Itoa(i)))
			}
		case "dependentSchemas", "dependencies":
			for property := range f.objects[below(place, name)] {
				places = append(places, below(below(place, name), property))
			}
		case "$ref", "$dynamicRef":
			if reference, ok := member.(string); ok {
				places = append(places, f.follow(place, reference)...)
			}
		}
	}
	return places
}

func (f loopFinder) follow(place, reference string) []string {
	id, fragment, _ := strings.Cut(reference, "#")
	fragment, _ = url.PathUnescape(fragment)
	if fragment != "" && fragment[0] != '/' {
		return f.targets["#"+fragment]
	}
	if id == "" { // the nearest schema that has an $id, or the whole
		for place != "" && !hasID(f.objects[place]) {
			place = place[:strings.LastIndexByte(place, '/')]
		}
		return []string{place + fragment}
	}
	if bases := f.targets[lastSegment(id)]; len(bases) == 1 { // between several, a guess could refuse a sound schema
		return []string{bases[0] + fragment}
	}
	return nil
}

func hasID(object map[string]any) bool {
	id, _ := object["$id"].(string)
	return id != "" && id[0] != '#'
}

// lastSegment is what an $id and a relative reference to it have in common.
func lastSegment(id string) string {
	return strings.TrimSuffix(id[strings.LastIndexByte(id, '/')+1:], "#")
}
