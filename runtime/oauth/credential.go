package oauth

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

// Credential is a server's stored credential, with its access token in memory.
// It is safe for concurrent use, and needs no closing.
type Credential struct {
	store Store
	slot  slot
	agent *agent
	id    string

	held    atomic.Pointer[held]
	flights singleflight.Group

	// mu orders a read of the file and the change of held that follows from it. It guards the fields below.
	mu sync.Mutex
	// unsaved is a token that could not be written, and spent is the stored refresh token that bought it.
	unsaved  token
	spent    string
	failedAt time.Time
}

// held is what requests use. It is immutable.
type held struct {
	token
	header    string
	renewable bool
	// rejected says that the record marks this server, so that its next success must clear the mark.
	rejected bool
}

// Open reads a server's credential and resolves its client secrets, with no
// network I/O. It returns a *LoginRequiredError if a login is needed.
func (s Store) Open(ctx context.Context, server Server) (*Credential, error) {
	c, rec, err := s.open(ctx, server)
	if err != nil {
		return nil, err
	}
	if err := c.checkRefusal(ctx, rec); err != nil {
		return nil, err
	}
	if rejection := rec.Rejections[digest(server.URL)]; rejection.holds(c.agent.binding()) {
		return nil, rejection.verdict(server.Name)
	}
	if now := c.adopt(rec); !now.valid() && !now.renewable {
		return nil, c.cannotRenew(rec, now)
	}
	return c, nil
}

func (s Store) open(ctx context.Context, server Server) (*Credential, *record, error) {
	place := s.slot(server.Name, server.URL, server.Config)
	rec, err := place.load()
	if err != nil {
		return nil, nil, err
	}
	a, err := newAgent(ctx, server, rec.config(server.Config))
	if err != nil {
		return nil, nil, err
	}
	c := &Credential{store: s, slot: place, agent: a, id: digest(place.file, rec.Login, a.binding())}
	c.held.Store(&held{renewable: browserless(a.Config)})
	return c, rec, nil
}

// ID is the same across refreshes. A Credential opened after a new login, or
// after a change of client secret or key, has another.
func (c *Credential) ID() string { return c.id }

// ExpiresAt is when the access token expires. It is zero if there is none yet, or it has no known end.
func (c *Credential) ExpiresAt() time.Time { return c.held.Load().ExpiresAt }

// RefreshAt is three quarters through the access token's life. It is zero if no refresh is ever due or possible.
func (c *Credential) RefreshAt() time.Time {
	if now := c.held.Load(); now.renewable {
		return now.refreshAt()
	}
	return time.Time{}
}

// Refresh replaces the access token, with the one that another process has
// stored or else with a new one. Its errors are *LoginRequiredError and
// *UnavailableError. If ctx ends first, the refresh goes on; see Settle.
func (c *Credential) Refresh(ctx context.Context) error {
	return c.renew(ctx, need{stale: c.held.Load().Access})
}

// AccessToken returns a current access token, getting one if need be, for a client that connects by itself.
func (c *Credential) AccessToken(ctx context.Context) (string, error) {
	now, err := c.current(ctx)
	if err != nil {
		return "", err
	}
	return now.Access, nil
}

// Sync adopts the stored token, or drops the one in memory after a logout. It does not wait for a refresh.
func (c *Credential) Sync() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if rec, err := c.slot.load(); err == nil {
		c.adoptLocked(rec)
	}
}

func (c *Credential) adopt(rec *record) *held {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.adoptLocked(rec)
}

// adoptLocked brings memory in line with a record, and the record with a token that could not be written.
func (c *Credential) adoptLocked(rec *record) *held {
	next := &held{rejected: rec.Rejections[digest(c.agent.URL)] != nil}
	switch {
	case c.owns(rec.Session):
		if c.spent != "" && c.spent == rec.Session.Token.Refresh {
			rec.Session.Token = c.unsaved
		}
		next.token = rec.Session.Token
	case rec.Session == nil:
		next.token = c.store.borrow(c.agent.Config)
	default:
		// The record has passed to other settings. Our token serves until this connection has drained.
		next.token = c.held.Load().token
		next.Refresh = ""
	}
	next.header = "Bearer " + next.Access
	next.renewable = next.Refresh != "" || browserless(c.agent.Config)
	c.agent.reveal(next.Access, next.Refresh)
	c.held.Store(next)
	return next
}

// owns reports whether a session's token is for this credential. A person's login outlasts a change of client secret.
func (c *Credential) owns(s *session) bool {
	return s.serves(c.agent.Config) && (!browserless(c.agent.Config) || s.Binding == c.agent.binding())
}

// inputs is the digest of all that an issuer judges, apart from a refresh token.
func (c *Credential) inputs(ctx context.Context) string {
	idToken, secret, _ := c.agent.identity(ctx) // The grant itself reports a failure.
	return digest(c.agent.binding(), idToken, secret)
}

func (c *Credential) checkRefusal(ctx context.Context, rec *record) error {
	if rec.Refusal != nil && rec.Refusal.holds(c.inputs(ctx)) {
		return rec.Refusal.verdict(c.agent.Name)
	}
	return nil
}

// cannotRenew says why there is neither a valid token nor a way to get one.
func (c *Credential) cannotRenew(rec *record, now *held) error {
	reason := "not logged in"
	switch {
	case rec.Session == nil && now.Access != "":
		reason = fmt.Sprintf("the token of OpenClaw's auth profile %q no longer serves, and only OpenClaw may refresh it", c.agent.Config.AuthProfileID)
	case rec.Session == nil:
	case !c.owns(rec.Session):
		reason = "the stored login is for another client or issuer"
	case rec.Refusal != nil:
		reason = rec.Refusal.Reason
	default:
		reason = "the access token has expired, and the issuer gave no refresh token"
	}
	return c.agent.loginRequired(reason)
}
