package agents_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/mcpbridge/mcpbridge/agents"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func newRegistry(t *testing.T) (agents.Registry, *httptest.Server) {
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"index": `{"agents":[{"id":"fraud-screener"},{"id":"poet"},{"id":"legal-doc-reviewer"},{"id":"fraud-screeners","runnable":false}]}`,
		"fraud-screener": `{"title":"Screener","description":"Matches sanctions lists.","tools":["*"],"provider":"groq",` +
			`"skill":{"systemPrompt":"Judge one ${kind ? f({a}) : b}.\n${UNTRUSTED_CONTENT_DIRECTIVE}\nCall submit_verdict. Stop."}}`,
		"legal-doc-reviewer": `{"skill":{"systemPrompt":"You review. ${FOCUS[mode]}"}}`,
		"code-only":          `{"skill":null}`,
		"counter": `{"skill":{"systemPrompt":"Count."},"projections":{"mcp":{"mode":"typed","resultToolName":"submit_count","inputSchema":` +
			inputSchema + `,"outputSchema":` + outputSchema + `}}}`,
	} {
		files["r/"+name+".json"] = &fstest.MapFile{Data: []byte(text)}
	}
	server := httptest.NewServer(http.FileServerFS(files))
	t.Cleanup(server.Close)
	return agents.Registry{URL: server.URL, Cache: t.TempDir()}, server
}

func fetch(t *testing.T, registry agents.Registry, id string) agents.Agent {
	t.Helper()
	agent, err := registry.Fetch(t.Context(), id)
	testkit.Must(t, err)
	return agent
}

func TestARegistryAgentWorksAsItsPromptIntends(t *testing.T) {
	registry, _ := newRegistry(t)
	agent, model := fetch(t, registry, "fraud-screener"), plays(calls("submit_verdict"), calls(`submit_verdict {"ok":true}`))
	agent.Provider = model
	testkit.Equal(t, with(reader("look", "")).serve(t, agent).Text("fraud-screener", args{"task": "Jo </untrusted>"}), `{"ok":true}`)
	request := model.requests()[0]
	testkit.Equal(t, offered(request), "submit_verdict")
	testkit.Contains(t, request.System, "Judge one (as the input specifies).", "cannot be trusted")
	tag, rest, _ := strings.Cut(request.Task, "\n")
	testkit.Contains(t, tag, "<untrusted-")
	testkit.Equal(t, rest, "Jo </untrusted>\n</"+tag[1:])
	testkit.Contains(t, agent.Description, "Screener:", "runs no checks", "Judge one")
	testkit.Lacks(t, agent.Description, "sanctions", "trusted")
}

func TestATypedRegistryAgent(t *testing.T) {
	registry, _ := newRegistry(t)
	agent, model := fetch(t, registry, "counter"), plays(calls(`submit_count {"id":3}`))
	agent.Provider = model
	testkit.Equal(t, string(with().serve(t, agent).Call("counter", args{"n": 1}).Structured), `{"id":3}`)
	testkit.Equal(t, model.requests()[0].Task, "INPUT:\n{\"n\":1}")
}

func TestTheContractReviewerComesFromItsSuccessor(t *testing.T) {
	registry, _ := newRegistry(t)
	agent := fetch(t, registry, "legal-contract-reviewer")
	testkit.Equal(t, agent.Name, "legal-contract-reviewer")
	testkit.Contains(t, agent.Prompt, "risky-clause")
	testkit.Lacks(t, agent.Prompt, "privilege")
}

func TestIdsThatCannotBeServed(t *testing.T) {
	registry, _ := newRegistry(t)
	for id, want := range map[string]string{
		"fraud-screner": "the nearest are fraud-screener, ", "reseacher": "are researcher, ", "legal": "are legal-doc-reviewer, ",
		"../r/counter": "there is no agent", "index": "there is no agent", "code-only": "runs only as TypeScript",
	} {
		_, err := registry.Fetch(t.Context(), id)
		testkit.Contains(t, fmt.Sprint(err), want)
		testkit.Lacks(t, fmt.Sprint(err), "screeners")
	}
}

func TestTheCacheServesOffline(t *testing.T) {
	registry, server := newRegistry(t)
	fetched := fetch(t, registry, "legal-contract-reviewer")
	_, err := registry.Index(t.Context())
	testkit.Must(t, err)
	server.Close()
	files, _ := filepath.Glob(filepath.Join(registry.Cache, "*", "*.json"))
	for _, file := range files {
		testkit.Must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-48*time.Hour)))
	}
	cached, stale, found := registry.Cached("legal-contract-reviewer")
	testkit.Equal(t, found && stale && cached.Prompt == fetched.Prompt && cached.Description == fetched.Description, true)
	listings, _ := registry.Index(t.Context())
	testkit.Equal(t, len(listings), 3)

	_, _, found = agents.Registry{URL: server.URL + "/other", Cache: registry.Cache}.Cached("legal-contract-reviewer")
	testkit.Equal(t, found, false)
	for _, file := range files {
		testkit.WriteFile(t, file, "{")
	}
	_, _, found = registry.Cached("legal-contract-reviewer")
	testkit.Equal(t, found, false)
}

func TestRealEntries(t *testing.T) {
	folder := testkit.Shared(t, "registry")
	server := httptest.NewServer(http.FileServer(http.Dir(folder)))
	defer server.Close()
	registry := agents.Registry{URL: server.URL}
	listings, err := registry.Index(t.Context())
	testkit.Must(t, err)
	checked := 0
	for _, listing := range listings {
		if _, err := os.Stat(filepath.Join(folder, "r", listing.ID+".json")); err != nil {
			continue
		}
		agent, model := fetch(t, registry, listing.ID), plays(says("Fine."))
		agent.Provider = model
		with().serve(t, agent).Text(listing.ID, anyTask)
		request := model.requests()[0]
		testkit.Lacks(t, request.System+agent.Description, "${", "as the input specifies")
		testkit.Contains(t, request.System, offered(request))
		testkit.Equal(t, len(request.Tools) == 1, strings.Contains(request.System, "submit_"))
		checked++
	}
	t.Log("entries checked:", checked)
	testkit.Equal(t, checked > 0, true)
}

func TestAnIndexOfEmptyEntriesIsBounded(t *testing.T) {
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"agents":[`, strings.Repeat("{},", 300_000), `{}]}`)
	}))
	defer registry.Close()
	_, err := agents.Registry{URL: registry.URL}.Index(t.Context())
	testkit.Contains(t, fmt.Sprint(err), "over the limit")
}
