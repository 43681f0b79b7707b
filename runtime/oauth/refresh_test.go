package oauth

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/openclaw-go/openclaw-mcp/hack/issuer"
)

func TestRefreshIsDueAtThreeQuartersOfAnyLifetime(t *testing.T) {
	t.Parallel()
	start := time.Unix(1000, 0)
	for lifetime, want := range map[time.Duration]time.Duration{time.Second: 750 * time.Millisecond, time.Hour: 45 * time.Minute} {
		equal(t, "due", token{IssuedAt: start, ExpiresAt: start.Add(lifetime)}.refreshAt().Sub(start), want)
	}
	equal(t, "due with no lifetime", token{IssuedAt: start}.refreshAt(), time.Time{})

	c := setUp(t, issuer.Options{}).login()
	equal(t, "lead", c.ExpiresAt().Sub(c.RefreshAt()).Round(time.Minute), 15*time.Minute)
}

func TestA401RefreshesOnceForAllCallers(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	f.login()
	shared := []*Credential{f.open(), f.open()}
	f.issuer.RevokeAccessTokens()
	var calls errgroup.Group
	for i := range 32 {
		calls.Go(func() error { return f.call(shared[i%2]) })
	}
	f.must(calls.Wait())
	equal(t, "refreshes", f.issuer.Stats().Refreshes, 1)
	equal(t, "requests that ran", f.ran.Load(), 32)
}

func TestAnotherProcessesTokenIsAdopted(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	first, second, third, fourth := f.login(), f.open(), f.open(), f.open()
	f.must(first.Refresh(t.Context()))
	f.must(second.Refresh(t.Context()))
	third.Sync()
	equal(t, "refreshes", f.issuer.Stats().Refreshes, 1)
	equal(t, "token after Refresh", second.cached.Load().Access, first.cached.Load().Access)
	equal(t, "token after Sync", third.cached.Load().Access, first.cached.Load().Access)

	f.issuer.RevokeAccessTokens()
	f.must(f.call(fourth))
	equal(t, "refreshes once the adopted token is refused too", f.issuer.Stats().Refreshes, 2)
}

func TestRequestsDoNotTouchTheStore(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	c := f.login()
	f.must(os.RemoveAll(string(f.store.State)))
	f.must(f.call(c))
	c.Sync()
	f.wantLogin(f.call(c), "not logged in")
	equal(t, "requests that ran", f.ran.Load(), 1)
}

func TestAnOutageKeepsTheTokens(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	var outcomes []error
	f.server.OnRefresh = func(err error) { outcomes = append(outcomes, err) }
	c := f.login()
	f.issuer.SetOutage(true)
	f.wantUnavailable(c.Refresh(t.Context()), "status 503")
	f.must(f.call(c))

	f.expire()
	c = f.open()
	f.wantUnavailable(f.call(c), "status 503")
	equal(t, "state", f.status().State, StateAuthorized)
	equal(t, "requests that ran", f.ran.Load(), 1)

	failed := c.failedAt
	f.issuer.SetOutage(false)
	f.must(f.call(c))
	equal(t, "paced", time.Since(failed) >= minRetryInterval, true)
	equal(t, "reported outcomes", len(outcomes) == 3 && outcomes[1] != nil && outcomes[2] == nil, true)
}

func TestOnlyAnExplicitAnswerIsARefusal(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status  int
		body    string
		refusal bool
	}{
		{400, `{"error":"invalid_grant"}`, true},
		{401, `{"error":"invalid_client"}`, true},
		{200, `{"error":"bad_refresh_token"}`, true},
		{400, `{"error":"temporarily_unavailable"}`, false},
		{500, `{"error":"invalid_grant"}`, false},
		{429, `{"error":"rate_limited"}`, false},
		{403, `<html>blocked</html>`, false},
		{200, `<html>sign in to the Wi-Fi</html>`, false},
		{200, `{}`, false},
	} {
		f := setUp(t, issuer.Options{})
		f.login()
		endpoint := f.listen(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(c.status)
			w.Write([]byte(c.body))
		}))
		f.edit(func(rec *record) { rec.Session.Authority.TokenURL = endpoint })
		if err := f.open().Refresh(t.Context()); c.refusal {
			f.wantLogin(err, "could not be refreshed")
		} else {
			f.wantUnavailable(err, "")
		}
		equal(t, c.body+" needs a login", f.status().RequiresAuthorization, c.refusal)
	}
}

