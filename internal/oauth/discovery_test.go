package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
)

func TestDiscoveryEndsAtAFaultOfTheServer(t *testing.T) {
	for _, want := range []error{errNoAnswer, bounded.ErrTooLarge} {
		ctx, giveUp := context.WithCancelCause(t.Context())
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if errors.Is(want, errNoAnswer) {
				giveUp(want) // as the time limit would
				<-r.Context().Done()
			}
			fmt.Fprint(w, "{}", strings.Repeat(" ", maxReply))
		}))
		address, _ := url.Parse(server.URL)
		if _, err := discoverResource(ctx, address, ""); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
		giveUp(nil)
		server.Close()
	}
}
