package fetch

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

type args = testkit.Args

const (
	htmlType = "text/html; charset=utf-8"
	sentence = "The river rose through the night, and by morning the lower fields were under a foot of brown water. "
)

// site is a loopback server, and a host whose fetch_url may reach it.
type site struct {
	*testkit.Host
	*http.ServeMux
	url      string
	network  *sandbox.Network
	requests atomic.Int32
}

func newSite(t *testing.T, options Options) *site {
	t.Helper()
	s := &site{ServeMux: http.NewServeMux()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		s.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	var err error
	options.Network, err = sandbox.NewNetwork([]string{server.URL}, nil)
	testkit.Must(t, err)
	s.network = options.Network
	s.url, s.Host = server.URL, testkit.ConnectTools(t, bridge.Options{}, Tools(options)...)
	return s
}

// serve adds a document, with more headers as name and value, and returns its URL.
func (s *site) serve(path, contentType, body string, headers ...string) string {
	s.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = []string{contentType}
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		_, _ = io.WriteString(w, body)
	})
	return s.url + path
}

func (s *site) fetch(url string) string { return s.Text("fetch_url", args{"url": url}) }

func bodyOf(text string) string {
	_, body, _ := strings.Cut(text, "\n\n")
	return body
}
