package seatbelt

import (
	"flag"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestArguments(t *testing.T) {
	const odd = `/Users/a/"odd") (allow default`
	for name, policy := range map[string]Policy{
		"offline": {
			Readable: []string{"/usr", "/Users/a/app/vendor", odd}, Writable: []string{"/Users/a/app", "/private/tmp/t"},
			Hidden: []string{"/Users/a/app/.env"}, Protected: []string{"/Users/a/app/.git/hooks"}, Pinned: []string{"/Users/a/app/.git"},
		},
		"network": {Readable: []string{"/usr"}, Network: true},
	} {
		arguments := policy.Arguments()
		got, golden := strings.Join(arguments, "\n")+"\n", "testdata/"+name+".txt"
		if *update {
			testkit.WriteFile(t, golden, got)
		}
		testkit.Equal(t, got, testkit.ReadFile(t, golden))
		profile := arguments[len(arguments)-2]
		testkit.Lacks(t, profile, "odd")
		testkit.Equal(t, strings.Count(profile, "("), strings.Count(profile, ")"))
	}
}
