// Package issuer is a strict OAuth authorization server for tests and
// benchmarks, with a middleware that demands its tokens. Its refresh tokens
// rotate, and a second use of one ends the whole grant.
//
//	auth := issuer.Start(issuer.Options{Lifetime: 2 * time.Second})
//	defer auth.Close()
//	server := httptest.NewServer(auth.Protect(mcpHandler))
//	// Run "mcp login", and give the URL that it prints to Approve.
//	redirect, err := auth.Approve(url)
//	// Run "mcp login --code" with redirect.
package issuer

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// Options shape an Issuer. The zero value is one that registers any client.
type Options struct {
	// Lifetime of access tokens, in whole seconds. The default is an hour.
	Lifetime time.Duration
	// Path is the path of the issuer's identifier, such as "/tenant".
	Path string
	// MetadataPath is where the metadata is served. The default is that of RFC 8414.
	MetadataPath string
	// EditMetadata changes the metadata before it is served.
	EditMetadata func(*oauthex.AuthServerMeta)
	// Clients are the pre-registered clients, by id.
	Clients map[string]Client
	// NoRefresh leaves out refresh tokens.
	NoRefresh bool
	// TLS, if set, makes the issuer use HTTPS, with httptest's certificate unless it has its own.
	TLS *tls.Config
}

// Client is a pre-registered client. With neither a secret nor a key it is public.
type Client struct {
	Secret string
	// Key verifies its private_key_jwt assertions.
	Key crypto.PublicKey
}

// Stats count what an Issuer has seen.
type Stats struct {
	Registrations int
	// TokenRequests counts all, also those during an outage.
	TokenRequests int
	// Logins, Refreshes and Grants count the tokens given for a code, for a refresh token, and with no browser.
	Logins, Refreshes, Grants int
	// Reuses counts refresh tokens that came a second time.
	Reuses      int
	Revocations int
}

// Issuer is a running authorization server, which is also an identity provider for cross-app access.
type Issuer struct {
	// URL is the issuer's identifier.
	URL string

	options Options
	server  *httptest.Server

	// mu guards the fields below.
	mu         sync.Mutex
	clients    map[string]Client
	codes      map[string]*grant
	assertions map[string]*grant
	access     map[string]accessToken
	refresh    map[string]*refreshToken
	idToken    string
	required   []string
	outage     bool
	onToken    func()
	issued     []string
	stats      Stats
}

// grant is one consent, shared by all the tokens that descend from it.
type grant struct {
	client, resource, redirect, challenge string
	scopes                                []string
	revoked                               bool
}

type accessToken struct {
	*grant
	expires time.Time
}

type refreshToken struct {
	*grant
	spent bool
}

// Start runs an Issuer on a loopback port.
func Start(options Options) *Issuer {
	options.Lifetime = cmp.Or(options.Lifetime, time.Hour)
	i := &Issuer{
		options: options, clients: map[string]Client{}, codes: map[string]*grant{}, assertions: map[string]*grant{},
		access: map[string]accessToken{}, refresh: map[string]*refreshToken{},
	}
	maps.Copy(i.clients, options.Clients)
	mux := http.NewServeMux()
	metadataPath := cmp.Or(options.MetadataPath, "/.well-known/oauth-authorization-server"+options.Path)
	mux.HandleFunc("GET "+metadataPath, i.serveMetadata)
	mux.HandleFunc("POST "+options.Path+"/register", i.serveRegister)
	mux.HandleFunc("GET "+options.Path+"/authorize", i.serveAuthorize)
	mux.HandleFunc("POST "+options.Path+"/token", i.serveToken)
	mux.HandleFunc("POST "+options.Path+"/revoke", i.serveRevoke)
	i.server = httptest.NewUnstartedServer(mux)
	i.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	i.server.TLS = options.TLS
	if options.TLS != nil {
		i.server.StartTLS()
	} else {
		i.server.Start()
	}
	i.URL = i.server.URL + options.Path
	return i
}

// Close stops the Issuer.
func (i *Issuer) Close() { i.server.Close() }

func (i *Issuer) locked(do func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	do()
}

// Stats returns the counts so far.
func (i *Issuer) Stats() (stats Stats) {
	i.locked(func() { stats = i.stats })
	return stats
}

// Issued returns every token, code and secret given out so far, to look for in output.
func (i *Issuer) Issued() (all []string) {
	i.locked(func() { all = slices.Clone(i.issued) })
	return all
}

// SetOutage makes the token and revocation endpoints answer 503, or work again.
func (i *Issuer) SetOutage(down bool) { i.locked(func() { i.outage = down }) }

// SetClient adds or replaces a client, as when its secret is rotated.
func (i *Issuer) SetClient(id string, client Client) { i.locked(func() { i.clients[id] = client }) }

// ForgetClients drops every client.
func (i *Issuer) ForgetClients() { i.locked(func() { clear(i.clients) }) }

// SetIDToken sets the one ID token that is exchanged for an ID-JAG.
func (i *Issuer) SetIDToken(token string) { i.locked(func() { i.idToken = token }) }

// RequireScopes makes Protect demand these scopes from now on.
func (i *Issuer) RequireScopes(scopes ...string) { i.locked(func() { i.required = scopes }) }

// OnToken sets a function that runs after each token request has taken effect and before it is answered.
func (i *Issuer) OnToken(hook func()) { i.locked(func() { i.onToken = hook }) }

// RevokeAccessTokens ends every access token. Refresh tokens stay good.
func (i *Issuer) RevokeAccessTokens() { i.locked(func() { clear(i.access) }) }

// RevokeAll ends every token, so that a refresh is refused.
func (i *Issuer) RevokeAll() {
	i.locked(func() {
		clear(i.access)
		clear(i.refresh)
	})
}

// mint needs mu.
func (i *Issuer) mint(kind string) string {
	secret := kind + "-" + rand.Text()
	i.issued = append(i.issued, secret)
	return secret
}

func (i *Issuer) serveMetadata(w http.ResponseWriter, _ *http.Request) {
	meta := oauthex.AuthServerMeta{
		Issuer: i.URL, AuthorizationEndpoint: i.URL + "/authorize", TokenEndpoint: i.URL + "/token",
		RegistrationEndpoint: i.URL + "/register", RevocationEndpoint: i.URL + "/revoke",
		ResponseTypesSupported: []string{"code"}, CodeChallengeMethodsSupported: []string{"S256"},
		TokenEndpointAuthMethodsSupported: []string{
			"none", "client_secret_basic", "client_secret_post", "private_key_jwt",
		},
		AuthorizationResponseIssParameterSupported: true,
	}
	if i.options.EditMetadata != nil {
		i.options.EditMetadata(&meta)
	}
	reply(w, http.StatusOK, meta)
}

func (i *Issuer) serveRegister(w http.ResponseWriter, r *http.Request) {
	var asked oauthex.ClientRegistrationMetadata
	if json.UnmarshalRead(r.Body, &asked) != nil || len(asked.RedirectURIs) == 0 || asked.ApplicationType == "" {
		reply(w, http.StatusBadRequest, answer{Error: "invalid_client_metadata"})
		return
	}
	registered := struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret,omitempty"`
		Method string `json:"token_endpoint_auth_method"`
	}{Method: asked.TokenEndpointAuthMethod}
	i.locked(func() {
		i.stats.Registrations++
		registered.ID = fmt.Sprintf("client-%d", i.stats.Registrations)
		if registered.Method != "none" {
			registered.Secret = i.mint("secret")
		}
		i.clients[registered.ID] = Client{Secret: registered.Secret}
	})
	reply(w, http.StatusCreated, registered)
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body)
}
