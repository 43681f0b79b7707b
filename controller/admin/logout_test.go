package admin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/hack/issuer"
)

func TestRemovingAnEntryRevokesItsLoginWithItsHeaders(t *testing.T) {
	// The server and the revocation endpoint share an origin, behind a proxy that requires a header.
	routes := http.NewServeMux()
	origin := httptest.NewServer(routes)
	defer origin.Close()
	authority := issuer.Start(issuer.Options{
		EditMetadata: func(meta *oauthex.AuthServerMeta) { meta.RevocationEndpoint = origin.URL + "/revoke" },
	})
	defer authority.Close()
	routes.Handle("/", authority.Protect(faulty.New(faulty.Options{})))
	revoked := make(chan struct{}, 2)
	routes.HandleFunc("/revoke", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Tenant") != "blue" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		revoked <- struct{}{}
	})

	reg := newRegistry(t)
	entry := fmt.Appendf(nil, `{"url":"%s/mcp","auth":"oauth","headers":{"X-Tenant":"blue"}}`, origin.URL)
	saved, err := reg.Set(t.Context(), "docs", entry)
	if err != nil {
		t.Fatal(err)
	}
	pending, err := reg.BeginLogin(t.Context(), saved.Config, "docs")
	if err != nil {
		t.Fatal(err)
	}
	redirect, err := authority.Approve(pending.URL)
	if err != nil {
		t.Fatal(err)
	}
	if err := reg.FinishLogin(t.Context(), saved.Config, "docs", redirect); err != nil {
		t.Fatal(err)
	}

	saved, err = reg.Unset(t.Context(), "docs")
	if err != nil {
		t.Fatal(err)
	}
	if len(revoked) == 0 || len(saved.Warnings) > 0 {
		t.Errorf("%d tokens were revoked, with the warnings %q", len(revoked), saved.Warnings)
	}
}
