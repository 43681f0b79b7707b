package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/openclaw-go/openclaw-mcp/runtime/secrets"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// The pre-registered client that every vendor mock knows.
const (
	appID     = "app"
	appSecret = "app-secret"
)

// reply is an HTTP answer with a JSON body.
type reply struct {
	status int
	body   string
}

func oauthError(code, description string) *reply {
	return &reply{http.StatusBadRequest, fmt.Sprintf(`{"error":%q,"error_description":%q}`, code, description)}
}

// vendor describes an MCP server and its issuer, under their real addresses. A hook that returns nil accepts.
type vendor struct {
	serverURL string
	// resource is the server's metadata, or nil if it publishes none.
	resource *oauthex.ProtectedResourceMetadata
	// metadata is the issuer's, and is served at each of metadataURLs.
	metadata     oauthex.AuthServerMeta
	metadataURLs []string
	// documents are served by address, beside the metadata.
	documents map[string]oauthex.AuthServerMeta
	// iss, if set, is sent with the redirect.
	iss string

	checkRegistration  func(oauthex.ClientRegistrationMetadata) *reply
	checkAuthorization func(query url.Values) *reply
	checkToken         func(r *http.Request, login url.Values) *reply
	// givesRefreshToken decides by the authorization request. Nil means always.
	givesRefreshToken func(login url.Values) bool
	// keepsRefreshToken means that a refresh is answered without a new refresh token.
	keepsRefreshToken bool
	// tokenFormat is the token response, with $ACCESS and $REFRESH.
	tokenFormat string
	// unknownClient and unknownGrant replace the standard errors.
	unknownClient *reply
	unknownGrant  *reply
}

// vendorMock runs a vendor on loopback. Its transport sends the requests for every host to that one listener.
type vendorMock struct {
	*fixture
	vendor vendor

	// mu guards the fields below.
	mu sync.Mutex
	// clients are the ids that the issuer knows.
	clients map[string]bool
	// grants holds the authorization request from which each code and refresh token descends.
	grants        map[string]url.Values
	accessTokens  map[string]bool
	registrations []oauthex.ClientRegistrationMetadata
	tokenForms    []url.Values
	// posted lists the address of each POST to anything but the MCP server.
	posted []string
}

func startVendor(t *testing.T, v vendor, cfg spec.OAuth) *vendorMock {
	t.Helper()
	m := &vendorMock{
		vendor:       v,
		clients:      map[string]bool{appID: true},
		grants:       map[string]url.Values{},
		accessTokens: map[string]bool{},
	}
	listener := httptest.NewTLSServer(m)
	t.Cleanup(listener.Close)
	transport := listener.Client().Transport.(*http.Transport)
	transport.TLSClientConfig.ServerName = listener.Certificate().DNSNames[0]
	transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, listener.Listener.Addr().String())
	}
	store := Store{State: statedir.In(t.TempDir())}
	server := Server{
		Name:    "docs",
		URL:     v.serverURL,
		Config:  cfg,
		Secrets: secrets.Resolver{State: store.State},
		Base:    transport,
	}
	m.fixture = &fixture{T: t, store: store, server: server}
	return m
}

func (m *vendorMock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	address := "https://" + r.Host + r.URL.Path
	serverURL, _, _ := strings.Cut(m.vendor.serverURL, "?")
	if r.Method == http.MethodPost && address != serverURL {
		m.posted = append(m.posted, address)
	}
	var answer *reply
	switch address {
	case serverURL:
		answer = m.serveMCP(r)
	case m.vendor.metadata.RegistrationEndpoint:
		answer = m.serveRegistration(r)
	case m.vendor.metadata.AuthorizationEndpoint:
		answer = m.serveAuthorization(w.Header(), r.URL.Query())
	case m.vendor.metadata.TokenEndpoint:
		answer = m.serveToken(r)
	default:
		answer = m.serveDocument(address)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.status)
	_, _ = io.WriteString(w, answer.body)
}

func document[T any](value T) *reply {
	data, _ := json.Marshal(value)
	return &reply{http.StatusOK, string(data)}
}

func (m *vendorMock) serveDocument(address string) *reply {
	if m.vendor.resource != nil && strings.Contains(address, resourceMetadataPath) {
		return document(m.vendor.resource)
	}
	documents := map[string]oauthex.AuthServerMeta{}
	maps.Copy(documents, m.vendor.documents)
	for _, metadataURL := range m.vendor.metadataURLs {
		documents[metadataURL] = m.vendor.metadata
	}
	if meta, ok := documents[address]; ok {
		return document(meta)
	}
	return &reply{status: http.StatusNotFound}
}

