package oauth

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/secrets/lockfile"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

const (
	folder        = "oauth/"
	formatVersion = 1
)

// RefusalHold is how long a refusal that may not be final is believed before it is put to the test again.
const RefusalHold = 5 * time.Minute

// record is the file of one credential.
type record struct {
	// Server is the entry that last wrote the record, by whose name a logout finds it once no entry uses it.
	Server string `json:"server,omitempty"`
	// Login is new with each login.
	Login   string   `json:"login,omitempty"`
	Session *session `json:"session,omitzero"`
	Pending *pending `json:"pending,omitzero"`
	// Wanted are the scopes that every later login asks for, since a server demanded more than it had.
	Wanted []string `json:"wanted,omitempty"`
	// StepUp says that no login has asked for Wanted yet.
	StepUp bool `json:"stepUp,omitzero"`
	// Refusal is the issuer's answer to the last token request, if it said no.
	Refusal *refusal `json:"refusal,omitzero"`
	// Rejections holds, by the digest of its URL, each server that turned down a
	// fresh token. The other servers of a profile are not affected.
	Rejections map[string]*refusal `json:"rejections,omitempty"`
}

// session is a grant from one issuer to one client. It outlives its token, and so keeps the client bound to that issuer.
type session struct {
	Authority authority `json:"authority"`
	Client    client    `json:"client"`
	// Config has its references unresolved. It serves the other servers of a profile, and a logout after the entry has changed.
	Config spec.OAuth `json:"config"`
	// Binding is that of the agent which obtained Token.
	Binding string `json:"binding"`
	// Scopes are those that were asked for.
	Scopes []string `json:"scopes,omitempty"`
	Token  token    `json:"token,omitzero"`
}

// pending is a login that awaits its code.
type pending struct {
	Session     session `json:"session"`
	State       string  `json:"state"`
	Verifier    string  `json:"verifier"`
	RedirectURL string  `json:"redirectUrl"`
}

type token struct {
	Access  string `json:"access"`
	Refresh string `json:"refresh,omitempty"`
	// IssuedAt is when the token was asked for.
	IssuedAt time.Time `json:"issuedAt"`
	// ExpiresAt is zero if the issuer gave no lifetime.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

func (t token) valid() bool {
	return t.Access != "" && (t.ExpiresAt.IsZero() || time.Now().Before(t.ExpiresAt))
}

// refreshAt is three quarters through the token's life, or zero if it has no end.
func (t token) refreshAt() time.Time {
	if t.ExpiresAt.IsZero() {
		return time.Time{}
	}
	return t.ExpiresAt.Add(-t.ExpiresAt.Sub(t.IssuedAt) / 4)
}

type refusal struct {
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
	// Inputs is the digest of what was refused. Other inputs deserve their own try.
	Inputs string `json:"inputs"`
}

func (r *refusal) holds(inputs string) bool {
	return r != nil && r.Inputs == inputs && time.Since(r.At).Abs() < RefusalHold
}

func (r *refusal) verdict(server string) *LoginRequiredError {
	return &LoginRequiredError{Server: server, Reason: r.Reason, RetryAt: r.At.Add(RefusalHold)}
}

func browserless(cfg spec.OAuth) bool {
	return cfg.Grant == spec.ClientCredentials || cfg.Grant == spec.CrossAppAccess
}

// config returns the settings that apply: an entry that names a profile and no client has the profile's client.
func (r *record) config(entry spec.OAuth) spec.OAuth {
	if entry.AuthProfileID == "" || entry.ClientID != "" || r.Session == nil || r.Session.Config.ClientID == "" {
		return entry
	}
	shared := r.Session.Config
	shared.Scope = entry.Scope
	if entry.Issuer != "" {
		shared.Issuer = entry.Issuer
	}
	return shared
}

// serves reports whether the session came from the client, grant and issuer that cfg names.
func (s *session) serves(cfg spec.OAuth) bool {
	return s != nil && s.Config.ClientID == cfg.ClientID && browserless(s.Config) == browserless(cfg) &&
		(cfg.Issuer == "" || sameIssuer(cfg.Issuer, s.Authority.Issuer))
}

// serverPrefix starts the names of a server's own records, whichever URLs it has had.
func serverPrefix(name string) string { return "server-" + digest(name) + "-" }

func recordFile(name, url string, cfg spec.OAuth) string {
	if cfg.AuthProfileID != "" {
		return folder + "profile-" + digest(cfg.AuthProfileID) + ".json"
	}
	return folder + serverPrefix(name) + digest(url) + ".json"
}

// slot is the place of one record.
type slot struct {
	dir          statedir.Dir
	file, server string
}

func (s Store) slot(name, url string, cfg spec.OAuth) slot {
	return slot{dir: s.State, file: recordFile(name, url, cfg), server: name}
}

// load returns an empty record if there is no file. It needs no lock.
func (s slot) load() (*record, error) {
	rec, err := statedir.Load[record](s.dir, s.file, formatVersion)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w; to discard it, run: %s", err, spec.Command("logout", s.server))
	}
	return &rec, nil
}

// save needs the lock.
func (s slot) save(rec *record) error {
	rec.Server = s.server
	return statedir.Save(s.dir, s.file, formatVersion, rec)
}

// locked calls use with the record as it is once no one else can change it.
func (s slot) locked(ctx context.Context, use func(*record) error) error {
	unlock, err := lockfile.Lock(ctx, s.dir, s.file)
	if err != nil {
		return err
	}
	defer unlock()
	rec, err := s.load()
	if err != nil {
		return err
	}
	return use(rec)
}
