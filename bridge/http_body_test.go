package bridge

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOpenBodiesAreBoundedTogether(t *testing.T) {
	e := &endpoint{server: NewServer(Options{})}
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	for room, want := range map[int]int{len(ping): http.StatusOK, len(ping) - 1: http.StatusServiceUnavailable} {
		others := int64(maxBodies - room)
		e.held.Store(others)
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mcp", strings.NewReader(ping))
		request.Header.Set("Content-Type", "application/json")
		response := httptest.NewRecorder()
		if e.ServeHTTP(response, request); response.Code != want || e.held.Load() != others {
			t.Errorf("with room for %d bytes: HTTP %d, and %d bytes not released", room, response.Code, e.held.Load()-others)
		}
	}
}
