package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/runtime/oauth"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

func (a *app) mcpLogoutCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "logout <name>",
		Short:   "Delete and revoke a server's OAuth credentials, and keep its entry",
		Example: "  openclaw mcp logout docs",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, store, err := a.logins(cmd.Context())
			if err != nil {
				return err
			}
			unused := slices.DeleteFunc(store.Unused(cfg), func(login oauth.Unused) bool { return login.Server != args[0] })
			account, err := a.accountIn(cfg, store, args[0])
			if err != nil && len(unused) == 0 {
				return err
			} else if err != nil {
				// The login has outlived its entry, or that entry's url.
				account = newAccount(cfg, store, &spec.Server{Name: args[0]})
			}
			return account.scrubbed(a.logout(cmd.Context(), account, unused))
		},
	}
}

func (a *app) logout(ctx context.Context, account *account, unused []oauth.Unused) (err error) {
	if account.entry.Launch.OAuth == nil {
		// The oauth block may have outlived auth.
		var written struct {
			OAuth struct {
				Profile string `json:"authProfileId"`
			} `json:"oauth"`
		}
		_ = json.Unmarshal(account.entry.Raw, &written)
		account.Config.AuthProfileID = written.OAuth.Profile
	}
	if account.Base, err = upstream.BaseTransport(account.entry.Launch); err != nil {
		account.Base = brokenTransport{err}
	}
	result, err := account.store.Logout(ctx, account.Server, unused...)
	if err != nil {
		return err
	}
	announceCredentials(ctx, account.store.State)
	switch {
	case result.Revoked && result.RevokeErr == nil:
		fmt.Fprintf(a.stdout, "Logged out of %q, and revoked its tokens.\n", account.Name)
	case result.Cleared:
		fmt.Fprintf(a.stdout, "Logged out of %q.\n", account.Name)
	default:
		fmt.Fprintf(a.stdout, "No login is stored for %q.\n", account.Name)
	}
	if result.RevokeErr != nil {
		fmt.Fprintln(a.stderr, paint(a.stderr, yellow, "warning:"), "the tokens are deleted here, but may still be valid at the issuer:", account.scrubbed(result.RevokeErr))
	}
	if result.Borrowed {
		fmt.Fprintf(a.stdout, "OpenClaw's own auth profile %q still serves it; remove oauth.authProfileId to stop that.\n", account.Config.AuthProfileID)
	}
	return nil
}

// brokenTransport lets a logout go ahead, and fails only its revocation, when the entry's certificate cannot be read.
type brokenTransport struct{ err error }

func (t brokenTransport) RoundTrip(*http.Request) (*http.Response, error) { return nil, t.err }
