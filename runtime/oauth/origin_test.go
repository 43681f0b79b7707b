package oauth

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/openclaw-go/openclaw-mcp/hack/issuer"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

func TestTheTokenDoesNotFollowARedirectToAnotherOrigin(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	seen := make(chan string, 1)
	// Another port of the same host, to which net/http would pass Authorization on.
	elsewhere := f.listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r.Header.Get("Authorization")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	f.serve(f.issuer.Protect(http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect)))
	f.wantError(f.call(f.login()), "status 401")
	equal(t, "Authorization elsewhere", <-seen, "")
	equal(t, "refreshes", f.issuer.Stats().Refreshes, 0)
}

func TestATokenRequestDoesNotFollowARedirectToAnotherOrigin(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	f.login()
	endpoint := f.listen(http.RedirectHandler(f.issuer.URL+"/token", http.StatusTemporaryRedirect))
	f.edit(func(rec *record) { rec.Session.Authority.TokenURL = endpoint })
	f.wantUnavailable(f.open().Refresh(t.Context()), "another origin")
	equal(t, "token requests", f.issuer.Stats().TokenRequests, 1)
}

func TestDiscoverySendsConfiguredHeadersToTheServerAlone(t *testing.T) {
	t.Parallel()
	f := setUp(t, issuer.Options{})
	var leaks atomic.Int32
	elsewhere := f.listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Gate") != "" || r.Referer() != "" {
			leaks.Add(1)
		}
		_, _ = io.WriteString(w, resourceDocument("http://"+r.URL.RawQuery, f.issuer.URL))
	}))
	f.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Gate") == "pass" && r.Header.Get("Authorization") == "" && r.Method == http.MethodGet {
			http.Redirect(w, r, elsewhere+"?"+r.Host, http.StatusFound)
		}
	}))
	f.server.Headers = map[string]spec.Value{"X-Gate": f.stash("gate", "pass"), "authorization": {Text: "Bearer static"}}
	f.login()
	equal(t, "leaks", leaks.Load(), 0)
}

func TestEveryStepUsesTheClientCertificate(t *testing.T) {
	t.Parallel()
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	equal(t, "error", err, nil)
	certificate, _ := x509.ParseCertificate(der)
	demand := &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	demand.ClientCAs.AddCert(certificate)

	f := setUp(t, issuer.Options{TLS: demand})
	server := httptest.NewUnstartedServer(f.protected())
	server.TLS, server.Config.ErrorLog = demand, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	anonymous := server.Client().Transport.(*http.Transport)
	f.server.URL, f.server.Base = server.URL+"/mcp", anonymous
	_, err = f.store.BeginLogin(t.Context(), f.server)
	f.wantError(err, "request to")

	known := anonymous.Clone()
	known.TLSClientConfig.Certificates = []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}
	f.server.Base = known
	c := f.login()
	f.must(c.Refresh(t.Context()))
	f.must(f.call(c))
	equal(t, "logout", f.logout(), Logout{Cleared: true, Revoked: true})
}
