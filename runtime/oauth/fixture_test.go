package oauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/hack/issuer"
	"github.com/openclaw-go/openclaw-mcp/runtime/secrets"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// fixture is an issuer, a server that echoes request bodies behind it, and an empty store.
type fixture struct {
	*testing.T
	issuer *issuer.Issuer
	store  Store
	server Server
	// ran counts the requests that got past the token check.
	ran *atomic.Int32
}

func setUp(t *testing.T, options issuer.Options) *fixture {
	t.Helper()
	dir := t.TempDir()
	f := &fixture{T: t, issuer: issuer.Start(options), store: Store{State: statedir.In(dir), OpenClawStateDir: dir}, ran: new(atomic.Int32)}
	t.Cleanup(f.issuer.Close)
	f.server = Server{Name: "docs", Secrets: secrets.Resolver{State: f.store.State}, Config: spec.OAuth{Grant: spec.AuthorizationCode}}
	// A transport of its own, since httptest closes the default one's idle connections under parallel tests.
	base := new(http.Transport)
	t.Cleanup(base.CloseIdleConnections)
	f.server.Base = base
	f.serve(f.protected())
	return f
}

func (f *fixture) protected() http.Handler {
	return f.issuer.Protect(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.ran.Add(1)
		body, _ := io.ReadAll(r.Body)
		w.Write(body)
	}))
}

func (f *fixture) listen(handler http.Handler) string {
	server := httptest.NewServer(handler)
	f.Cleanup(server.Close)
	return server.URL
}

// serve points the fixture at a new server.
func (f *fixture) serve(handler http.Handler) { f.server.URL = f.listen(handler) + "/mcp" }

// sibling returns a fixture for another entry with the same store and issuer.
func (f *fixture) sibling(name string) *fixture {
	other := *f
	other.server.Name = name
	return &other
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) begin() *Login {
	f.Helper()
	login, err := f.store.BeginLogin(f.Context(), f.server)
	f.must(err)
	return login
}

func (f *fixture) approve(login *Login) string {
	f.Helper()
	redirect, err := f.issuer.Approve(login.URL)
	f.must(err)
	return redirect
}

func (f *fixture) login() *Credential {
	f.Helper()
	f.must(f.store.FinishLogin(f.Context(), f.server, f.approve(f.begin())))
	return f.open()
}

func (f *fixture) logout() Logout {
	f.Helper()
	result, err := f.store.Logout(f.Context(), f.server)
	f.must(err)
	return result
}

func (f *fixture) open() *Credential {
	f.Helper()
	c, err := f.store.Open(f.Context(), f.server)
	f.must(err)
	return c
}

func (f *fixture) openErr() error {
	_, err := f.store.Open(f.Context(), f.server)
	return err
}

func (f *fixture) status() Status {
	return f.store.Status(f.server.Name, f.server.URL, f.server.Config)
}

func (f *fixture) call(c *Credential) error { return call(f.Context(), c) }

// call fails unless the server echoes its request.
func call(ctx context.Context, c *Credential) error {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, c.client.URL, strings.NewReader("payload"))
	req.Header.Set("Authorization", "Bearer static")
	resp, err := (&http.Client{Transport: c.Transport(c.client.Base)}).Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); string(body) != "payload" {
		return fmt.Errorf("status %d, body %q", resp.StatusCode, body)
	}
	return nil
}

// edit changes the stored record, as the passing of time would.
func (f *fixture) edit(change func(*record)) {
	f.Helper()
	place := f.store.recordFile(f.server.Name, f.server.URL, f.server.Config)
	f.must(place.withLock(f.Context(), func(rec *record) error {
		change(rec)
		return place.save(rec)
	}))
}

func (f *fixture) expire() {
	f.edit(func(rec *record) { rec.Session.Token.ExpiresAt = time.Now().Add(-time.Second) })
}

// wantError also checks that the error holds nothing which the issuer gave out.
func (f *fixture) wantError(err error, text string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		f.Fatalf("error = %v, want one with %q", err, text)
	}
	for _, secret := range f.issuer.Issued() {
		if strings.Contains(err.Error(), secret) {
			f.Fatalf("error reveals a secret: %v", err)
		}
	}
}

func (f *fixture) wantLogin(err error, reason string) (stepUp bool) {
	f.Helper()
	f.wantError(err, reason)
	f.wantError(err, "run: openclaw mcp login "+f.server.Name)
	verdict, ok := errors.AsType[*LoginRequiredError](err)
	if !ok {
		f.Fatalf("error is %T, want *LoginRequiredError", err)
	}
	return verdict.StepUp
}

func (f *fixture) wantUnavailable(err error, cause string) {
	f.Helper()
	f.wantError(err, cause)
	_, unavailable := errors.AsType[*UnavailableError](err)
	if _, login := errors.AsType[*LoginRequiredError](err); login || !unavailable {
		f.Fatalf("error = %v, want only an *UnavailableError", err)
	}
}

// holdTokens makes the issuer act on token requests but not answer them until release is called.
func (f *fixture) holdTokens() (arrived <-chan struct{}, release func()) {
	seen := make(chan struct{}, 64)
	gate, release := context.WithCancel(f.Context())
	f.issuer.OnToken(func() {
		seen <- struct{}{}
		<-gate.Done()
	})
	return seen, release
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s = %+v, want %+v", what, got, want)
	}
}