func (m *vendorMock) serveMCP(r *http.Request) *reply {
	if !m.accessTokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")] {
		return &reply{status: http.StatusUnauthorized}
	}
	body, _ := io.ReadAll(r.Body)
	return &reply{http.StatusOK, string(body)}
}

// serveRegistration gives every client a secret, and does not say how to present it.
func (m *vendorMock) serveRegistration(r *http.Request) *reply {
	var asked oauthex.ClientRegistrationMetadata
	if err := json.UnmarshalRead(r.Body, &asked); err != nil {
		return oauthError("invalid_client_metadata", err.Error())
	}
	if check := m.vendor.checkRegistration; check != nil && check(asked) != nil {
		return check(asked)
	}
	m.registrations = append(m.registrations, asked)
	id := rand.Text()
	m.clients[id] = true
	return &reply{http.StatusCreated, fmt.Sprintf(`{"client_id":%q,"client_secret":%q}`, id, appSecret)}
}

func (m *vendorMock) serveAuthorization(header http.Header, query url.Values) *reply {
	if !m.clients[query.Get("client_id")] {
		return cmp.Or(m.vendor.unknownClient, oauthError(invalidClient, "no such client"))
	}
	if query.Get("code_challenge_method") != pkceMethod {
		return oauthError(invalidRequest, "PKCE is required")
	}
	if check := m.vendor.checkAuthorization; check != nil && check(query) != nil {
		return check(query)
	}
	code := rand.Text()
	m.grants[code] = query
	params := url.Values{"code": {code}, "state": {query.Get("state")}}
	if m.vendor.iss != "" {
		params.Set("iss", m.vendor.iss)
	}
	header.Set("Location", query.Get("redirect_uri")+"?"+params.Encode())
	return &reply{status: http.StatusFound}
}

func (m *vendorMock) serveToken(r *http.Request) *reply {
	_ = r.ParseForm()
	form := r.PostForm
	m.tokenForms = append(m.tokenForms, form)
	user, _, _ := r.BasicAuth()
	if !m.clients[cmp.Or(user, form.Get("client_id"))] {
		return cmp.Or(m.vendor.unknownClient, oauthError(invalidClient, "no such client"))
	}
	grant := cmp.Or(form.Get("code"), form.Get("refresh_token"))
	login, known := m.grants[grant]
	if form.Has("code") && oauth2.S256ChallengeFromVerifier(form.Get("code_verifier")) != login.Get("code_challenge") {
		known = false
	}
	if !known && grant != "" {
		return cmp.Or(m.vendor.unknownGrant, oauthError(invalidGrant, "no such grant"))
	}
	if check := m.vendor.checkToken; check != nil && check(r, login) != nil {
		return check(r, login)
	}

	access := rand.Text()
	m.accessTokens[access] = true
	refresh := ""
	if form.Has("code") || !m.vendor.keepsRefreshToken {
		delete(m.grants, grant)
		if gives := m.vendor.givesRefreshToken; known && (gives == nil || gives(login)) {
			refresh = rand.Text()
			m.grants[refresh] = login
		}
	}
	const standard = `{"access_token":"$ACCESS","refresh_token":"$REFRESH","token_type":"Bearer","expires_in":3600}`
	fill := strings.NewReplacer("$ACCESS", access, "$REFRESH", refresh)
	return &reply{http.StatusOK, fill.Replace(cmp.Or(m.vendor.tokenFormat, standard))}
}

// change runs a function while no request is being served.
func (m *vendorMock) change(do func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
}

// tryLogin logs in as a person with a browser would.
func (m *vendorMock) tryLogin() error {
	login, err := m.store.BeginLogin(m.Context(), m.server)
	if err != nil || login == nil {
		return err
	}
	req, err := http.NewRequestWithContext(m.Context(), http.MethodGet, login.URL, nil)
	m.must(err)
	resp, err := m.server.Base.RoundTrip(req)
	m.must(err)
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusFound {
		page, _ := io.ReadAll(resp.Body)
		return fmt.Errorf("the page shows %s", page)
	}
	return m.store.FinishLogin(m.Context(), m.server, resp.Header.Get("Location"))
}

// mustWork logs in and calls the server. It then calls twice more, each time with a token that needs a refresh.
func (m *vendorMock) mustWork() {
	m.Helper()
	m.must(m.tryLogin())
	m.must(m.call(m.open()))
	for range 2 {
		m.change(func() { clear(m.accessTokens) })
		m.must(m.call(m.open()))
	}
}

// mustFail checks that a login fails with the given text.
func (m *vendorMock) mustFail(text string) {
	m.Helper()
	if err := m.tryLogin(); err == nil || !strings.Contains(err.Error(), text) {
		m.Fatalf("error = %v, want one with %q", err, text)
	}
}
