package store_test

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var (
	path  = []string{"servers", "new"}
	value = []byte(`{"command":"x"}`)
)

var layouts = map[string]string{
	"{\n    \"servers\": {\n        \"a\": 1 // why\n    }\n}\n": "{\n    \"servers\": {\n        \"a\": 1, // why\n        \"new\": {\n            \"command\": \"x\"\n        }\n    }\n}\n",
	"{\r\n\t\"servers\": {\r\n\t\t\"a\": 1,\r\n\t},\r\n}\r\n":    "{\r\n\t\"servers\": {\r\n\t\t\"a\": 1,\r\n\t\t\"new\": {\r\n\t\t\t\"command\": \"x\"\r\n\t\t},\r\n\t},\r\n}\r\n",
	"// top\n{\n  \"servers\": {}\n}\n":                          "// top\n{\n  \"servers\": {\n    \"new\": {\n      \"command\": \"x\"\n    }\n  }\n}\n",
	"{\n  \"servers\": {\n    // \"old\": 1\n  }\n}\n":           "{\n  \"servers\": {\n    // \"old\": 1\n    \"new\": {\n      \"command\": \"x\"\n    }\n  }\n}\n",
}

func TestSetThenRemoveRestoresEveryByte(t *testing.T) {
	for before, after := range layouts {
		set, err := store.SetMember([]byte(before), path, value)
		testkit.Must(t, err)
		testkit.Equal(t, string(set), after)
		removed, err := store.RemoveMember(set, path)
		testkit.Must(t, err)
		testkit.Equal(t, string(removed), before)
	}
}

func FuzzMembers(f *testing.F) {
	for before := range layouts {
		f.Add([]byte(before))
	}
	f.Add([]byte(`{"servers":{/*a*/"new":1/*b*/,//c` + "\n" + `"z":2},"other":[1,]}//end`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var before, after map[string]any
		if store.DecodeJSON(text, &before) != nil {
			return
		}
		set, err := store.SetMember(text, path, value)
		if err != nil {
			return
		}
		if again, _ := store.SetMember(set, path, value); !bytes.Equal(again, set) {
			t.Errorf("a second run changed %q to %q", set, again)
		}
		for _, from := range [][]byte{set, text} {
			removed, err := store.RemoveMember(from, path)
			testkit.Must(t, err)
			after = nil
			testkit.Must(t, store.DecodeJSON(removed, &after))
			for _, document := range []map[string]any{before, after} {
				if servers, ok := document["servers"].(map[string]any); ok {
					if delete(servers, "new"); len(servers) == 0 {
						delete(document, "servers")
					}
				}
			}
			if !reflect.DeepEqual(before, after) {
				t.Errorf("%q became %q", text, removed)
			}
		}
	})
}

func TestAHeldLockSaysSo(t *testing.T) {
	file := filepath.Join(t.TempDir(), "a.json")
	testkit.Must(t, store.Locked(t.Context(), file, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		testkit.Contains(t, fmt.Sprint(store.Locked(ctx, file, nil)), "another mcpbridge process")
		return nil
	}))
}
