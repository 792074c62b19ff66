package e2e

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

// authority is a strict authorization server, and a resource that it guards.
// Like real ones, it logs everyone out when a refresh token is used twice.
type authority struct {
	issuer, resource *httptest.Server

	mu                           sync.Mutex
	challenge, access, refresh   string
	refreshes                    int
	claimedIssuer, claimedServer string
}

func newAuthority(t *testing.T) *authority {
	a := new(authority)
	a.mu.Lock() // its handlers start before it is complete
	defer a.mu.Unlock()
	behind, err := url.Parse("http://" + hostOf(t, newFixture(t).remote()["url"].(string)))
	testkit.Must(t, err)
	a.issuer = httptest.NewServer(http.HandlerFunc(a.issue))
	a.resource = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		allowed, claimed := a.access != "" && r.Header.Get("Authorization") == "Bearer "+a.access, a.claimedServer
		a.mu.Unlock()
		switch {
		case r.URL.Path == "/metadata":
			fmt.Fprintf(w, `{"resource": %q, "authorization_servers": ["%s/tenant"]}`, claimed, a.issuer.URL)
		case allowed:
			httputil.NewSingleHostReverseProxy(behind).ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+a.resource.URL+`/metadata", scope="tools:use"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	a.claimedIssuer, a.claimedServer = a.issuer.URL+"/tenant", a.url()
	t.Cleanup(a.issuer.Close)
	t.Cleanup(a.resource.Close)
	return a
}

func (a *authority) url() string { return a.resource.URL + "/mcp" }

func (a *authority) change(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
}

func (a *authority) issue(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	digest := sha256.Sum256([]byte(r.FormValue("code_verifier")))
	ours := r.FormValue("client_id") == "registered" && r.FormValue("resource") == a.url()
	switch grant := r.FormValue("grant_type"); {
	case r.URL.Path == "/.well-known/openid-configuration/tenant":
		fmt.Fprintf(w, `{"issuer": "%[1]s/tenant", "authorization_endpoint": "%[1]s/authorize", "token_endpoint": "%[1]s/token",
			"registration_endpoint": "%[1]s/register", "code_challenge_methods_supported": ["S256"]}`, a.issuer.URL)
	case r.URL.Path == "/register":
		fmt.Fprint(w, `{"client_id": "registered"}`)
	case r.URL.Path == "/authorize" && ours && r.FormValue("scope") == "tools:use" && r.FormValue("code_challenge_method") == "S256":
		a.challenge = r.FormValue("code_challenge")
		back := url.Values{"code": {"the-code"}, "state": {r.FormValue("state")}, "iss": {a.claimedIssuer}}
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+back.Encode(), http.StatusFound)
	case ours && grant == "authorization_code" && r.FormValue("code") == "the-code" && base64.RawURLEncoding.EncodeToString(digest[:]) == a.challenge,
		ours && grant == "refresh_token" && r.FormValue("refresh_token") == a.refresh:
		if a.access, a.refresh = rand.Text(), rand.Text(); grant == "refresh_token" {
			a.refreshes++
		}
		fmt.Fprintf(w, `{"access_token": %q, "refresh_token": %q, "token_type": "Bearer", "expires_in": 3600}`, a.access, a.refresh)
	default:
		if grant == "refresh_token" {
			a.access, a.refresh = "", ""
		}
		http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
	}
}

// logIn runs mcp login, follows its URL as a browser would, and returns all that it printed.
func logIn(t *testing.T, user *testkit.User) (output string) {
	command := user.Command("mcp", "login", "remote")
	pipe, err := command.StdoutPipe()
	testkit.Must(t, err)
	command.Stderr = command.Stdout
	testkit.Must(t, command.Start())
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		if output += lines.Text() + "\n"; strings.HasPrefix(lines.Text(), "http://127.0.0.1:") {
			response, err := http.Get(lines.Text())
			testkit.Must(t, err)
			testkit.Equal(t, response.StatusCode, http.StatusOK)
			testkit.Must(t, response.Body.Close())
		}
	}
	_ = command.Wait()
	return output
}

func TestOAuthLoginAndRefreshAcrossProcesses(t *testing.T) {
	t.Parallel()
	a := newAuthority(t)
	user := testkit.NewUser(t)
	testkit.Contains(t, user.MustRun("mcp", "add", encodeJSON(t, args{"remote": args{"url": a.url()}})), "mcpbridge mcp login remote")
	testkit.Contains(t, logIn(t, user), "remote: ok, 8 tools")

	hosts := make([]*testkit.Host, 4)
	for i := range hosts {
		hosts[i] = user.Serve("--servers", "remote", "--verbose")
	}
	for range 4 {
		var calling sync.WaitGroup
		for _, host := range hosts {
			calling.Go(func() { testkit.Equal(t, host.Text("ext_remote__add", args{"a": 1, "b": 2}), "3") })
		}
		calling.Wait()
		a.change(func() {
			testkit.Lacks(t, hosts[0].Stderr(), a.access, a.refresh)
			a.access = "revoked"
		})
	}
	a.change(func() {
		if a.refresh == "" || a.refreshes < 3 || a.refreshes > 4 {
			t.Errorf("%d refreshes for 3 or 4 revocations; logged out: %t", a.refreshes, a.refresh == "")
		}
		a.refresh = "revoked"
	})
	hosts[0].Fails("ext_remote__add", args{"a": 1, "b": 2}, "mcpbridge mcp login remote")
	logIn(t, user)
	testkit.Equal(t, hosts[0].Text("ext_remote__add", args{"a": 1, "b": 2}), "3")
}

func TestOAuthRefusesMixUps(t *testing.T) {
	t.Parallel()
	a := newAuthority(t)
	user := testkit.NewUser(t)
	user.MustRun("mcp", "add", "--no-sync", encodeJSON(t, args{"remote": args{"url": a.url()}}))
	a.change(func() { a.claimedIssuer = "https://other.example" })
	testkit.Contains(t, logIn(t, user), "another issuer")
	a.change(func() { a.claimedServer = "https://other.example/mcp" })
	testkit.Contains(t, logIn(t, user), "another resource")
	a.change(func() { testkit.Equal(t, a.access, "") })
}
