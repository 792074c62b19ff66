// Package oauth logs in to remote MCP servers and keeps their tokens fresh, as
// the authorization part of the MCP specification describes.
package oauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/redact"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/userdir"
)

const (
	formatVersion = 1
	// expiryMargin refreshes a token before a request could arrive too late with it.
	expiryMargin = 30 * time.Second
)

// ErrLoggedOut means that only a new login can help.
var ErrLoggedOut = errors.New("not logged in")

// grant is the stored outcome of a login.
type grant struct {
	Version       int       `json:"version"`
	Resource      string    `json:"resource"`
	Issuer        string    `json:"issuer"`
	TokenEndpoint string    `json:"tokenEndpoint"`
	ClientID      string    `json:"clientId"`
	ClientSecret  string    `json:"clientSecret,omitempty"`
	SecretInBody  bool      `json:"secretInBody,omitzero"`
	Scope         string    `json:"scope,omitempty"`
	AccessToken   string    `json:"accessToken"`
	RefreshToken  string    `json:"refreshToken,omitempty"`
	Expires       time.Time `json:"expires,omitzero"`
}

// usable reports whether the access token is worth sending. One that cannot be refreshed is, to its last moment.
func (g *grant) usable(refused string) bool {
	return g.AccessToken != refused && (g.Expires.IsZero() || g.RefreshToken == "" || time.Until(g.Expires) > expiryMargin)
}

// Tokens are those for one server's URL, and for no other.
type Tokens struct {
	server string

	mu     sync.Mutex
	cached *grant
}

// TokensFor returns the tokens for a server. Nothing is read yet.
func TokensFor(server string) *Tokens { return &Tokens{server: server} }

func (t *Tokens) path() (string, error) {
	folder, err := userdir.Config()
	sum := sha256.Sum256([]byte(t.server))
	return filepath.Join(folder, "tokens", fmt.Sprintf("%x.json", sum[:16])), err
}

// read returns the stored grant, which is empty if there is none.
func (t *Tokens) read() (*grant, error) {
	stored := new(grant)
	path, err := t.path()
	if err != nil {
		return stored, nil //nolint:nilerr // with no home folder nobody has logged in
	}
	switch err := store.ReadJSON(path, stored); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return stored, err
	case stored.Version != formatVersion:
		return stored, fmt.Errorf("%s is from a newer mcpbridge", path)
	}
	redact.Add(stored.AccessToken, stored.RefreshToken, stored.ClientSecret)
	return stored, nil
}

// Access returns the token to send, or "" if there is none or t is nil. Give as
// refused one that the server has just turned down.
func (t *Tokens) Access(ctx context.Context, refused string) (token string, err error) {
	if t == nil {
		return "", nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cached == nil || refused != "" {
		if t.cached, err = t.read(); err != nil {
			t.cached = nil
			return "", err
		}
	}
	switch {
	case t.cached.AccessToken == "" && refused != "":
		return "", ErrLoggedOut
	case t.cached.AccessToken == "" || t.cached.usable(refused):
		return t.cached.AccessToken, nil
	}
	// A refresh token may work only once, so no cancelled call may lose its successor,
	// and under the lock the file is read again: another process may have spent it.
	ctx = context.WithoutCancel(ctx)
	seen := t.cached.AccessToken
	err = t.locked(ctx, func(path string) error {
		stored, err := t.read()
		if err == nil && stored.AccessToken == seen {
			if err = stored.refresh(ctx); err == nil {
				err = store.WriteJSON(path, stored)
			}
		}
		if err == nil {
			t.cached = stored
		}
		return err
	})
	return t.cached.AccessToken, err
}

// Forget deletes the tokens.
func (t *Tokens) Forget(ctx context.Context) error {
	if stored, err := t.read(); err == nil && stored.AccessToken == "" {
		return nil
	}
	return t.locked(ctx, os.Remove)
}

func (t *Tokens) locked(ctx context.Context, change func(path string) error) error {
	path, err := t.path()
	if err != nil {
		return err
	}
	return store.Locked(ctx, path, func() error { return change(path) })
}

func (g *grant) refresh(ctx context.Context) error {
	if g.RefreshToken == "" {
		return ErrLoggedOut
	}
	err := g.obtain(ctx, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.RefreshToken}})
	if refusal, ok := errors.AsType[*endpointError](err); ok && (refusal.status == http.StatusBadRequest || refusal.status == http.StatusUnauthorized) {
		return errors.Join(ErrLoggedOut, err)
	}
	return err
}

// obtain asks the token endpoint. x/oauth2 cannot send the resource with a refresh, as MCP requires.
func (g *grant) obtain(ctx context.Context, form url.Values) error {
	form.Set("resource", g.Resource)
	useBasic := g.ClientSecret != "" && !g.SecretInBody
	if !useBasic {
		if form.Set("client_id", g.ClientID); g.ClientSecret != "" {
			form.Set("client_secret", g.ClientSecret)
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.TokenEndpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if useBasic {
		request.SetBasicAuth(url.QueryEscape(g.ClientID), url.QueryEscape(g.ClientSecret))
	}
	var issued struct {
		AccessToken  string      `json:"access_token"`
		RefreshToken string      `json:"refresh_token"`
		ExpiresIn    json.Number `json:"expires_in"` // some servers quote it
		Error        string      `json:"error"`
	}
	if err := exchangeJSON(request, &issued); err != nil {
		return fmt.Errorf("getting a token: %w", err)
	}
	if issued.AccessToken == "" {
		return fmt.Errorf("getting a token: %w", &endpointError{http.StatusBadRequest, cmp.Or(issued.Error, "no access_token")})
	}
	redact.Add(issued.AccessToken, issued.RefreshToken)
	g.AccessToken, g.RefreshToken, g.Expires = issued.AccessToken, cmp.Or(issued.RefreshToken, g.RefreshToken), time.Time{}
	if seconds, _ := issued.ExpiresIn.Float64(); seconds > 0 {
		g.Expires = time.Now().Add(time.Duration(min(seconds, 1e9)) * time.Second).UTC()
	}
	return nil
}
