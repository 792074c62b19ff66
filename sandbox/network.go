package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Network is an [http.RoundTripper] for URLs that a model chooses. It judges
// every request, so each redirect too. The zero Network reaches public addresses only.
type Network struct {
	allow, deny []endpoint

	once               sync.Once
	guarded, unguarded *http.Transport
}

// NewNetwork returns a Network that also reaches the hosts in allow, whatever
// their addresses, and none of the others that deny matches. Each entry is
// HOST or HOST:PORT, where HOST may be a glob.
func NewNetwork(allow, deny []string) (*Network, error) {
	allowed, allowErr := parseHostRules("--allow-host", allow)
	denied, denyErr := parseHostRules("--deny-host", deny)
	if err := cmp.Or(allowErr, denyErr); err != nil {
		return nil, err
	}
	return &Network{allow: allowed, deny: denied}, nil
}

// RoundTrip sends the request if the rules allow it.
func (n *Network) RoundTrip(request *http.Request) (*http.Response, error) {
	n.once.Do(func() {
		n.unguarded, n.guarded = TrustedTransport(), TrustedTransport()
		n.guarded.Proxy, n.guarded.DialContext = nil, n.dialPublic
	})
	target := endpointOf(request.URL)
	if target.matchesAny(n.allow) {
		return n.unguarded.RoundTrip(request)
	}
	if err := n.checkHost(target); err != nil {
		return nil, err
	}
	proxy, err := n.unguarded.Proxy(request)
	if err != nil {
		return nil, err
	}
	if proxy == nil {
		return n.guarded.RoundTrip(request)
	}
	if err := n.checkProxied(request.Context(), target, net.DefaultResolver.LookupNetIP); err != nil {
		return nil, err
	}
	return n.unguarded.RoundTrip(request)
}

// checkHost refuses what can be told without resolving a name.
func (n *Network) checkHost(target endpoint) error {
	if target.matchesAny(n.deny) {
		return deniedHost(target)
	}
	if address, err := netip.ParseAddr(target.host); err == nil {
		return n.checkAddress(target, address)
	}
	return nil
}

func (n *Network) checkAddress(target endpoint, address netip.Addr) error {
	if (endpoint{address.Unmap().String(), target.port}).matchesAny(n.deny) {
		return deniedHost(target)
	}
	if !isPublicAddress(address) {
		return privateHost(target)
	}
	return nil
}

// dialPublic judges the very address that it connects to, so a name cannot change its answer in between.
func (n *Network) dialPublic(ctx context.Context, network, hostPort string) (net.Conn, error) {
	host, port, _ := net.SplitHostPort(hostPort)
	dialer := net.Dialer{Timeout: connectTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		address, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return n.checkAddress(endpoint{host, port}, address.Addr())
	}}
	return dialer.DialContext(ctx, network, hostPort)
}

// checkProxied judges a host that a proxy will dial. Networks that need a proxy
// often resolve no outside names, so a public-looking name with no answer passes.
func (n *Network) checkProxied(ctx context.Context, target endpoint, lookUp func(ctx context.Context, network, host string) ([]netip.Addr, error)) error {
	if address, err := netip.ParseAddr(target.host); err == nil {
		return n.checkAddress(target, address)
	}
	if !isPublicName(target.host) {
		return privateHost(target)
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	addresses, _ := lookUp(ctx, "ip", target.host)
	for _, address := range addresses {
		if err := n.checkAddress(target, address); err != nil {
			return err
		}
	}
	return nil
}

func deniedHost(target endpoint) error {
	return fmt.Errorf("refused: %s is blocked by --deny-host", target.host)
}

func privateHost(target endpoint) error {
	return fmt.Errorf("refused: %s is not a public address; the user can allow it with --allow-host %s", target.host, target)
}

const connectTimeout = 15 * time.Second

// TrustedTransport returns a transport with no address rules, for endpoints that the
// operator named. It honours HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY.
func TrustedTransport() *http.Transport {
	settings := httpproxy.FromEnvironment()
	fallback := cmp.Or(os.Getenv("ALL_PROXY"), os.Getenv("all_proxy"))
	settings.HTTPProxy, settings.HTTPSProxy = cmp.Or(settings.HTTPProxy, fallback), cmp.Or(settings.HTTPSProxy, fallback)
	proxyFor := settings.ProxyFunc()
	return &http.Transport{
		Proxy:                  func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) },
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    connectTimeout,
		IdleConnTimeout:        time.Minute,
		MaxIdleConns:           64,
		MaxIdleConnsPerHost:    8,
		MaxResponseHeaderBytes: 1 << 20,
	}
}
