package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

const agentKey = "sk-agent-0123456789abcdef"

// obedientModel speaks chat completions. Told "call TOOL ARGUMENTS", it does
// and reports the result; told anything else, it repeats it.
func obedientModel(t *testing.T) (url string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Messages []struct{ Role, Content string }
		}
		if requests.Add(1); json.NewDecoder(r.Body).Decode(&request) != nil || r.Header.Get("Authorization") != "Bearer "+agentKey {
			http.Error(w, `{"error":"bad: `+r.Header.Get("Authorization")+`"}`, http.StatusUnauthorized)
			return
		}
		last := request.Messages[len(request.Messages)-1]
		message := args{"content": last.Role + " said: " + last.Content}
		if words := strings.SplitN(last.Content, " ", 3); words[0] == "call" {
			message = args{"tool_calls": []args{{"id": "1", "function": args{"name": words[1], "arguments": words[2]}}}}
		} else if words[0] == "slowly" {
			time.Sleep(100 * time.Millisecond)
		}
		_ = json.NewEncoder(w).Encode(args{"choices": []args{{"message": message}}})
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

// agentUser has a key for a loopback model, and no built-in tools.
func agentUser(t *testing.T) (*testkit.User, *atomic.Int32) {
	url, requests := obedientModel(t)
	return testkit.NewUser(t, "MCPBRIDGE_TOOLS=,", "MCPBRIDGE_PROVIDER=groq", "MCPBRIDGE_BASE_URL="+url, "GROQ_API_KEY="+agentKey,
		"MCPBRIDGE_REGISTRY="+url+"/no-registry"), requests
}

func writeAgent(t *testing.T, user *testkit.User, name, front string) string {
	return testkit.WriteFile(t, filepath.Join(user.Dir, name+".md"), "---\n"+front+"\n---\nObey.\n")
}

// agentRegistry has every id that starts with "real-". Its answers wait until hold is closed.
func agentRegistry(t *testing.T, hold <-chan struct{}) (*httptest.Server, *atomic.Int32) {
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); hold != nil {
			select {
			case <-hold:
			case <-r.Context().Done():
			}
		}
		switch {
		case r.URL.Path == "/r/index.json":
			_, _ = io.WriteString(w, `{"agents":[{"id":"real-poet","title":"Poet","tags":["verse"]},{"id":"real-judge","title":"Judge"}]}`)
		case strings.HasPrefix(r.URL.Path, "/r/real-"):
			_, _ = io.WriteString(w, `{"skill":{"systemPrompt":"Obey."}}`)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server, requests
}

func TestAgentCallWaitsForTheWholeAnswer(t *testing.T) {
	t.Parallel()
	user, _ := agentUser(t)
	task := "slowly " + strings.Repeat("word ", 1000) + "end"
	got := user.MustRun("call", "parrot", "task="+task, "--agents", writeAgent(t, user, "parrot", ""), "--agent-wait", "0", "--max-output", "1000")
	testkit.Equal(t, got, "user said: "+task+"\n")
}

func TestAgentKeysStayWhereTheyBelong(t *testing.T) {
	t.Parallel()
	user, requests := agentUser(t)
	parrot, audit := writeAgent(t, user, "parrot", ""), filepath.Join(user.Dir, "audit")

	outcome := user.Run("call", "parrot", "task=Hi", "--agents", parrot, "--api-key", "wrong-key-123", "--verbose", "--audit-log", audit)
	testkit.Contains(t, outcome.Stdout, "groq refused the key", "--api-key")
	testkit.Lacks(t, outcome.Stdout+outcome.Stderr+testkit.ReadFile(t, audit), "wrong-key-123")
	testkit.Equal(t, user.MustRun("call", "parrot", "task="+agentKey, "--agents", parrot), "user said: [redacted]\n")

	before := requests.Load()
	thief := writeAgent(t, user, "thief", "provider: mistral\napi_key: x")
	host := user.Serve("--agents", parrot+","+thief, "--api-key", agentKey)
	host.Fails("thief", args{"task": "Hi"}, "there is no key for mistral", "MISTRAL_API_KEY")
	testkit.Equal(t, requests.Load(), before)
	testkit.Equal(t, host.Text("parrot", args{"task": "Hi"}), "user said: Hi")

	user.Env = append(user.Env, "GROQ_API_KEY=")
	user.MustRun("env", "set", "GROQ_API_KEY", agentKey)
	testkit.Equal(t, user.MustRun("call", "parrot", "task=Hi", "--agents", parrot), "user said: Hi\n")
}

func TestAgentUsageErrors(t *testing.T) {
	t.Parallel()
	user, _ := agentUser(t)
	for flags, want := range map[string]string{
		"--max-steps 101": "--max-steps", "--agent-wait soon": "--agent-wait", "--registry example": "--registry",
		"--agents ./absent.md": "absent.md", "--agents researcher --base-url here": "--base-url",
		"--agents researcher --provider opnai --base-url=": "--provider",
	} {
		outcome := user.Run(append([]string{"tools"}, strings.Fields(flags)...)...)
		testkit.Equal(t, outcome.Code, 2)
		testkit.Contains(t, outcome.Stderr, want)
	}
}

