package auth

import (
	"net/http"
	"strings"
)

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

// scopeNames holds the name of the scope 1<<i at index i.
var scopeNames = [...]string{
	"operator.admin",
	"operator.approvals",
	"operator.pairing",
	"operator.read",
	"operator.talk.secrets",
	"operator.write",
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
func (s Scopes) Has(want Scopes) bool { return s.withImplied()&want == want }

// withImplied returns s together with the scopes that it implies.
func (s Scopes) withImplied() Scopes {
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

// declaredScopes reads the header x-openclaw-scopes. Without it, a caller has every scope. If it occurs more than
// once, the caller gets only what every line grants, since a proxy may add its own line beside the client's.
func declaredScopes(r *http.Request) Scopes {
	scopes := AllScopes
	for _, line := range r.Header["X-Openclaw-Scopes"] {
		var named Scopes
		for name := range strings.SplitSeq(line, ",") {
			named |= parseScope(name)
		}
		scopes &= named.withImplied()
	}
	return scopes
}
