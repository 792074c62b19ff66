package rank

import (
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestBest(t *testing.T) {
	tools := []string{"list_issues: Lists them.", "createIssue: Opens one.", "comment: Adds to an issue, once you create it.", "weather: 天气预报"}
	for query, want := range map[string]string{
		"Create issues": "createIssue comment list_issues",
		"天气":            "weather",
		"unheard":       "",
		"":              "",
	} {
		var names []string
		for _, tool := range Best(query, tools, func(tool string) (string, string) {
			name, about, _ := strings.Cut(tool, ":")
			return name, about
		}) {
			name, _, _ := strings.Cut(tool, ":")
			names = append(names, name)
		}
		testkit.Equal(t, strings.Join(names, " "), want)
	}
}