func TestARefusalParksEveryProcessUntilALogin(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	c, other := f.login(), f.open()
	f.issuer.RevokeAll()
	f.wantLogin(f.call(c), "invalid_grant")
	asked := f.issuer.Stats().TokenRequests
	f.edit(func(rec *record) { rec.Refusal.At = time.Now().Add(-2 * RefusalHold) })
	f.wantLogin(f.call(other), "invalid_grant")
	f.wantLogin(f.openErr(), "invalid_grant")
	equal(t, "token requests", f.issuer.Stats().TokenRequests, asked)

	f.login()
	f.must(f.call(c))
}

func TestAServerThatRejectsFreshTokensCausesNoRefreshLoop(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	var broken atomic.Bool
	healthy := f.protected()
	f.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if broken.Load() {
			r.Header.Del("Authorization")
		}
		healthy.ServeHTTP(w, r)
	}))
	c := f.login()
	broken.Store(true)
	for range 3 {
		f.wantLogin(f.call(c), "rejects the access token")
	}
	equal(t, "refreshes", f.issuer.Stats().Refreshes, 1)

	age := func(by time.Duration) {
		f.edit(func(rec *record) { rec.Rejections[digest(f.server.URL)].At = time.Now().Add(-by) })
	}
	age(RefusalHold - time.Minute)
	f.wantLogin(f.openErr(), "rejects the access token")
	verdict, _ := errors.AsType[*LoginRequiredError](f.openErr())
	equal(t, "retry in", time.Until(verdict.RetryAt).Round(time.Minute), time.Minute)
	age(RefusalHold + time.Second)
	broken.Store(false)
	f.must(f.call(f.open()))
	equal(t, "state once the server has mended", f.status().State, StateAuthorized)
}

func TestSendLimit(t *testing.T) {
	t.Parallel()
	for _, refusals := range []int32{MaxSends - 1, MaxSends} {
		f := setUp(t, issuer.Options{})
		var (
			rival atomic.Pointer[Credential]
			sends atomic.Int32
		)
		healthy := f.protected()
		f.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if c := rival.Load(); c != nil && sends.Add(1) <= refusals {
				f.issuer.RevokeAccessTokens()
				_ = c.Refresh(r.Context())
			}
			healthy.ServeHTTP(w, r)
		}))
		rival.Store(f.login())
		if err := f.call(f.open()); refusals < MaxSends {
			f.must(err)
		} else {
			f.wantUnavailable(err, "several tokens")
		}
		equal(t, "sends", sends.Load(), MaxSends)
	}
}

func TestATokenWithNoRefreshTokenServesUntilItEnds(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{NoRefresh: true})
	c := f.login()
	equal(t, "RefreshAt", c.RefreshAt(), time.Time{})
	f.must(c.Refresh(t.Context()))
	f.must(f.call(c))
	f.issuer.RevokeAll()
	f.wantLogin(f.call(c), "rejects the access token")

	f.login()
	f.expire()
	f.wantLogin(f.openErr(), "no refresh token")
	equal(t, "state", f.status().State, StateRequiresAuthorization)
}

