package oauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

const loginWait = 5 * time.Minute

// Client is a client that the user registered beforehand. With no ID, we register one.
type Client struct {
	ID           string   `json:"clientId,omitempty"`
	Secret       string   `json:"clientSecret,omitempty"`
	Scopes       []string `json:"scopes,omitempty"`
	CallbackPort int      `json:"callbackPort,omitzero"`
}

// ParseClient reads a Client as hosts write it, where scopes may be one string.
func ParseClient(encoded jsonrpc.Value) (client Client, err error) {
	written, _ := jsonrpc.ParseObject(encoded)
	if scopes := cmp.Or(written.Text("scopes"), written.Text("scope")); scopes != "" {
		written = written.With("scopes", jsonrpc.MustMarshal(strings.Fields(scopes)))
	}
	err = store.DecodeJSON(written.Encode(), &client)
	return client, err
}

// Login is what a login needs to know.
type Login struct {
	Client Client
	// Scopes are wanted beside those that the server asks for.
	Scopes []string
	// Challenge is the WWW-Authenticate header of the server's refusal, if it had one.
	Challenge string
	// Visit takes the person to a URL.
	Visit func(address string)
}

// Login runs the authorization code flow with PKCE, and stores the tokens.
func (t *Tokens) Login(ctx context.Context, login Login) error {
	ctx, cancel := context.WithTimeoutCause(ctx, loginWait, fmt.Errorf("nobody logged in within %s", loginWait))
	defer cancel()
	server, err := url.Parse(t.server)
	if err != nil {
		return err
	}
	resource, err := discoverResource(ctx, server, login.Challenge)
	if err != nil {
		return err
	}
	issuer, err := discoverIssuer(ctx, server, resource.Issuers[0])
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint("127.0.0.1:", login.Client.CallbackPort))
	if err != nil {
		return err
	}
	defer listener.Close()
	redirect := "http://" + listener.Addr().String() + "/callback"

	g := &grant{
		Version: formatVersion, Resource: resource.Resource, Issuer: issuer.Issuer, TokenEndpoint: issuer.TokenEndpoint,
		ClientID: login.Client.ID, ClientSecret: login.Client.Secret, Scope: t.scope(login, resource, issuer),
		SecretInBody: issuer.AuthMethods != nil && !slices.Contains(issuer.AuthMethods, "client_secret_basic"),
	}
	if g.ClientID == "" {
		if err := g.register(ctx, issuer, redirect); err != nil {
			return err
		}
	}
	verifier, state := rand.Text()+rand.Text(), rand.Text()
	login.Visit(g.authorizationURL(issuer, redirect, verifier, state))
	code, err := awaitCode(ctx, listener, issuer, state)
	if err != nil {
		return err
	}
	form := url.Values{"grant_type": {"authorization_code"}, "code": {code}, "redirect_uri": {redirect}, "code_verifier": {verifier}}
	if err := g.obtain(ctx, form); err != nil {
		return err
	}
	return t.locked(ctx, func(path string) error { return store.WriteJSON(path, g) })
}

// scope asks for the least that will do, and keeps what an earlier login was granted.
func (t *Tokens) scope(login Login, resource resourceMetadata, issuer issuerMetadata) string {
	scopes := login.Client.Scopes
	if len(scopes) == 0 {
		scopes = strings.Fields(cmp.Or(ChallengeParameter(login.Challenge, "scope"), strings.Join(resource.Scopes, " ")))
	}
	scopes = slices.Concat(scopes, strings.Fields(strings.Join(login.Scopes, " ")))
	if earlier, _ := t.read(); earlier.Issuer == issuer.Issuer {
		scopes = append(scopes, strings.Fields(earlier.Scope)...)
	}
	if len(scopes) > 0 && slices.Contains(issuer.Scopes, "offline_access") {
		scopes = append(scopes, "offline_access")
	}
	slices.Sort(scopes)
	return strings.Join(slices.Compact(scopes), " ")
}

// register makes a client by RFC 7591.
func (g *grant) register(ctx context.Context, issuer issuerMetadata, redirect string) error {
	if issuer.RegistrationEndpoint == "" {
		return fmt.Errorf(`%s does not register clients; register one there, and give the entry "oauth": {"clientId": ..., "callbackPort": ...}`, issuer.Issuer)
	}
	type metadata struct {
		Name          string   `json:"client_name"`
		Type          string   `json:"application_type"`
		Redirects     []string `json:"redirect_uris"`
		GrantTypes    []string `json:"grant_types"`
		ResponseTypes []string `json:"response_types"`
		AuthMethod    string   `json:"token_endpoint_auth_method"`
		Scope         string   `json:"scope,omitempty"`
	}
	wanted := metadata{"mcpbridge", "native", []string{redirect}, []string{"authorization_code", "refresh_token"}, []string{"code"}, "none", g.Scope}
	if issuer.AuthMethods != nil && !slices.Contains(issuer.AuthMethods, "none") {
		if wanted.AuthMethod = "client_secret_basic"; g.SecretInBody {
			wanted.AuthMethod = "client_secret_post"
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, issuer.RegistrationEndpoint, bytes.NewReader(jsonrpc.MustMarshal(wanted)))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	var registered struct {
		ID         string `json:"client_id"`
		Secret     string `json:"client_secret"`
		AuthMethod string `json:"token_endpoint_auth_method"`
	}
	if err := exchangeJSON(request, &registered); err != nil {
		return fmt.Errorf("registering a client: %w", err)
	}
	method := cmp.Or(registered.AuthMethod, wanted.AuthMethod)
	g.ClientID, g.SecretInBody = registered.ID, method == "client_secret_post"
	if method != "none" {
		g.ClientSecret = registered.Secret
	}
	return nil
}

func (g *grant) authorizationURL(issuer issuerMetadata, redirect, verifier, state string) string {
	address, _ := url.Parse(issuer.AuthorizationEndpoint) // checked by discoverIssuer
	challenge := sha256.Sum256([]byte(verifier))
	query := address.Query()
	for name, value := range map[string]string{
		"response_type": "code", "client_id": g.ClientID, "redirect_uri": redirect, "state": state, "scope": g.Scope, "resource": g.Resource,
		"code_challenge": base64.RawURLEncoding.EncodeToString(challenge[:]), "code_challenge_method": "S256",
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	address.RawQuery = query.Encode()
	return address.String()
}

// awaitCode serves the redirect that ends the person's visit.
func awaitCode(ctx context.Context, listener net.Listener, issuer issuerMetadata, state string) (string, error) {
	arrivals := make(chan url.Values, 1)
	web := &http.Server{ReadHeaderTimeout: requestWait, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("state") != state {
			http.Error(w, "This is not the login that mcpbridge is waiting for.", http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, "You can close this page and return to the terminal.\n")
		select {
		case arrivals <- r.URL.Query():
		default:
		}
	})}
	go func() { _ = web.Serve(listener) }()
	defer func() {
		finishing, cancel := context.WithTimeout(ctx, time.Second) // lets the page arrive
		defer cancel()
		_ = web.Shutdown(finishing)
	}()
	select {
	case query := <-arrivals:
		if (query.Has("iss") || issuer.NamesItself) && query.Get("iss") != issuer.Issuer {
			return "", errors.New("the answer came from another issuer than the one asked")
		}
		if query.Get("code") == "" {
			return "", fmt.Errorf("the login was refused: %q", strings.TrimSpace(query.Get("error")+" "+query.Get("error_description")))
		}
		return query.Get("code"), nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
