package outbound

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestRedirectsAndErrors(t *testing.T) {
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch left, err := strconv.Atoi(r.URL.Path[1:]); {
		case err != nil:
			http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
		case left > 0:
			http.Redirect(w, r, fmt.Sprint("/", left-1), http.StatusTemporaryRedirect)
		}
	}))
	defer service.Close()
	get := func(path string, redirects Redirects) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, service.URL+path+"?key=made-up", nil)
		testkit.Must(t, err)
		response, err := Do(request, redirects)
		if err != nil {
			testkit.Lacks(t, err.Error(), "made-up")
			return err.Error()
		}
		defer response.Body.Close()
		return response.Status
	}
	testkit.Contains(t, get("/5", WithinOrigin), "200")
	testkit.Contains(t, get("/6", WithinOrigin), "over 5 times")
	testkit.Contains(t, get("/away", WithinOrigin), "not followed")
	testkit.Contains(t, get("/away", Anywhere), "404")
	testkit.Contains(t, get("/1", Nowhere), "307")
}

func TestAHostMayMoveOnlyToItsOwnHTTPS(t *testing.T) {
	for route, allowed := range map[[2]string]bool{
		{"http://a.test/", "https://a.test/x"}: true, {"https://a.test/", "http://a.test/"}: false,
		{"http://a.test/", "https://b.test/"}: false, {"http://a.test/", "https://a.test:8443/"}: false,
	} {
		err := WithinOrigin(httptest.NewRequestWithContext(t.Context(), http.MethodGet, route[1], nil), []*http.Request{httptest.NewRequestWithContext(t.Context(), http.MethodGet, route[0], nil)})
		testkit.Equal(t, err == nil, allowed)
	}
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{"2": 2 * time.Second, "0.5": time.Second / 2, "1000000000000": 1e9 * time.Second, "NaN": 0, "-1": 0, "": 0} {
		pause, ok := RetryAfter(value)
		testkit.Equal(t, pause, want)
		testkit.Equal(t, ok, want > 0)
	}
}
