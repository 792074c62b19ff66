package mount

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/jsonrpc"
	"github.com/mcpbridge/mcpbridge/internal/oauth"
)

// Login authorises us with a remote server by OAuth and stores the tokens. The
// entry is an expanded one; visit must take the person to a URL.
func Login(ctx context.Context, entry Entry, scopes []string, visit func(address string)) error {
	r := newRemote(entry)
	switch {
	case entry.URL == "":
		return errors.New(`only a server with a "url" can be logged in to; a local one takes its keys from "env"`)
	case r.tokens == nil:
		return errors.New(`its entry has an Authorization header; remove that to use OAuth`)
	}
	// A refusal says where to log in.
	method, body := http.MethodPost, (&jsonrpc.Message{ID: jsonrpc.Int(0), Method: string(mcp.MethodToolsList)}).Append(nil)
	if entry.Type == "sse" {
		method, body = http.MethodGet, nil
	}
	asking, cancel := context.WithTimeoutCause(ctx, listWait, fmt.Errorf("it did not answer within %s", listWait))
	defer cancel()
	response, err := r.attempt(asking, method, entry.URL, body, nil, "")
	if err != nil {
		return err
	}
	_ = response.Body.Close()
	return r.tokens.Login(ctx, oauth.Login{Client: entry.OAuth, Scopes: scopes, Challenge: response.Header.Get("WWW-Authenticate"), Visit: visit})
}

// Logout forgets a server's tokens. The entry is an expanded one.
func Logout(ctx context.Context, entry Entry) error { return oauth.TokensFor(entry.URL).Forget(ctx) }
