package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// DefaultRedirectURL is OpenClaw's, so that a client registered for it serves here too.
const DefaultRedirectURL = "http://127.0.0.1:8989/oauth/callback"

const (
	pkceMethod    = "S256"
	offlineAccess = "offline_access"
)

// errForeignState marks an authorization response that does not belong to the pending login.
var errForeignState = errors.New("the redirect is not from the latest login")

// Login is a login that awaits the user's consent. It is stored, so any process may finish it.
type Login struct {
	// URL is where the user gives consent.
	URL string
	// RedirectURL is where the browser goes afterwards.
	RedirectURL string

	store  Store
	server Server
	state  string
	// previous is the record's Login from before.
	previous string
}

// BeginLogin starts a login, in place of any pending one. The stored tokens
// serve until it is finished. For a grant that needs no browser it gets a token
// at once, and returns a nil Login.
func (s Store) BeginLogin(ctx context.Context, server Server) (*Login, error) {
	c, rec, err := s.open(ctx, server)
	if err != nil {
		return nil, err
	}
	if browserless(c.agent.Config) {
		return nil, c.slot.locked(ctx, func(rec *record) error {
			*rec = record{Login: rand.Text(), Session: rec.Session}
			if rec.Session != nil {
				rec.Session.Token = token{}
			}
			return c.obtain(ctx, rec, nil)
		})
	}
	waiting, address, err := s.prepareLogin(ctx, c.agent, rec)
	if err != nil {
		return nil, err
	}
	login := &Login{URL: address, RedirectURL: waiting.RedirectURL, store: s, server: server, state: waiting.State}
	return login, c.slot.locked(ctx, func(rec *record) error {
		rec.Pending, login.previous = waiting, rec.Login
		return c.slot.save(rec)
	})
}

// prepareLogin returns what to store, and the authorization URL.
func (s Store) prepareLogin(ctx context.Context, a *agent, rec *record) (*pending, string, error) {
	found, err := a.discover(ctx, rec.Session)
	if err != nil {
		return nil, "", err
	}
	issuer := found.issuer
	address, err := url.Parse(issuer.AuthorizationEndpoint)
	if err != nil || address.Host == "" {
		return nil, "", fmt.Errorf("the issuer %s offers no browser login; choose another oauth.grant", quote(issuer.Issuer))
	}
	if !slices.Contains(issuer.CodeChallengeMethodsSupported, pkceMethod) {
		return nil, "", fmt.Errorf("the issuer %s does not declare PKCE with S256, without which a login is unsafe; its operator must enable it", quote(issuer.Issuer))
	}
	waiting := &pending{
		Session: session{Authority: found.authority(), Config: a.Config, Scopes: loginScopes(a.Config, found, rec)},
		State:   rand.Text(), Verifier: oauth2.GenerateVerifier(), RedirectURL: cmp.Or(a.Config.RedirectURL, DefaultRedirectURL),
	}
	if waiting.Session.Client, err = s.chooseClient(ctx, a, issuer, waiting.RedirectURL); err != nil {
		return nil, "", err
	}
	query := address.Query()
	for name, value := range map[string]string{
		"response_type": "code", "client_id": waiting.Session.Client.ID, "redirect_uri": waiting.RedirectURL,
		"state": waiting.State, "resource": found.resource,
		"code_challenge": oauth2.S256ChallengeFromVerifier(waiting.Verifier), "code_challenge_method": pkceMethod,
	} {
		query.Set(name, value)
	}
	setScope(query, waiting.Session.Scopes)
	if slices.Contains(waiting.Session.Scopes, offlineAccess) {
		query.Set("prompt", "consent") // OpenID Connect ignores offline_access without it.
	}
	address.RawQuery = query.Encode()
	return waiting, address.String(), nil
}

func loginScopes(cfg spec.OAuth, found discovery, rec *record) []string {
	scopes := union(found.scopes, rec.Wanted)
	if cfg.AuthProfileID != "" && rec.Session != nil {
		scopes = union(scopes, rec.Session.Scopes) // The profile's other servers still need theirs.
	}
	// Alone, offline_access would displace the issuer's default scopes; and a
	// pre-registered client may be allowed no more than the configured ones.
	exact := cfg.ClientID != "" && cfg.Scope != ""
	if len(scopes) > 0 && !exact && slices.Contains(found.issuer.ScopesSupported, offlineAccess) {
		scopes = union(scopes, []string{offlineAccess})
	}
	return scopes
}

// FinishLogin completes the pending login with the URL that the browser was
// redirected to, or with the bare code from it. After a failure the login is still pending.
func (s Store) FinishLogin(ctx context.Context, server Server, answer string) error {
	place := s.slot(server.Name, server.URL, server.Config)
	return place.locked(ctx, func(rec *record) error {
		waiting := rec.Pending
		if waiting == nil {
			return server.loginRequired("no login awaits a code")
		}
		code, err := waiting.code(strings.TrimSpace(answer))
		if err != nil {
			return fmt.Errorf("%w; to start again, run: %s", err, spec.Command("login", server.Name))
		}
		granted := waiting.Session
		a, err := newAgent(ctx, server, granted.Config)
		if err != nil {
			return err
		}
		a.reveal(code, waiting.Verifier)
		granted.Binding = a.binding()
		granted.Token, err = a.grant(ctx, &granted, url.Values{
			"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {waiting.Verifier}, "redirect_uri": {waiting.RedirectURL},
		})
		if refused, ok := errors.AsType[*issuerError](err); ok {
			if refused.code == invalidClient {
				_ = s.forgetClient(ctx, granted.Client) // A logout forgets it too.
			}
			return server.loginRequired(refused.Error())
		}
		if err != nil {
			return fmt.Errorf("exchange the code: %w; try the same code again", err)
		}
		return place.save(&record{Login: rand.Text(), Session: &granted, Wanted: rec.Wanted, StepUp: widens(granted.Scopes, rec.Wanted)})
	})
}

// code returns the authorization code in what the user gave. A bare code comes
// with no state or iss to check, and PKCE alone ties it to this login.
func (p *pending) code(answer string) (string, error) {
	_, query, isURL := strings.Cut(answer, "?")
	if !isURL {
		query = answer
	}
	query, _, _ = strings.Cut(query, "#")
	response, _ := url.ParseQuery(query)
	if isURL || strings.Contains(answer, "://") || response.Has("code") || response.Has("state") {
		return p.checkResponse(response)
	}
	if answer == "" {
		return "", errors.New("the code is empty")
	}
	// A code copied from the address bar is still escaped.
	if unescaped, err := url.PathUnescape(answer); err == nil {
		return unescaped, nil
	}
	return answer, nil
}

// checkResponse trusts nothing in a response, not even its error, before state and iss are right (RFC 9207).
func (p *pending) checkResponse(response url.Values) (string, error) {
	issuer := p.Session.Authority
	switch {
	case subtle.ConstantTimeCompare([]byte(response.Get("state")), []byte(p.State)) != 1:
		return "", errForeignState
	case response.Has("iss") && !slices.Equal(response["iss"], []string{issuer.Issuer}):
		return "", fmt.Errorf("the redirect is from the issuer %s, not from %s", quote(strings.Join(response["iss"], " ")), quote(issuer.Issuer))
	case !response.Has("iss") && issuer.SendsIss:
		return "", fmt.Errorf("the redirect lacks the iss parameter that %s always sends", quote(issuer.Issuer))
	case response.Has("error"):
		return "", &issuerError{code: response.Get("error"), description: response.Get("error_description")}
	case response.Get("code") == "":
		return "", errors.New("the redirect holds no code")
	}
	return response.Get("code"), nil
}
