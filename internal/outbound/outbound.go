// Package outbound makes requests to the services that the operator names:
// providers, search engines, the registry, mounted servers and their logins.
// Their addresses are trusted as given, and what is meant for one reaches no other.
package outbound

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/version"
	"github.com/mcpbridge/mcpbridge/sandbox"
)

const maxRedirects = 5

var transport = sync.OnceValue(func() *http.Transport {
	connections := sandbox.TrustedTransport()
	connections.MaxIdleConnsPerHost = connections.MaxIdleConns // one mounted server may get every call
	return connections
})

// Redirects decides whether to follow one, as [http.Client.CheckRedirect] does.
type Redirects func(next *http.Request, via []*http.Request) error

// Nowhere returns a redirect as the response.
func Nowhere(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// WithinOrigin keeps keys, tokens and queries from following a redirect to another service. A host may move to HTTPS.
func WithinOrigin(next *http.Request, via []*http.Request) error {
	first := via[0]
	isUpgrade := next.URL.Scheme == "https" && next.URL.Port()+first.URL.Port() == "" && strings.EqualFold(next.URL.Host, first.URL.Host) && next.Method == first.Method
	if !SameOrigin(next.URL, first.URL) && !isUpgrade {
		return fmt.Errorf("it redirects to %s://%s, which is not followed; if you trust that address, give it instead", next.URL.Scheme, next.URL.Host)
	}
	return Anywhere(next, via)
}

// Anywhere suits a request that holds no secret.
func Anywhere(_ *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("it redirects over %d times, which is the limit", maxRedirects)
	}
	return nil
}

// Do sends a request. Its error leaves out the URL, which may hold a key.
func Do(request *http.Request, redirects Redirects) (*http.Response, error) {
	if request.UserAgent() == "" {
		request.Header.Set("User-Agent", "mcpbridge/"+version.String())
	}
	response, err := (&http.Client{Transport: transport(), CheckRedirect: redirects}).Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err
	}
	return response, err
}

// NeverConnected reports whether a request failed before the service could have seen it.
func NeverConnected(err error) bool {
	operation, ok := errors.AsType[*net.OpError](err)
	return ok && (operation.Op == "dial" || operation.Op == "proxyconnect")
}

// ParseURL accepts only an absolute http or https URL.
func ParseURL(address string) (_ *url.URL, ok bool) {
	parsed, err := url.Parse(address)
	return parsed, err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

// SameOrigin reports whether two URLs have one scheme, host and port.
func SameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// RetryAfter reads that header's value, which is seconds or a date.
func RetryAfter(value string) (pause time.Duration, ok bool) {
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second)), true // more would overflow
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date), true
	}
	return 0, false
}

// Pause waits between attempts, and reports whether it did so before ctx ended.
func Pause(ctx context.Context, length time.Duration) bool {
	if length <= 0 {
		return ctx.Err() == nil
	}
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}
