package oauth

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"time"
)

// MaxSends limits how often one request is sent. It goes again only after the
// server has turned down its token, and more than twice only if other
// processes replace the token meanwhile or the scope must grow as well.
const MaxSends = 4

// Transport returns a RoundTripper that adds the access token to requests for
// the server's origin, and strips Authorization from all others. Its own errors
// are *LoginRequiredError and *UnavailableError.
func (c *Credential) Transport(next http.RoundTripper) http.RoundTripper {
	return &transport{credential: c, next: next}
}

type transport struct {
	credential *Credential
	next       http.RoundTripper
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	c, ctx := t.credential, req.Context()
	if !SameOrigin(req.URL, c.agent.url) {
		return t.next.RoundTrip(authorized(req, ""))
	}
	now, err := c.current(ctx)
	if err != nil {
		closeBody(req)
		return nil, err
	}
	out := authorized(req, now.header)
	var firstRefused time.Time
	for sends := 1; ; sends++ {
		resp, err := t.next.RoundTrip(out)
		if err != nil {
			return nil, err
		}
		demand, refused := tokenRefused(resp)
		if !refused {
			if now.rejected && resp.StatusCode < http.StatusBadRequest {
				c.clearRejection(ctx)
			}
			return resp, nil
		}
		_ = resp.Body.Close()
		if sends == 1 {
			firstRefused = time.Now()
		}
		if sends == MaxSends {
			return nil, &UnavailableError{Err: errors.New("the server turned down each of several tokens")}
		}
		if demand.code == insufficientScope {
			now, err = c.stepUp(ctx, now, demand.scopes)
		} else {
			now, err = c.afterRejection(ctx, now, now.IssuedAt.After(firstRefused))
		}
		if err != nil {
			return nil, err
		}
		if out, err = again(req, now.header); err != nil {
			return nil, &UnavailableError{Err: err}
		}
	}
}

const insufficientScope = "insufficient_scope"

// tokenRefused reports whether a response blames the token, and so did not run the request.
func tokenRefused(resp *http.Response) (challenge, bool) {
	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return challenge{}, false
	}
	demand := parseChallenge(resp.Header)
	return demand, resp.StatusCode == http.StatusUnauthorized || demand.code == insufficientScope
}

// authorized returns a shallow copy of a request with the given Authorization header, or with none.
func authorized(req *http.Request, header string) *http.Request {
	out := *req
	out.Header = make(http.Header, len(req.Header)+1)
	maps.Copy(out.Header, req.Header)
	if header == "" {
		delete(out.Header, "Authorization")
	} else {
		out.Header["Authorization"] = []string{header}
	}
	return &out
}

// again is authorized for a request whose body has been read.
func again(req *http.Request, header string) (*http.Request, error) {
	out := authorized(req, header)
	if req.Body == nil || req.Body == http.NoBody {
		return out, nil
	}
	if req.GetBody == nil {
		return nil, errors.New("the token was replaced, but the request cannot be sent again")
	}
	var err error
	out.Body, err = req.GetBody()
	return out, err
}

// afterRejection returns the token to try after a 401. If the rejected one was
// fresh, only a token that someone else has stored since is worth a try.
func (c *Credential) afterRejection(ctx context.Context, sent *held, fresh bool) (*held, error) {
	if !fresh || !sent.valid() {
		return c.replace(ctx, need{stale: sent.Access, rejected: true})
	}
	err := c.amend(ctx, func(rec *record, now *held) error {
		if now.Access != sent.Access || !c.owns(rec.Session) {
			return nil
		}
		return c.reject(rec)
	})
	if err != nil {
		return nil, err
	}
	return c.current(ctx)
}

// stepUp returns a token that may have the scopes which the server missed, or notes them for the next login.
func (c *Credential) stepUp(ctx context.Context, sent *held, scopes []string) (*held, error) {
	verdict := &LoginRequiredError{Server: c.agent.Name, Reason: lacks(scopes), StepUp: true}
	replaced := false
	err := c.amend(ctx, func(rec *record, now *held) error {
		var have []string
		if c.owns(rec.Session) {
			have = rec.Session.Scopes
		}
		wider := widens(have, scopes)
		if replaced = now.Access != sent.Access && !wider; replaced {
			return nil
		}
		if browserless(c.agent.Config) && wider {
			sent = now
			return nil
		}
		// After a logout there is nothing to add to, and no file may come back.
		if browserless(c.agent.Config) || now.Access == "" || rec.StepUp && !widens(rec.Wanted, scopes) {
			return verdict
		}
		rec.Wanted, rec.StepUp = union(rec.Wanted, have, scopes), true
		return c.conclude(rec, verdict)
	})
	switch {
	case err != nil:
		return nil, err
	case replaced:
		return c.current(ctx)
	}
	return c.replace(ctx, need{stale: sent.Access, scopes: scopes})
}

// clearRejection notes that the server takes the token after all. If that fails, the next request tries again.
func (c *Credential) clearRejection(ctx context.Context) {
	_ = c.amend(ctx, func(rec *record, now *held) error {
		if !now.rejected {
			return nil
		}
		delete(rec.Rejections, digest(c.agent.URL))
		defer c.adopt(rec)
		return c.slot.save(rec)
	})
}

// amend calls change with the locked record and the token that it gives.
func (c *Credential) amend(ctx context.Context, change func(*record, *held) error) error {
	err := c.slot.locked(ctx, func(rec *record) error { return change(rec, c.adopt(rec)) })
	if _, final := errors.AsType[*LoginRequiredError](err); final || err == nil {
		return err
	}
	return &UnavailableError{Err: err}
}
