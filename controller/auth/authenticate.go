package auth

import (
	"net/http"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// maxUserBytes limits the name of a proxy's user, which is cached and written to the audit log.
const maxUserBytes = 512

// Authenticate identifies a request by its bearer secret or its proxy's headers.
func (g *Gate) Authenticate(r *http.Request) (Identity, *httperr.Error) {
	return g.AuthenticateSecret(r, bearerSecret(r))
}

// bearerSecret returns the secret in the Authorization header, or "" if there is none.
func bearerSecret(r *http.Request) string {
	const scheme = "Bearer "
	value := header(r, "Authorization")
	if len(value) <= len(scheme) || !strings.EqualFold(value[:len(scheme)], scheme) {
		return ""
	}
	return value[len(scheme):]
}

// AuthenticateSecret is Authenticate for a secret that came some other way than
// in the Authorization header. The secret is empty if the caller gave none.
func (g *Gate) AuthenticateSecret(r *http.Request, secret string) (Identity, *httperr.Error) {
	s := g.settings.Load()
	secret = strings.TrimSpace(secret)
	// A caller that sends an agent token expects that agent's policy to apply, so no mode may ignore the token.
	isAgentToken := strings.HasPrefix(secret, agentTokenPrefix)

	switch s.mode {
	case spec.AuthNone:
		if isAgentToken {
			refusal := httperr.Unauthorized("agent tokens need a gateway secret, and gateway.auth.mode is none")
			return Identity{}, refusal
		}
		return s.trustedIdentity(r, "anonymous"), nil
	case spec.AuthTrustedProxy:
		principal, reason := s.proxyUser(r)
		viaProxy := reason == ""
		if viaProxy && !isAgentToken {
			return s.trustedIdentity(r, principal), nil
		}
		if !viaProxy && !s.mayBypassProxy(r) {
			return Identity{}, httperr.Unauthorized(reason)
		}
	case spec.AuthToken, spec.AuthPassword:
		// The secret alone decides.
	}
	return g.checkSecret(s, r, secret)
}

// checkSecret admits the holder of the operator's secret or of an agent token, unless the client is locked out.
func (g *Gate) checkSecret(s *settings, r *http.Request, secret string) (Identity, *httperr.Error) {
	if g.limiter.anyLocked() && !s.exemptFromLimit(r) {
		if wait := g.limiter.lockedFor(s.client(r)); wait > 0 {
			return Identity{}, rateLimited(wait)
		}
	}
	if secret == "" {
		// This does not count as a failure, since browsers and MCP clients first ask with no secret.
		return Identity{}, httperr.Unauthorized("Unauthorized")
	}
	if sameSecret(secret, s.secret) {
		return Identity{
			Principal: "operator",
			Scopes:    AllScopes,
			Owner:     true,
			Revoked:   s.revoked,
		}, nil
	}
	if identity, ok := s.verifyAgentToken(secret); ok {
		return identity, nil
	}
	g.recordFailure(s, r)
	return Identity{}, httperr.Unauthorized("Unauthorized")
}

// recordFailure counts a wrong secret against the request's client, and logs the start of a lockout.
func (g *Gate) recordFailure(s *settings, r *http.Request) {
	if s.exemptFromLimit(r) {
		return
	}
	client := s.client(r)
	if lockedOut := g.limiter.recordFailure(client, s.rateLimit); lockedOut {
		g.log.Info("locked out after failed attempts to authenticate",
			"client", client.String(), "for", s.rateLimit.Lockout.String())
	}
}

func (s *settings) exemptFromLimit(r *http.Request) bool {
	return s.rateLimit.ExemptLoopback && isDirectLocal(r)
}

// mayBypassProxy reports whether a request in trusted-proxy mode may give a secret instead of using the proxy.
func (c *credentials) mayBypassProxy(r *http.Request) bool {
	return c.secret != "" && isDirectLocal(r)
}

// trustedIdentity returns the identity of a caller who is trusted to declare its own scopes.
func (c *credentials) trustedIdentity(r *http.Request, principal string) Identity {
	scopes := declaredScopes(r)
	return Identity{
		Principal: principal,
		Scopes:    scopes,
		Owner:     scopes.Has(Admin),
		Revoked:   c.revoked,
	}
}

// proxyUser returns the principal that a trusted proxy vouches for, or else the reason why there is none.
func (c *credentials) proxyUser(r *http.Request) (principal, reason string) {
	peer := peerAddr(r)
	if !containsAddr(c.proxySources, peer) {
		return "", "the request did not come from a trusted proxy"
	}
	if peer.IsLoopback() && !c.proxy.AllowLoopback {
		return "", "a proxy on loopback needs gateway.auth.trustedProxy.allowLoopback"
	}
	for _, name := range c.proxy.RequiredHeaders {
		if header(r, name) == "" {
			return "", "the proxy left out a required header"
		}
	}
	// If the header occurs twice, the client may have sent one of them itself.
	user := header(r, c.proxy.UserHeader)
	if user == "" || len(r.Header[c.proxy.UserHeader]) > 1 {
		return "", "the proxy must name exactly one user"
	}

	principal, cached := c.users.get(user)
	if cached {
		return principal, ""
	}
	if !c.allowsUser(user) {
		return "", "this user is not allowed"
	}
	principal = "user:" + user
	c.users.put(user, principal)
	return principal, ""
}

// allowsUser reports whether a proxy's user may enter. An empty allowUsers admits everyone.
func (c *credentials) allowsUser(user string) bool {
	if len(user) > maxUserBytes {
		return false
	}
	return len(c.proxy.AllowUsers) == 0 || slices.Contains(c.proxy.AllowUsers, user)
}
