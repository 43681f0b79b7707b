// Package oauth obtains, stores and refreshes the bearer tokens of MCP servers.
//
// A credential is one file in the state folder. Whoever would change it or spend
// its refresh token first takes its lock and reads it again, so any number of
// processes can share it. Only a login ever involves a person.
package oauth

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/secrets"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Store holds the credentials of all servers.
type Store struct {
	State statedir.Dir
	// OpenClawStateDir is searched for an auth profile that State lacks. It is never written.
	OpenClawStateDir string
}

// Server is an MCP server that takes OAuth tokens.
type Server struct {
	Name, URL string
	Config    spec.OAuth
	Secrets   secrets.Resolver
	// Base carries the entry's TLS settings and adds no headers. Nil means http.DefaultTransport.
	Base http.RoundTripper
	// Headers are the entry's own. All but Authorization go with discovery and
	// token requests to the server's origin, for a proxy that may stand there.
	Headers map[string]spec.Value
	// OnSecret, if set, is told each token and secret before it is used.
	OnSecret func(string)
	// OnRefresh, if set, is told the outcome of each attempt to get a token from the issuer, logins aside.
	OnRefresh func(error)
}

func (s Server) reveal(values ...string) {
	for _, value := range values {
		if value != "" && s.OnSecret != nil {
			s.OnSecret(value)
		}
	}
}

func (s Server) loginRequired(reason string) *LoginRequiredError {
	return &LoginRequiredError{Server: s.Name, Reason: reason}
}

// LoginRequiredError says that only a login can help. A request that failed with it did not run.
type LoginRequiredError struct {
	Server, Reason string
	// StepUp says that one request needs a wider scope, and that the credential still serves the others.
	StepUp bool
	// RetryAt, from Open, is when a refusal that may not be final is worth another Open. It is zero if none is.
	RetryAt time.Time
}

func (e *LoginRequiredError) Error() string {
	return e.Reason + "; run: " + spec.Command("login", e.Server)
}

// UnavailableError says that no token can be had for now. The stored tokens are
// kept, and a request that failed with it did not run.
type UnavailableError struct{ Err error }

func (e *UnavailableError) Error() string { return "cannot get an OAuth token: " + e.Err.Error() }
func (e *UnavailableError) Unwrap() error { return e.Err }

// maxQuoted limits, in characters, another party's text within an error.
const maxQuoted = 300

// quote makes another party's text safe for a terminal or a log line.
func quote(text string) string { return fmt.Sprintf("%.*q", maxQuoted, text) }

// digest identifies a list of strings without revealing them.
func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}
