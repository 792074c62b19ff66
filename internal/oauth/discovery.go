package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/outbound"
)

// resourceMetadata is RFC 9728's.
type resourceMetadata struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// issuerMetadata is RFC 8414's.
type issuerMetadata struct {
	Issuer                string   `json:"issuer"`
	AuthorizationEndpoint string   `json:"authorization_endpoint"`
	TokenEndpoint         string   `json:"token_endpoint"`
	RegistrationEndpoint  string   `json:"registration_endpoint"`
	Scopes                []string `json:"scopes_supported"`
	ChallengeMethods      []string `json:"code_challenge_methods_supported"`
	AuthMethods           []string `json:"token_endpoint_auth_methods_supported"`
	NamesItself           bool     `json:"authorization_response_iss_parameter_supported"`
}

// ChallengeParameter returns one parameter of a WWW-Authenticate header.
func ChallengeParameter(challenge, name string) string {
	match := regexp.MustCompile(`(?i)[\s,]` + name + `\s*=\s*(?:"([^"]*)"|([^\s,]*))`).FindStringSubmatch(challenge)
	if match == nil {
		return ""
	}
	return match[1] + match[2]
}

func discoverResource(ctx context.Context, server *url.URL, challenge string) (resourceMetadata, error) {
	origin := server.Scheme + "://" + server.Host
	wellKnown := origin + "/.well-known/oauth-protected-resource"
	candidates := []string{wellKnown + strings.TrimSuffix(server.EscapedPath(), "/"), wellKnown}
	if named := ChallengeParameter(challenge, "resource_metadata"); named != "" {
		candidates = []string{named}
	}
	found, err := firstDocument[resourceMetadata](ctx, server, candidates)
	if isFinal(err) {
		return found, err
	} else if err != nil {
		// In 2025-03-26 the server was its own issuer.
		return resourceMetadata{Resource: origin + server.EscapedPath(), Issuers: []string{origin}}, ctx.Err()
	}
	// Otherwise a server could have us fetch, and hand it, a token meant for another.
	resource, err := url.Parse(found.Resource)
	if err != nil || !outbound.SameOrigin(resource, server) || !strings.HasPrefix(server.Path+"/", strings.TrimSuffix(resource.Path, "/")+"/") {
		return found, fmt.Errorf("the server's metadata is for another resource, %q", found.Resource)
	}
	if len(found.Issuers) == 0 {
		return found, errors.New("the server's metadata names no authorization server")
	}
	return found, nil
}

func discoverIssuer(ctx context.Context, server *url.URL, issuer string) (issuerMetadata, error) {
	address, err := url.Parse(issuer)
	if err != nil {
		return issuerMetadata{}, err
	}
	origin, path := address.Scheme+"://"+address.Host, strings.TrimSuffix(address.EscapedPath(), "/")
	found, err := firstDocument[issuerMetadata](ctx, server, slices.Compact([]string{
		origin + "/.well-known/oauth-authorization-server" + path,
		origin + "/.well-known/openid-configuration" + path,
		origin + path + "/.well-known/openid-configuration",
	}))
	switch {
	case err != nil:
		return found, fmt.Errorf("no OAuth metadata was found at %s: %w", issuer, err)
	case strings.TrimSuffix(found.Issuer, "/") != strings.TrimSuffix(issuer, "/"):
		return found, fmt.Errorf("the metadata at %s is for another issuer, %q", issuer, found.Issuer)
	case !slices.Contains(found.ChallengeMethods, "S256"):
		return found, fmt.Errorf("%s does not offer PKCE with S256, which MCP requires", issuer)
	}
	return found, cmp.Or(checkAddress(server, found.AuthorizationEndpoint), checkAddress(server, found.TokenEndpoint),
		checkAddress(server, cmp.Or(found.RegistrationEndpoint, found.TokenEndpoint)))
}

// checkAddress allows only HTTPS, but for loopback addresses named by a server that is on loopback itself.
func checkAddress(server *url.URL, address string) error {
	parsed, err := url.Parse(address)
	if err == nil && (parsed.Scheme == "https" || (parsed.Scheme == "http" && isLoopback(parsed) && isLoopback(server))) {
		return nil
	}
	return fmt.Errorf("OAuth needs an https address, not %q", address)
}

func isLoopback(address *url.URL) bool {
	ip, _ := netip.ParseAddr(address.Hostname())
	return ip.IsLoopback() || address.Hostname() == "localhost"
}

func firstDocument[T any](ctx context.Context, server *url.URL, addresses []string) (document T, err error) {
	for _, address := range addresses {
		var request *http.Request
		if err = checkAddress(server, address); err == nil {
			request, err = http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		}
		if err == nil {
			if err = exchangeJSON(request, &document); err == nil || isFinal(err) {
				break
			}
		}
	}
	return document, err
}
