package status

import (
	"cmp"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/runtime/oauth"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Describe reports what a config says, and what the store holds for it. It connects to nothing.
func Describe(cfg *spec.Config, store oauth.Store) Report {
	report := Report{Path: cfg.Path, ConfigHash: cfg.Hash, Problems: cfg.Problems, Servers: make([]Server, 0, len(cfg.Servers))}
	for _, name := range Sorted(cfg.Names()) {
		report.Servers = append(report.Servers, describe(cfg.Servers[name], store))
	}
	return report
}

// Sorted puts names in the order in which people look for them: by letter, whatever its case.
func Sorted(names []string) []string {
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a), strings.ToLower(b)), cmp.Compare(b, a))
	})
	return names
}

func describe(entry *spec.Server, store oauth.Store) Server {
	launch, settings := entry.Launch, entry.Settings
	s := Server{
		Name: entry.Name, Configured: true, Enabled: entry.Enabled, OK: entry.Enabled && len(entry.Problems) == 0,
		Transport: launch.Transport, Launch: entry.Summary,
		RequestTimeoutMs: settings.RequestTimeout.Milliseconds(), ConnectionTimeoutMs: settings.ConnectionTimeout.Milliseconds(),
		SupportsParallelToolCalls: settings.SupportsParallelToolCalls, ToolFilter: settings.Access.Filter, Codex: entry.Codex,
		Source: entry.Origin.String(), Problems: entry.Problems,
	}
	if launch.OAuth != nil {
		stored := store.Status(entry.Name, launch.URL, *launch.OAuth)
		s.Auth, s.AuthStatus = "oauth", &AuthStatus{
			HasTokens: stored.HasTokens, HasClientInformation: stored.HasClientInformation, HasCodeVerifier: stored.HasCodeVerifier,
			HasDiscoveryState: stored.HasDiscoveryState, HasLastAuthorizationURL: stored.HasLastAuthorizationURL,
			RequiresAuthorization: stored.RequiresAuthorization, State: stored.State,
		}
		if !stored.ExpiresAt.IsZero() {
			s.AuthStatus.ExpiresAt = stored.ExpiresAt.UnixMilli()
		}
	}
	return s
}

// Names returns the names of the report's servers.
func (r *Report) Names() []string {
	names := make([]string, len(r.Servers))
	for i, server := range r.Servers {
		names[i] = server.Name
	}
	return names
}

// Find returns a server of the report, or nil.
func (r *Report) Find(name string) *Server {
	if i := slices.IndexFunc(r.Servers, func(s Server) bool { return s.Name == name }); i >= 0 {
		return &r.Servers[i]
	}
	return nil
}
