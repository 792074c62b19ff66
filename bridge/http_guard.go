package bridge

import (
	"cmp"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"golang.org/x/time/rate"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
)

// guard decides who reaches the endpoint, and how often.
type guard struct {
	HTTPOptions
	next    http.Handler
	limiter *rate.Limiter
	open    atomic.Int64
}

func newGuard(options HTTPOptions, next http.Handler) *guard {
	options.MaxConcurrent = cmp.Or(options.MaxConcurrent, DefaultMaxConcurrent)
	options.Rate = cmp.Or(options.Rate, DefaultRate)
	return &guard{HTTPOptions: options, next: next, limiter: rate.NewLimiter(rate.Limit(options.Rate), 2*options.Rate)}
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	origin := r.Header.Get("Origin")
	switch {
	case !g.allowsHost(r.Host):
		refuse(w, http.StatusForbidden, fmt.Sprintf("the host name %q is not allowed; add it with --http-host", r.Host))
		return
	case origin != "" && !g.allowsOrigin(origin, r.Host):
		refuse(w, http.StatusForbidden, fmt.Sprintf("the origin %q is not allowed; add it with --http-origin", origin))
		return
	case origin != "":
		allowBrowser(w.Header(), r)
	}
	defer g.open.Add(-1)
	switch open := g.open.Add(1); {
	case r.Method == http.MethodOptions:
		w.WriteHeader(http.StatusNoContent)
	case !g.authorizes(r): // before the rate, which strangers must not use up
		w.Header().Set("WWW-Authenticate", `Bearer realm="mcpbridge"`)
		refuse(w, http.StatusUnauthorized, "send the server's MCPBRIDGE_TOKEN as Authorization: Bearer TOKEN")
	case open > int64(g.MaxConcurrent):
		w.Header().Set("Retry-After", "1")
		refuse(w, http.StatusServiceUnavailable, fmt.Sprintf("%d requests are open, which is the limit of --http-concurrency", g.MaxConcurrent))
	case !g.limiter.Allow():
		w.Header().Set("Retry-After", "1")
		refuse(w, http.StatusTooManyRequests, fmt.Sprintf("over %d requests a second, which is the limit of --http-rate", g.Rate))
	default:
		g.next.ServeHTTP(w, r)
	}
}

// allowsHost stops DNS rebinding, which needs a name that the attacker owns.
func (g *guard) allowsHost(hostAndPort string) bool {
	name := strings.ToLower((&url.URL{Host: hostAndPort}).Hostname())
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || matchesAny(g.Hosts, name)
}

func (g *guard) allowsOrigin(origin, host string) bool {
	return slices.ContainsFunc(append([]string{"http://" + host, "https://" + host}, g.Origins...), func(allowed string) bool {
		return strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin)
	})
}

func (g *guard) authorizes(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return g.Token == "" ||
		strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(strings.TrimSpace(token)), []byte(g.Token)) == 1
}

func allowBrowser(header http.Header, r *http.Request) {
	header.Set("Vary", "Origin")
	header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	header.Set("Access-Control-Expose-Headers", mcp.HeaderSessionID)
}

// refuse answers a request that never became a JSON-RPC one.
func refuse(w http.ResponseWriter, status int, reason string) {
	writeJSON(w, status, (&jsonrpc.Message{Error: &Error{Code: mcp.INVALID_REQUEST, Message: reason}}).Append(nil))
}