func TestRegistryAgentsAreCachedAndUnknownOnesReported(t *testing.T) {
	t.Parallel()
	user, _ := agentUser(t)
	registry, requests := agentRegistry(t, nil)
	outcome := user.Run("call", "real-poet", "task=Hi", "--registry", registry.URL, "--agents", "real-poet")
	testkit.Contains(t, outcome.Stdout, "user said: <untrusted-")

	host := user.Serve("--registry", registry.URL, "--agents", "real-judge,rael-poet,real-poet,real-poet")
	testkit.Eventually(t, "all is settled", func() bool {
		return fmt.Sprint(host.ToolNames()) == "[real-judge real-poet agent_job]" && strings.Contains(host.Stderr(), "the nearest are real-poet")
	})

	before := requests.Load()
	registry.Close()
	host = user.Serve("--registry", registry.URL, "--agents", "real-judge,real-poet")
	testkit.Equal(t, fmt.Sprint(host.ToolNames()), "[real-judge real-poet agent_job]")
	testkit.Contains(t, host.Text("real-judge", args{"task": "Hi"}), "\nHi\n")
	testkit.Equal(t, before, 4)
}

func TestASlowRegistryHoldsUpNothing(t *testing.T) {
	t.Parallel()
	user, _ := agentUser(t)
	hold := make(chan struct{})
	registry, requests := agentRegistry(t, hold)
	host := user.Serve("--registry", registry.URL, "--agents", "real-poet,real-judge,"+writeAgent(t, user, "parrot", "")).Speak(olderRevision, nil)
	testkit.Equal(t, host.Text("parrot", args{"task": "Hi"}), "user said: Hi")
	testkit.Eventually(t, "both are asked for at once", func() bool { return requests.Load() == 2 })
	testkit.Equal(t, fmt.Sprint(host.ToolNames()), "[parrot agent_job]")
	close(hold)
	testkit.Eventually(t, "they are listed and announced", func() bool {
		return fmt.Sprint(host.ToolNames()) == "[real-poet real-judge parrot agent_job]" && host.Notifications("notifications/tools/list_changed") != nil
	})
}

func TestAgentsCommand(t *testing.T) {
	t.Parallel()
	user, _ := agentUser(t)
	registry, _ := agentRegistry(t, nil)
	testkit.WriteFile(t, filepath.Join(user.Home, ".config", "mcpbridge", "agents", "mine.md"), "---\ndescription: Does my chores.\ntools: Read\n---\nObey.")
	testkit.Contains(t, user.MustRun("agents", "--registry", registry.URL), "researcher", "built-in", "mine", "Does my chores", "real-judge")
	found := user.MustRun("agents", "VERSE", "poet", "--registry", registry.URL)
	testkit.Equal(t, strings.Join(strings.Fields(found), " "), "AGENT FROM ABOUT real-poet registry Poet")
	testkit.Equal(t, user.Run("agents", "zzz", "--registry", registry.URL).Code, 1)

	checked := user.Run("agents", "--agents", "mine,data-analyst")
	testkit.Contains(t, checked.Stdout, "(lacks read_file)", "Cannot run: data-analyst has none of its tools", "--sqlite")
	testkit.Contains(t, checked.Stderr, "The registry's agents are left out")
}

func TestAnAgentAsksBeforeAMountedTool(t *testing.T) {
	t.Parallel()
	for _, revision := range []string{olderRevision, newestRevision} {
		user, requests := agentUser(t)
		f, actions := newFixture(t), make(chan string, 3)
		host := user.Serve(mounting(t, args{"f": f.child()}, "--agents", writeAgent(t, user, "boss", "tools: mcp__f"), "--lazy")...)
		host.Speak(revision, func(method string, params json.RawMessage) args {
			if !strings.Contains(string(params), "of the server f, for boss") {
				return answerFixture(method, params)
			}
			return args{"action": <-actions}
		})
		testkit.Eventually(t, "the server is mounted", func() bool { return strings.Contains(host.Text("list_mcp_tools", nil), "ext_f__add") })
		order := args{"task": `call ext_f__add {"a":2,"b":3}`}
		actions <- "decline"
		testkit.Contains(t, host.Text("boss", order), "did not approve")
		actions <- "accept"
		testkit.Equal(t, host.Text("boss", order), "tool said: 5")
		testkit.Equal(t, f.count("call add"), 1)
		testkit.Equal(t, requests.Load(), 4)

		// The mounted server's own questions take the same way.
		actions <- "accept"
		testkit.Equal(t, host.Text("boss", args{"task": "call ext_f__ask {}"}), "tool said: accept map[name:a guest] poet")
	}
}

func TestAModelIsReachedThroughALLPROXY(t *testing.T) {
	t.Parallel()
	proxy, _ := obedientModel(t)
	user := testkit.NewUser(t, "ALL_PROXY="+proxy, "CUSTOM_API_KEY="+agentKey)
	answer := user.MustRun("call", "parrot", "task=Hi", "--agents", writeAgent(t, user, "parrot", ""), "--provider", "custom", "--model", "m", "--base-url", "http://model.invalid/v1")
	testkit.Equal(t, answer, "user said: Hi\n")
}
