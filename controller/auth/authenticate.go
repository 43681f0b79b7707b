package auth

import (
	"net/http"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Authenticate identifies a request by its bearer secret or its proxy's headers.
func (g *Gate) Authenticate(r *http.Request) (Identity, *httperr.Error) {
	const scheme = "Bearer "
	var secret string
	if value := header(r, "Authorization"); len(value) > len(scheme) && strings.EqualFold(value[:len(scheme)], scheme) {
		secret = value[len(scheme):]
	}
	return g.AuthenticateSecret(r, secret)
}

// AuthenticateSecret is Authenticate for a secret that came some other way than
// in the Authorization header. The secret is empty if the caller gave none.
func (g *Gate) AuthenticateSecret(r *http.Request, secret string) (Identity, *httperr.Error) {
	s := g.settings.Load()
	secret = strings.TrimSpace(secret)
	// A caller that sends an agent token means to be held to that agent's policy, in every mode.
	asAgent := strings.HasPrefix(secret, agentTokenPrefix)
	switch s.mode {
	case spec.AuthNone:
		if asAgent {
			return Identity{}, httperr.Unauthorized("agent tokens need a gateway secret, and gateway.auth.mode is none")
		}
		return s.declared(r, "anonymous"), nil
	case spec.AuthTrustedProxy:
		principal, reason := s.proxyUser(r)
		if reason == "" && !asAgent {
			return s.declared(r, principal), nil
		}
		if reason != "" && (s.secret == "" || !isDirectLocal(r)) {
			return Identity{}, httperr.Unauthorized(reason)
		}
	case spec.AuthToken, spec.AuthPassword:
	}
	return g.checkSecret(s, r, secret)
}

func (g *Gate) checkSecret(s *settings, r *http.Request, secret string) (Identity, *httperr.Error) {
	if g.limiter.anyLocked() && !s.exempt(r) {
		if wait := g.limiter.lockedFor(s.client(r)); wait > 0 {
			return Identity{}, rateLimited(wait)
		}
	}
	if secret == "" {
		// No guess was made, so none is counted: browsers and MCP clients first ask with no secret.
		return Identity{}, httperr.Unauthorized("Unauthorized")
	}
	if sameSecret(secret, s.secret) {
		return Identity{Principal: "operator", Scopes: AllScopes, Owner: true, Revoked: s.revoked}, nil
	}
	if id, ok := s.verifyAgent(secret); ok {
		return id, nil
	}
	if client := s.client(r); !s.exempt(r) && g.limiter.fail(client, s.rateLimit) {
		g.log.Info("locked out after failed attempts to authenticate", "client", client.String(), "for", s.rateLimit.Lockout.String())
	}
	return Identity{}, httperr.Unauthorized("Unauthorized")
}

func (s *settings) exempt(r *http.Request) bool {
	return s.rateLimit.ExemptLoopback && isDirectLocal(r)
}

// declared returns the identity of a caller who is trusted to state its own scopes.
func (c *credentials) declared(r *http.Request, principal string) Identity {
	scopes := declaredScopes(r)
	return Identity{Principal: principal, Scopes: scopes, Owner: scopes.Has(Admin), Revoked: c.revoked}
}

// proxyUser returns the principal that a trusted proxy vouches for, or else why there is none.
func (c *credentials) proxyUser(r *http.Request) (principal, reason string) {
	from := peer(r)
	if !contains(c.sources, from) {
		return "", "the request did not come from a trusted proxy"
	}
	if from.IsLoopback() && !c.proxy.AllowLoopback {
		return "", "a proxy on loopback needs gateway.auth.trustedProxy.allowLoopback"
	}
	for _, name := range c.proxy.RequiredHeaders {
		if header(r, name) == "" {
			return "", "the proxy left out a required header"
		}
	}
	// With two lines, one may be the client's own.
	user := header(r, c.proxy.UserHeader)
	if user == "" || len(r.Header[c.proxy.UserHeader]) > 1 {
		return "", "the proxy must name exactly one user"
	}
	principal, known := c.users.get(user)
	if !known {
		if len(user) > maxUserBytes || len(c.proxy.AllowUsers) > 0 && !slices.Contains(c.proxy.AllowUsers, user) {
			return "", "this user is not allowed"
		}
		principal = "user:" + user
		c.users.put(user, principal)
	}
	return principal, ""
}

// maxUserBytes limits the name of a proxy's user, which is cached and written to the audit log.
const maxUserBytes = 512
