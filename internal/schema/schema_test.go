package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/schema"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestSchemasThatWouldNeverFinishAreRefused(t *testing.T) {
	for _, looping := range []string{
		`{"$ref":"#"}`,
		`{"properties":{"a":{"$ref":"#/$defs/x"}},"$defs":{"x":{"anyOf":[{"$ref":"#/$defs/a~1b"}]},"a/b":{"not":{"$ref":"#/$defs/x"}}}}`,
		`{"$anchor":"top","allOf":[{"$ref":"#top"}]}`,
		`{"$id":"https://example.com/s","if":{"$ref":"https://example.com/s"}}`,
		`{"$id":"https://example.com/a/s","if":{"$ref":"../a/s"}}`,
		`{"$ref":"#/$defs/x","$defs":{"x":{"$id":"https://example.com/x","$ref":"#"}}}`,
		`{"dependentSchemas":{"a":{"$ref":"#"}}}`,
	} {
		testkit.Contains(t, fmt.Sprint(schema.New([]byte(looping)).Validate([]byte(`{"a":1}`))), "in a circle")
	}
	deep := strings.Repeat(`{"not":`, 128) + "{}" + strings.Repeat("}", 128)
	testkit.Contains(t, fmt.Sprint(schema.New([]byte(deep)).Check()), "over the limit of 128 levels")
}

func TestARecursiveSchemaWorks(t *testing.T) {
	tree := schema.New([]byte(`{"type":"object","properties":{"not":{"$ref":"#"},"all":{"items":{"allOf":[{"$ref":"#"},{"$ref":"#"}]}}}}`))
	testkit.Must(t, tree.Validate([]byte(`{"not":{"all":[{}]}}`)))
	testkit.Contains(t, fmt.Sprint(tree.Validate([]byte(`{"not":{"all":[1]}}`))), "type")
}
