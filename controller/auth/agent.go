package auth

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

const (
	// agentTokenPrefix starts a token of the form ocagent1.<agent>.<signature>.
	agentTokenPrefix = "ocagent1."

	// The holder of an agent token can test guesses at the operator's secret offline. So a secret shorter
	// than minStrongSecretBytes is stretched with stretchRounds of PBKDF2, which makes each guess costly.
	minStrongSecretBytes = 32
	stretchRounds        = 200_000
)

// verifiedAgent is an agent with the token that proves it.
type verifiedAgent struct {
	id        string
	principal string
	token     string
}

// AgentToken derives an agent's token from the operator's secret, which it does not reveal.
// The token is valid for as long as the secret is. agent must pass policy.AgentID.
func AgentToken(secret, agent string) string {
	id, _ := policy.AgentID(agent)
	return signAgentToken(deriveAgentKey(secret), id)
}

// AgentToken returns an agent's token under the secret in force. agent must pass policy.AgentID.
func (g *Gate) AgentToken(agent string) (string, error) {
	s := g.settings.Load()
	if s.secret == "" {
		return "", NoSecretError(s.mode)
	}
	id, _ := policy.AgentID(agent)
	return signAgentToken(s.agentKey(), id), nil
}

// NoSecretError says that an auth mode, as configured, has no secret from which to derive agent tokens.
type NoSecretError spec.AuthMode

func (e NoSecretError) Error() string {
	return "gateway.auth.mode is " + string(e) + ", with no secret to derive a token from; " +
		"use mode token or password, or give trusted-proxy a gateway.auth.password"
}

// deriveAgentKey returns the key that signs agent tokens under an operator's secret.
func deriveAgentKey(secret string) []byte {
	rounds := 1
	if len(secret) < minStrongSecretBytes {
		rounds = stretchRounds
	}
	key, err := pbkdf2.Key(sha256.New, secret, []byte("openclaw-mcp agent token"), rounds, sha256.Size)
	if err != nil {
		panic(err) // Only the constant hash, salt and length can be at fault.
	}
	return key
}

func signAgentToken(key []byte, id string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id))
	signature := base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
	return agentTokenPrefix + url.QueryEscape(id) + "." + signature
}

// verifyAgentToken returns the identity that an agent token proves, and reports whether the token is valid.
func (c *credentials) verifyAgentToken(token string) (Identity, bool) {
	rest, hasPrefix := strings.CutPrefix(token, agentTokenPrefix)
	dot := strings.LastIndexByte(rest, '.')
	if !hasPrefix || dot < 0 || c.secret == "" {
		return Identity{}, false
	}
	escapedID := rest[:dot]

	agent, cached := c.agents.get(escapedID)
	if !cached {
		id, err := unescapeAgentID(escapedID)
		if err != nil {
			return Identity{}, false
		}
		agent = verifiedAgent{
			id:        id,
			principal: "agent:" + id,
			token:     signAgentToken(c.agentKey(), id),
		}
	}
	if !sameSecret(token, agent.token) {
		return Identity{}, false
	}
	// Only a valid token enters the cache, so guesses cannot evict the real agents.
	if !cached {
		c.agents.put(escapedID, agent)
	}
	return Identity{
		Principal: agent.principal,
		Agent:     agent.id,
		Revoked:   c.revoked,
	}, true
}

// unescapeAgentID returns the agent's ID from the middle part of a token.
func unescapeAgentID(escaped string) (string, error) {
	id, err := url.QueryUnescape(escaped)
	if err != nil {
		return "", err
	}
	// The ID is cached, and must not keep the memory of the request's header alive.
	return policy.AgentID(strings.Clone(id))
}
