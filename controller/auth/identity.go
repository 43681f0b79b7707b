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

// Caller returns the identity as policy sees it. An agent token fixes the agent. The channel and
// account headers that come with one are ignored, since they could select a looser group policy.
func (id Identity) Caller(r *http.Request) policy.Caller {
	caller := policy.Caller{
		Principal: id.Principal,
		Agent:     id.Agent,
		Network:   true,
		Owner:     id.Owner,
	}
	if id.Agent == "" {
		caller.Channel = header(r, "X-Openclaw-Message-Channel")
		caller.Account = header(r, "X-Openclaw-Account-Id")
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
