package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

// outagePace is the least time from a failed renewal to the next, however many calls are waiting.
const outagePace = 500 * time.Millisecond

// spending is read-locked from the sending of a refresh token until its successor is stored.
var spending sync.RWMutex

// Settle waits for the refreshes that this process has sent. A program calls it
// before it exits, or a rotated refresh token whose caller gave up would be lost.
func Settle() {
	spending.Lock()
	defer spending.Unlock()
}

// need says why a token is wanted.
type need struct {
	// stale is the access token that will not do.
	stale string
	// rejected says that the server answered it with 401.
	rejected bool
	// scopes are those that the server missed in it.
	scopes []string
}

// current returns a token that has not expired.
func (c *Credential) current(ctx context.Context) (*held, error) {
	now := c.held.Load()
	if now.valid() {
		return now, nil
	}
	return c.replace(ctx, need{stale: now.Access})
}

// replace returns a token to send in place of a stale one. One that could not be stored serves all the same.
func (c *Credential) replace(ctx context.Context, n need) (*held, error) {
	err := c.renew(ctx, n)
	now := c.held.Load()
	switch {
	case now.valid() && now.Access != n.stale:
		return now, nil
	case err != nil:
		return nil, err
	case now.Access == "":
		return nil, c.agent.loginRequired("logged out")
	}
	return now, nil
}

// renew meets a need once for all its callers. The work outlives them, so that no rotated token is lost.
func (c *Credential) renew(ctx context.Context, n need) error {
	key := n.stale + " " + strconv.FormatBool(n.rejected) + " " + strings.Join(n.scopes, " ")
	flight := c.flights.DoChan(key, func() (any, error) { return nil, c.renewPaced(context.WithoutCancel(ctx), n) })
	select {
	case result := <-flight:
		return result.Err
	case <-ctx.Done():
		return &UnavailableError{Err: ctx.Err()}
	}
}

func (c *Credential) renewPaced(ctx context.Context, n need) error {
	c.mu.Lock()
	wait := outagePace - time.Since(c.failedAt)
	c.mu.Unlock()
	time.Sleep(wait)

	err := c.slot.locked(ctx, func(rec *record) error { return c.renewLocked(ctx, rec, n) })
	if _, final := errors.AsType[*LoginRequiredError](err); final || err == nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failedAt = time.Now()
	return &UnavailableError{Err: err}
}

func (c *Credential) renewLocked(ctx context.Context, rec *record, n need) error {
	now := c.adopt(rec)
	if now.valid() && now.Access != n.stale {
		return nil
	}
	if err := c.checkRefusal(ctx, rec); err != nil {
		return err
	}
	if rejection := rec.Rejections[digest(c.agent.URL)]; n.rejected && rejection.holds(c.agent.binding()) {
		return rejection.verdict(c.agent.Name)
	}
	if !now.renewable {
		switch {
		case now.valid() && !n.rejected:
			return nil
		case now.valid() && c.owns(rec.Session):
			return c.reject(rec)
		}
		return c.cannotRenew(rec, now)
	}

	var err error
	if browserless(c.agent.Config) {
		err = c.obtain(ctx, rec, n.scopes)
	} else {
		err = c.spendRefreshToken(ctx, rec)
	}
	if c.agent.OnRefresh != nil {
		c.agent.OnRefresh(err)
	}
	if refused, ok := errors.AsType[*issuerError](err); ok {
		return c.noteRefusal(ctx, rec, n, refused.code, err.Error())
	}
	return err
}

func (c *Credential) spendRefreshToken(ctx context.Context, rec *record) error {
	spending.RLock()
	defer spending.RUnlock()
	s := rec.Session
	old := s.Token.Refresh
	fresh, err := c.agent.grant(ctx, s, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {old}})
	if err != nil {
		return err
	}
	s.Token, s.Config, rec.Refusal = fresh, c.agent.Config, nil
	err = c.slot.save(rec)

	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.unsaved, c.spent = token{}, ""
	} else {
		if old != c.unsaved.Refresh {
			c.spent = old
		}
		c.unsaved = fresh
		err = fmt.Errorf("store the new token: %w", err)
	}
	c.adoptLocked(rec)
	return err
}

// obtain gets and stores a token by a grant that needs no browser.
func (c *Credential) obtain(ctx context.Context, rec *record, more []string) error {
	a := c.agent
	next := session{Client: client{ID: cmp.Or(a.Config.ClientID, a.Config.ClientMetadataURL)}, Config: a.Config, Binding: a.binding()}
	owned := c.owns(rec.Session)
	if owned {
		next.Authority, next.Scopes = rec.Session.Authority, rec.Session.Scopes
	}
	// A refusal or a rejection may mean that the issuer has moved.
	if !owned || rec.Session.Token.Access == "" || rec.Refusal != nil || rec.Rejections[digest(a.URL)] != nil {
		found, err := a.discover(ctx, rec.Session)
		if err != nil {
			return err
		}
		next.Authority, next.Scopes = found.authority(), union(next.Scopes, found.scopes)
	}
	next.Scopes = union(next.Scopes, strings.Fields(a.Config.Scope), more)
	var err error
	if next.Token, err = a.grantWithoutBrowser(ctx, &next); err != nil {
		return err
	}
	rec.Session, rec.Refusal = &next, nil
	err = c.slot.save(rec)
	c.adopt(rec)
	return err
}

// noteRefusal stores an issuer's "no". Only a dead refresh token is dropped: a
// mended client secret, for one, makes the others good again.
func (c *Credential) noteRefusal(ctx context.Context, rec *record, n need, code, reason string) error {
	if len(n.scopes) > 0 {
		return &LoginRequiredError{Server: c.agent.Name, Reason: lacks(n.scopes) + ", and " + reason, StepUp: true}
	}
	if !browserless(c.agent.Config) {
		reason = "the token could not be refreshed: " + reason
		switch code {
		case invalidGrant:
			rec.Session.Token = token{}
		case invalidClient:
			_ = c.store.forgetClient(ctx, rec.Session.Client) // A logout forgets it too.
		}
	}
	rec.Refusal = &refusal{Reason: reason, At: time.Now(), Inputs: c.inputs(ctx)}
	return c.conclude(rec, c.agent.loginRequired(reason))
}

// reject stores that the server turns down the best token to be had, so that no process refreshes in a loop. It needs the lock.
func (c *Credential) reject(rec *record) error {
	const reason = "the server rejects the access token"
	key := digest(c.agent.URL)
	if rec.Rejections[key].holds(c.agent.binding()) {
		return c.agent.loginRequired(reason)
	}
	if rec.Rejections == nil {
		rec.Rejections = map[string]*refusal{}
	}
	rec.Rejections[key] = &refusal{Reason: reason, At: time.Now(), Inputs: c.agent.binding()}
	return c.conclude(rec, c.agent.loginRequired(reason))
}

// conclude saves a record that explains a verdict, and returns the verdict, which stands even if the save fails.
func (c *Credential) conclude(rec *record, verdict *LoginRequiredError) error {
	if err := c.slot.save(rec); err != nil {
		verdict.Reason += " (not recorded: " + err.Error() + ")"
	}
	c.adopt(rec)
	return verdict
}

func lacks(scopes []string) string {
	if len(scopes) == 0 {
		return "the server requires a wider scope"
	}
	return "the server requires the scope " + quote(strings.Join(scopes, " "))
}
