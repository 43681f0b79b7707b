package auth

import (
	"net/http"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// Identity is who a request has proved to be.
type Identity struct {
	// Principal is "operator", "agent:<id>", "user:<name>", or in mode none "anonymous".
	Principal string
	// Agent is set only for an agent token. Such an identity has no scopes.
	Agent  string
	Scopes Scopes
	// Owner marks the holder of the operator's secret or of operator.admin.
	Owner bool
	// Revoked is closed when the secret or the settings that admitted the identity are replaced.
	Revoked <-chan struct{}
}

// Caller returns the identity as policy sees it. An agent token fixes the
// agent, and its routing hints are ignored, as they could pick a looser group policy.
func (id Identity) Caller(r *http.Request) policy.Caller {
	caller := policy.Caller{Principal: id.Principal, Agent: id.Agent, Network: true, Owner: id.Owner}
	if id.Agent == "" {
		caller.Channel, caller.Account = header(r, "X-Openclaw-Message-Channel"), header(r, "X-Openclaw-Account-Id")
	}
	return caller
}

// Require returns a 403 unless the identity has the scope.
func (id Identity) Require(scope Scopes) *httperr.Error {
	switch {
	case id.Scopes.Has(scope):
		return nil
	case id.Agent != "":
		return httperr.Forbidden("an agent token is valid only on /mcp routes")
	}
	return httperr.Forbidden("missing scope: " + strings.Join(scope.Names(), ", "))
}

// header is Header.Get for a name that is already canonical.
func header(r *http.Request, name string) string {
	if values := r.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// Scopes is a set of operator scopes.
type Scopes uint8

// The scopes, in the order of their names.
const (
	Admin Scopes = 1 << iota
	Approvals
	Pairing
	Read
	TalkSecrets
	Write

	// AllScopes is what the operator's secret grants.
	AllScopes = Admin | Approvals | Pairing | Read | TalkSecrets | Write
)

var scopeNames = [...]string{
	"operator.admin", "operator.approvals", "operator.pairing", "operator.read", "operator.talk.secrets", "operator.write",
}

// ParseScopes returns the scopes with these names. Unknown names grant nothing.
func ParseScopes(names []string) Scopes {
	var scopes Scopes
	for _, name := range names {
		scopes |= parseScope(name)
	}
	return scopes
}

func parseScope(name string) Scopes {
	name = strings.TrimSpace(name)
	for i, known := range scopeNames {
		if name == known {
			return 1 << i
		}
	}
	return 0
}

// Has reports whether s grants all of want. Admin grants every scope, and Write grants Read.
func (s Scopes) Has(want Scopes) bool { return s.granted()&want == want }

// granted adds the scopes that s implies.
func (s Scopes) granted() Scopes {
	switch {
	case s&Admin != 0:
		return AllScopes
	case s&Write != 0:
		return s | Read
	}
	return s
}

// Names returns the sorted names of the scopes in s, without those that they imply. It is never nil.
func (s Scopes) Names() []string {
	names := []string{}
	for i, name := range scopeNames {
		if s&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// declaredScopes reads x-openclaw-scopes. With no such header a caller has every scope. Each line
// can only narrow, since a proxy may add its own beside one that the client sent.
func declaredScopes(r *http.Request) Scopes {
	scopes := AllScopes
	for _, line := range r.Header["X-Openclaw-Scopes"] {
		var named Scopes
		for name := range strings.SplitSeq(line, ",") {
			named |= parseScope(name)
		}
		scopes &= named.granted()
	}
	return scopes
}