func TestInsufficientScopeAsksForTheUnion(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	f.issuer.RequireScopes("read")
	c := f.login()
	f.issuer.RequireScopes("write")
	equal(t, "StepUp", f.wantLogin(f.call(c), `the scope "write"`), true)
	equal(t, "state", f.status().State, StateRequiresAuthorization)

	file := f.store.Files(f.server.Name, f.server.URL, f.server.Config)[0]
	before, _ := os.Stat(file)
	f.wantLogin(f.call(c), `the scope "write"`)
	after, _ := os.Stat(file)
	equal(t, "file untouched by a repeat", os.SameFile(before, after), true)

	f.issuer.RequireScopes("read")
	f.must(f.call(f.open()))
	equal(t, "scope", param(f.begin().URL, "scope"), "read write")
	f.login()
	f.issuer.RequireScopes("read", "write")
	f.must(f.call(c))
	equal(t, "state after the login", f.status().State, StateAuthorized)
}

func TestCancellationLosesNoRotatedToken(t *testing.T) {
	f := setUp(t, issuer.Options{})
	c := f.login()
	arrived, release := f.holdTokens()
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-arrived; cancel() }()
	if err := c.Refresh(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("Refresh = %v, want a cancellation", err)
	}
	release()
	Settle()
	f.must(f.open().Refresh(t.Context()))
	equal(t, "stats", f.issuer.Stats(), issuer.Stats{Registrations: 1, TokenRequests: 3, Logins: 1, Refreshes: 2})
}

func TestATokenThatCannotBeStoredIsNotLost(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	c := f.login()
	file := f.store.Files(f.server.Name, f.server.URL, f.server.Config)[0]
	// A folder in the file's place fails the write, even for root.
	f.issuer.OnToken(func() { _, _ = os.Rename(file, file+".aside"), os.Mkdir(file, 0o700) })
	for range 2 {
		f.wantUnavailable(c.Refresh(t.Context()), "store the new token")
		f.must(errors.Join(os.Remove(file), os.Rename(file+".aside", file)))
		c.Sync()
	}
	f.issuer.OnToken(nil)
	f.must(c.Refresh(t.Context()))
	f.must(f.open().Refresh(t.Context()))
	equal(t, "reuses", f.issuer.Stats().Reuses, 0)
}

func TestARefreshCannotUndoALogout(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	c := f.login()
	arrived, release := f.holdTokens()
	var both errgroup.Group
	both.Go(func() error { return c.Refresh(t.Context()) })
	<-arrived
	started := make(chan struct{})
	both.Go(func() error {
		close(started)
		_, err := f.store.Logout(t.Context(), f.server)
		return err
	})
	<-started
	release()
	f.must(both.Wait())

	f.wantLogin(f.call(c), "not logged in")
	f.wantLogin(c.Refresh(t.Context()), "not logged in")
	equal(t, "status", f.status(), Status{State: StateUnauthenticated})
	equal(t, "requests that ran", f.ran.Load(), 0)
}

func TestOnSecretHearsOfEverySecret(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	var (
		mu    sync.Mutex
		heard []string
	)
	f.server.OnSecret = func(secret string) {
		mu.Lock()
		defer mu.Unlock()
		heard = append(heard, secret)
	}
	c := f.login()
	f.must(c.Refresh(t.Context()))
	quiet, err := f.store.Open(t.Context(), Server{Name: f.server.Name, URL: f.server.URL, Base: f.server.Base})
	f.must(err)
	f.must(quiet.Refresh(t.Context()))
	c.Sync()
	for _, secret := range f.issuer.Issued() {
		equal(t, "heard of "+secret, slices.Contains(heard, secret), true)
	}
}

func TestAnAnswerWithNoUsableLifetimeOrNewRefreshTokenKeepsServing(t *testing.T) {
	t.Parallel()
	for _, body := range []string{`{"access_token":"next"}`, `{"access_token":"next","expires_in":-1}`} {
		f := setUp(t, issuer.Options{})
		kept := f.login().cached.Load().Refresh
		endpoint := f.listen(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Write([]byte(body))
		}))
		f.edit(func(rec *record) { rec.Session.Authority.TokenURL = endpoint })
		f.must(f.open().Refresh(t.Context()))
		c := f.open()
		equal(t, "RefreshAt", c.RefreshAt(), time.Time{})
		equal(t, "refresh token", c.cached.Load().Refresh, kept)
	}
}
