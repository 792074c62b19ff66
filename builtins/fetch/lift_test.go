package fetch

import (
	"bytes"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// liftedAndPlain parses a page both ways, and reports whether what was lifted went back.
func liftedAndPlain(t *testing.T, page string) (count int, isRestored bool) {
	source := []byte(strings.ReplaceAll(page, "~", strings.Repeat("x", minLifted)))
	light := lift(source)
	count = len(light.bodies)
	got, err := html.ParseWithOptions(light.rest, html.ParseOptionEnableScripting(false))
	if err != nil || !light.restore(got) {
		return count, false
	}
	want, err := html.ParseWithOptions(bytes.NewReader(source), html.ParseOptionEnableScripting(false))
	testkit.Must(t, err)
	var gotText, wantText strings.Builder
	testkit.Equal(t, html.Render(&gotText, got) == nil, html.Render(&wantText, want) == nil)
	testkit.Equal(t, gotText.String(), wantText.String())
	return count, true
}

var liftable = map[string]bool{
	`<script>a<b ~</script><style media=x>~</style><p>a`:      true,
	`<script>~</SCRIPT><p>a<script>b</script>`:                true,
	`<svg><style>~</style></svg>`:                             true,
	`<svg><style>~<p>a</style></svg>`:                         false,
	`<!-- <script> --><p>~<script></script>`:                  false,
	`<a title="<script>">~</a><a title="</script>">`:          false,
	`<textarea><script></textarea>~</script>`:                 false,
	`<script src="a>b">~</script>`:                            false,
	`<styled-box>~</styled-box><script-box>~</script-box><p>`: false,
}

func TestLiftingIsKeptOnlyWhereTheParserAgrees(t *testing.T) {
	for page, want := range liftable {
		if count, isRestored := liftedAndPlain(t, page); count == 0 || isRestored != want {
			t.Errorf("%s: %d lifted, restored: %v", page, count, isRestored)
		}
	}
}

func FuzzLift(f *testing.F) {
	for page := range liftable {
		f.Add(page)
	}
	f.Add("<script><!--<script>~</script>a</script><style>~\r\n\x00</style><table><select><template><math><![CDATA[<noscript>")
	f.Fuzz(func(t *testing.T, page string) { liftedAndPlain(t, page) })
}
