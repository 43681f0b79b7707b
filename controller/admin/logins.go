package admin

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/runtime/oauth"
	"github.com/openclaw-go/openclaw-mcp/runtime/secrets"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

func (r *Registry) store() oauth.Store { return upstream.Resolver(r.Sources.StateDir).Store() }

// forgetLogin ends the login of an entry that has gone. A profile, which other entries may share, stays.
func (r *Registry) forgetLogin(ctx context.Context, old *spec.Server, saved *Saved) {
	if old.Launch.URL == "" {
		return
	}
	store := r.store()
	server := oauth.Server{Name: old.Name, URL: old.Launch.URL, Secrets: secrets.Resolver{State: store.State, Env: saved.Config.Env}}
	if old.Launch.OAuth != nil {
		server.Config = *old.Launch.OAuth
		server.Config.AuthProfileID = ""
	}
	if base, err := upstream.BaseTransport(old.Launch); err == nil {
		server.Base = base
	}
	scrubber := redact.NewScrubber(old.Secrets...)
	server.OnSecret = scrubber.Add
	result, err := store.Logout(ctx, server)
	if err = errors.Join(err, result.RevokeErr); err != nil {
		saved.Warnings = append(saved.Warnings, "the server's old login may still be valid: "+strings.TrimSpace(scrubber.String(err.Error())))
	}
}

// EndingLogins names the servers whose logins Edit would end on the way from one config to another.
func (r *Registry) EndingLogins(from, to *spec.Config) (names []string) {
	for _, login := range r.store().Unused(to) {
		if login.Profile == "" && from.Servers[login.Server] != nil && to.Servers[login.Server] == nil {
			names = append(names, login.Server)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// noteUnusedLogins passes on the outcome of an edit, with a warning of each login that it has left behind.
func (r *Registry) noteUnusedLogins(saved Saved, err error) (Saved, error) {
	if err != nil {
		return saved, err
	}
	for _, login := range r.store().Unused(saved.Config) {
		if !slices.Contains(saved.unused, login) {
			saved.Warnings = append(saved.Warnings, login.String()+"; end it with "+spec.Command("logout", login.Server))
		}
	}
	return saved, nil
}
