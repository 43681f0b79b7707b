package oauth

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"time"
)

// MaxSends limits how often one request is sent. A request is sent again only after the server has refused its token.
// It is sent more than twice only if other processes replace the token meanwhile, or the scope must grow as well.
const MaxSends = 4

// Transport returns a RoundTripper that adds the access token to requests for the server's origin, and removes
// Authorization from all others. Its own errors are *LoginRequiredError and *UnavailableError.
func (c *Credential) Transport(next http.RoundTripper) http.RoundTripper {
	return &transport{credential: c, next: next}
}

type transport struct {
	credential *Credential
	next       http.RoundTripper
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !SameOrigin(req.URL, t.credential.client.serverURL) {
		return t.next.RoundTrip(withAuthorization(req, ""))
	}
	cached, err := t.credential.currentToken(req.Context())
	if err != nil {
		closeBody(req)
		return nil, err
	}
	return t.sendWithRetries(req, cached)
}

// sendWithRetries sends a request with a token, and again with a better one each time the server refuses it.
func (t *transport) sendWithRetries(req *http.Request, cached *cachedToken) (*http.Response, error) {
	ctx := req.Context()
	attempt := withAuthorization(req, cached.header)
	var firstRefusedAt time.Time
	for sends := 1; ; sends++ {
		resp, err := t.next.RoundTrip(attempt)
		if err != nil {
			return nil, err
		}
		demand, refused := tokenRefused(resp)
		if !refused {
			if cached.rejected && resp.StatusCode < http.StatusBadRequest {
				t.credential.clearRejection(ctx)
			}
			return resp, nil
		}

		_ = resp.Body.Close()
		if sends == 1 {
			firstRefusedAt = time.Now()
		}
		if sends == MaxSends {
			return nil, &UnavailableError{Err: errors.New("the server turned down each of several tokens")}
		}
		if demand.errorCode == insufficientScope {
			cached, err = t.credential.tokenAfterScopeDemand(ctx, cached, demand.scopes)
		} else {
			cached, err = t.credential.tokenAfterRejection(ctx, cached, firstRefusedAt)
		}
		if err != nil {
			return nil, err
		}
		attempt, err = retryRequest(req, cached.header)
		if err != nil {
			return nil, &UnavailableError{Err: err}
		}
	}
}

// tokenRefused reports whether a response blames the token, which means that the request did not run.
func tokenRefused(resp *http.Response) (demand challenge, refused bool) {
	switch resp.StatusCode {
	case http.StatusUnauthorized:
		return parseChallenge(resp.Header), true
	case http.StatusForbidden:
		demand = parseChallenge(resp.Header)
		return demand, demand.errorCode == insufficientScope
	}
	return challenge{}, false
}

// withAuthorization returns a shallow copy of a request that has the given Authorization header, or none for "".
func withAuthorization(req *http.Request, header string) *http.Request {
	copied := *req
	copied.Header = make(http.Header, len(req.Header)+1)
	maps.Copy(copied.Header, req.Header)
	if header == "" {
		delete(copied.Header, "Authorization")
	} else {
		copied.Header["Authorization"] = []string{header}
	}
	return &copied
}

// retryRequest is like withAuthorization, but also replaces the body, which the first attempt has consumed.
func retryRequest(req *http.Request, header string) (*http.Request, error) {
	retry := withAuthorization(req, header)
	if req.Body == nil || req.Body == http.NoBody {
		return retry, nil
	}
	if req.GetBody == nil {
		return nil, errors.New("the token was replaced, but the request cannot be sent again")
	}
	body, err := req.GetBody()
	if err != nil {
		return nil, err
	}
	retry.Body = body
	return retry, nil
}

// tokenAfterRejection returns the token to try after the server has answered sent with 401.
func (c *Credential) tokenAfterRejection(
	ctx context.Context, sent *cachedToken, firstRefusedAt time.Time,
) (*cachedToken, error) {
	fresh := sent.IssuedAt.After(firstRefusedAt) && sent.valid()
	if !fresh {
		return c.replaceToken(ctx, renewRequest{staleAccess: sent.Access, rejected: true})
	}
	// The token was issued after the request's first refusal, so another renewal would not help.
	// Only a token that someone else has stored since is worth trying.
	err := c.withRecord(ctx, func(rec *record, cached *cachedToken) error {
		if cached.Access != sent.Access || !c.owns(rec.Session) {
			return nil
		}
		return c.recordRejection(rec)
	})
	if err != nil {
		return nil, err
	}
	return c.currentToken(ctx)
}

// tokenAfterScopeDemand returns the token to try after the server has found that sent lacks scopes.
// If only a person can grant them, it stores them for the next login and returns a *LoginRequiredError.
func (c *Credential) tokenAfterScopeDemand(
	ctx context.Context, sent *cachedToken, demanded []string,
) (*cachedToken, error) {
	// renewal stays nil if the stored token is worth trying as it is.
	var renewal *renewRequest
	err := c.withRecord(ctx, func(rec *record, cached *cachedToken) error {
		var requested []string
		if c.owns(rec.Session) {
			requested = rec.Session.Scopes
		}
		alreadyRequested := !addsScopes(requested, demanded)
		if alreadyRequested && cached.Access != sent.Access {
			// Someone else has replaced the token, and has asked for these scopes.
			return nil
		}
		if !alreadyRequested && browserless(c.client.Config) {
			renewal = &renewRequest{staleAccess: cached.Access, missingScopes: demanded}
			return nil
		}

		failure := c.client.stepUpRequired(missingScopeReason(demanded))
		// After a logout there is no login to widen, and the deleted file must not come back.
		loggedOut := cached.Access == ""
		alreadyStored := rec.StepUp && !addsScopes(rec.WantedScopes, demanded)
		if browserless(c.client.Config) || loggedOut || alreadyStored {
			return failure
		}
		rec.WantedScopes = mergeScopes(rec.WantedScopes, requested, demanded)
		rec.StepUp = true
		return c.saveAndFail(rec, failure)
	})
	if err != nil {
		return nil, err
	}
	if renewal == nil {
		return c.currentToken(ctx)
	}
	return c.replaceToken(ctx, *renewal)
}

// clearRejection deletes the stored rejection of a server that has accepted the token after all.
// A failure is ignored, since the next request tries again.
func (c *Credential) clearRejection(ctx context.Context) {
	_ = c.withRecord(ctx, func(rec *record, cached *cachedToken) error {
		if !cached.rejected {
			return nil
		}
		rec.deleteRejection(c.client.URL)
		return c.saveAndCache(rec)
	})
}

// withRecord locks and reads the record, updates the cache from it, and calls use with both.
// Any error other than a *LoginRequiredError is returned as an *UnavailableError.
func (c *Credential) withRecord(ctx context.Context, use func(*record, *cachedToken) error) error {
	err := c.file.withLock(ctx, func(rec *record) error {
		cached := c.updateCache(rec)
		return use(rec, cached)
	})
	if isTemporary(err) {
		return &UnavailableError{Err: err}
	}
	return err
}
