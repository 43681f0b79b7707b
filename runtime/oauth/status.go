package oauth

import (
	"time"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// The values of Status.State, which are OpenClaw's.
const (
	StateUnauthenticated       = "unauthenticated"
	StatePending               = "pending-authorization"
	StateAuthorized            = "authorized"
	StateRequiresAuthorization = "requires-authorization"
)

// Status describes a stored credential without revealing it.
type Status struct {
	HasTokens               bool
	HasClientInformation    bool
	HasCodeVerifier         bool
	HasDiscoveryState       bool
	HasLastAuthorizationURL bool
	// RequiresAuthorization says that a credential that once served was refused, ran out or lacks a scope.
	RequiresAuthorization bool
	State                 string
	// ExpiresAt is when the access token expires, or zero.
	ExpiresAt time.Time
}

// Status describes a server's credential. It takes no lock, resolves no secret and uses no network.
func (s Store) Status(name, url string, cfg spec.OAuth) Status {
	rec, err := s.slot(name, url, cfg).load()
	if err != nil {
		return Status{RequiresAuthorization: true, State: StateRequiresAuthorization}
	}
	cfg = rec.config(cfg)
	var held token
	own := rec.Session.serves(cfg)
	if own {
		held = rec.Session.Token
	} else if rec.Session == nil {
		held = s.borrow(cfg)
	}
	waiting := rec.Pending != nil
	spent := held.Access != "" && !held.valid() && held.Refresh == "" && !browserless(cfg)
	status := Status{
		HasTokens:            held.Access != "",
		HasClientInformation: own || waiting, HasDiscoveryState: own || waiting,
		HasCodeVerifier: waiting, HasLastAuthorizationURL: waiting,
		RequiresAuthorization: spent || rec.StepUp || rec.Refusal != nil || rec.Rejections[digest(url)] != nil,
		State:                 StateUnauthenticated,
		ExpiresAt:             held.ExpiresAt,
	}
	switch {
	case status.RequiresAuthorization:
		status.State = StateRequiresAuthorization
	case status.HasTokens:
		status.State = StateAuthorized
	case waiting:
		status.State = StatePending
	}
	return status
}

// Files returns the files whose change may mean a login, logout or refresh by
// any process. They, and their folders, need not exist.
func (s Store) Files(name, url string, cfg spec.OAuth) []string {
	place := s.slot(name, url, cfg)
	files := []string{s.State.Path(place.file)}
	if !s.mayBorrow(cfg) {
		return files
	}
	if rec, err := place.load(); err == nil && rec.Session == nil {
		for _, db := range s.profileDatabases() {
			files = append(files, db.path, db.path+walSuffix)
		}
	}
	return files
}
