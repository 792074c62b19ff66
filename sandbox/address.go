package sandbox

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"code.dny.dev/ssrf"
	"golang.org/x/net/idna"
)

// endpoint is a host and port in the one spelling that rules are matched against.
// In a rule the host may be a glob, and an empty port means any.
type endpoint struct{ host, port string }

func (e endpoint) String() string { return net.JoinHostPort(e.host, e.port) }

func endpointOf(target *url.URL) endpoint {
	port := "80"
	if target.Scheme == "https" {
		port = "443"
	}
	return endpoint{canonicalHost(target.Hostname()), cmp.Or(strings.TrimLeft(target.Port(), "0"), port)}
}

// canonicalHost folds the spellings that reach the same host, so that none slips past a rule.
func canonicalHost(host string) string {
	if mapped, _ := idna.Lookup.ToASCII(host); mapped != "" { // it maps globs and underscores too, though it objects to them
		host = mapped
	}
	host = strings.TrimRight(strings.ToLower(host), ".")
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String()
	}
	return host
}

// parseHostRules reads HOST[:PORT] rules, forgiving a pasted URL.
func parseHostRules(flag string, texts []string) (rules []endpoint, err error) {
	for _, text := range texts {
		authority := strings.TrimSpace(text)
		if _, rest, isURL := strings.Cut(authority, "://"); isURL {
			authority = rest
		}
		authority = strings.TrimSuffix(authority, "/")
		host, port, err := net.SplitHostPort(authority)
		if err != nil {
			host = authority
			if strings.Contains(host, ":") {
				host = strings.Trim(host, "[]")
			}
		}
		_, badGlob := path.Match(host, "")
		_, badAddress := netip.ParseAddr(host)
		number, badPort := strconv.ParseUint(cmp.Or(port, "1"), 10, 16)
		if host == "" || badGlob != nil || badPort != nil || number == 0 || strings.ContainsAny(host, "/@ ") ||
			strings.Contains(host, ":") && badAddress != nil {
			return nil, fmt.Errorf("%s %q: want HOST or HOST:PORT, such as localhost:3000 or *.example.com", flag, text)
		}
		rules = append(rules, endpoint{canonicalHost(host), strings.TrimLeft(port, "0")})
	}
	return rules, nil
}

func (e endpoint) matchesAny(rules []endpoint) bool {
	return slices.ContainsFunc(rules, func(rule endpoint) bool {
		matches, _ := path.Match(rule.host, e.host)
		return matches && (rule.port == "" || rule.port == e.port)
	})
}

// isPublicAddress reports whether the internet at large can reach address.
func isPublicAddress(address netip.Addr) bool {
	address = address.Unmap()
	if ssrf.IPv6NAT64Prefix.Contains(address) { // how an IPv6-only network reaches IPv4
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return ssrf.New().SafeAddr(address) == nil
}

// isPublicName reports whether a name could belong to the public DNS. A proxy
// may resolve the others to its own network, or read 0x7f.1 as an address.
func isPublicName(host string) bool {
	dot := strings.LastIndexByte(host, '.')
	top := host[dot+1:]
	return dot > 0 && top != "" && top[0] >= 'a' && top[0] <= 'z' &&
		!slices.Contains([]string{"localhost", "localdomain", "local", "internal", "intranet", "lan", "home", "corp", "svc", "arpa"}, top)
}
