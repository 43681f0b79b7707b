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

	// The holder of an agent token can test guesses at the secret offline, so
	// a secret shorter than stretchBelow bytes is made costly to guess.
	stretchBelow  = 32
	stretchRounds = 200_000
)

// agentGrant is a verified agent token.
type agentGrant struct{ token, agent, principal string }

// AgentToken derives an agent's token from the operator's secret, which it does not reveal.
// The token is valid for as long as the secret is. agent must pass policy.AgentID.
func AgentToken(secret, agent string) string {
	id, _ := policy.AgentID(agent)
	return signAgent(deriveAgentKey(secret), id)
}

// AgentToken returns an agent's token under the secret in force. agent must pass policy.AgentID.
func (g *Gate) AgentToken(agent string) (string, error) {
	s := g.settings.Load()
	if s.secret == "" {
		return "", NoSecretError(s.mode)
	}
	id, _ := policy.AgentID(agent)
	return signAgent(s.agentKey(), id), nil
}

// NoSecretError is an auth mode that, as configured, has no secret for agent tokens.
type NoSecretError spec.AuthMode

func (e NoSecretError) Error() string {
	return "gateway.auth.mode is " + string(e) + ", with no secret to derive a token from; use mode token or password, or give trusted-proxy a gateway.auth.password"
}

func deriveAgentKey(secret string) []byte {
	rounds := 1
	if len(secret) < stretchBelow {
		rounds = stretchRounds
	}
	key, err := pbkdf2.Key(sha256.New, secret, []byte("openclaw-mcp agent token"), rounds, sha256.Size)
	if err != nil {
		panic(err) // Only the constant hash, salt and length can be at fault.
	}
	return key
}

func signAgent(key []byte, id string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id))
	return agentTokenPrefix + url.QueryEscape(id) + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// verifyAgent returns the identity that an agent token proves.
func (c *credentials) verifyAgent(token string) (Identity, bool) {
	rest, isAgent := strings.CutPrefix(token, agentTokenPrefix)
	dot := strings.LastIndexByte(rest, '.')
	if !isAgent || dot < 0 || c.secret == "" {
		return Identity{}, false
	}
	grant, known := c.agents.get(rest[:dot])
	if !known {
		id, err := url.QueryUnescape(rest[:dot])
		if err == nil {
			id, err = policy.AgentID(strings.Clone(id))
		}
		if err != nil {
			return Identity{}, false
		}
		grant = agentGrant{token: signAgent(c.agentKey(), id), agent: id, principal: "agent:" + id}
	}
	if !sameSecret(token, grant.token) {
		return Identity{}, false
	}
	if !known {
		c.agents.put(rest[:dot], grant)
	}
	return Identity{Principal: grant.principal, Agent: grant.agent, Revoked: c.revoked}, true
}
