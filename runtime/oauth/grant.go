package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// issuerError is an explicit OAuth refusal, as opposed to an outage.
type issuerError struct{ code, description string }

// The refusals that change what is stored.
const (
	invalidGrant  = "invalid_grant"
	invalidClient = "invalid_client"
)

func (e *issuerError) Error() string {
	if e.description == "" {
		return "the issuer answered " + quote(e.code)
	}
	return "the issuer answered " + quote(e.code+": "+e.description)
}

// requestToken posts a grant to a token endpoint.
func (a *agent) requestToken(ctx context.Context, endpoint string, by proof, form url.Values) (token, error) {
	by.addTo(form)
	// This Config posts any grant with any parameters, where oauth2.Config would leave resource out of a refresh.
	request := clientcredentials.Config{TokenURL: endpoint, EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams}
	if by.basic {
		request.ClientID, request.ClientSecret, request.AuthStyle = by.id, by.secret, oauth2.AuthStyleInHeader
	}
	asked := time.Now()
	answer, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, a.httpClient()))
	if err != nil {
		return token{}, tokenError(err, redact.NewScrubber(by.secret, by.assertion,
			form.Get("refresh_token"), form.Get("code"), form.Get("code_verifier"), form.Get("assertion"), form.Get("subject_token")))
	}
	a.reveal(answer.AccessToken, answer.RefreshToken)
	if answer.Expiry.Before(asked) {
		answer.Expiry = time.Time{} // A negative lifetime would have us refresh without end. A 401 tells the truth.
	}
	// Wall-clock times, since the monotonic clock stands still while a laptop sleeps.
	return token{Access: answer.AccessToken, Refresh: answer.RefreshToken, IssuedAt: asked.Round(0), ExpiresAt: answer.Expiry.Round(0)}, nil
}

// tokenError tells a refusal from an outage, and leaves out the secrets that an issuer may echo.
func tokenError(err error, sent *redact.Scrubber) error {
	failure, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return unreachable(err)
	}
	if transient(failure.Response.StatusCode) || slices.Contains([]string{"", "temporarily_unavailable", "server_error", "slow_down"}, failure.ErrorCode) {
		return statusError(failure.Response)
	}
	return &issuerError{code: sent.String(failure.ErrorCode), description: sent.String(failure.ErrorDescription)}
}

// grant asks a session's issuer for a token to its resource.
func (a *agent) grant(ctx context.Context, s *session, form url.Values) (token, error) {
	by, err := a.prove(s)
	if err != nil {
		return token{}, err
	}
	form.Set("resource", s.Authority.Resource)
	return a.requestToken(ctx, s.Authority.TokenURL, by, form)
}

func setScope(form url.Values, scopes []string) {
	if len(scopes) > 0 {
		form.Set("scope", strings.Join(scopes, " "))
	}
}

// grantWithoutBrowser runs the client credentials or the cross-app access grant.
func (a *agent) grantWithoutBrowser(ctx context.Context, s *session) (token, error) {
	form := url.Values{"grant_type": {"client_credentials"}}
	if a.Config.Grant == spec.CrossAppAccess {
		assertion, err := a.exchangeIDToken(ctx, s)
		if err != nil {
			return token{}, fmt.Errorf("oauth.identityProvider: %w", err)
		}
		form = url.Values{"grant_type": {"urn:ietf:params:oauth:grant-type:jwt-bearer"}, "assertion": {assertion}}
	}
	setScope(form, s.Scopes)
	return a.grant(ctx, s, form)
}

// identity returns the user's ID token and the client's secret at the identity
// provider. They are looked up for each use, since ID tokens are short-lived.
func (a *agent) identity(ctx context.Context) (idToken, secret string, err error) {
	idp := a.Config.IdentityProvider
	if idp == nil {
		return "", "", nil
	}
	if idToken, err = a.resolve(ctx, "idToken", idp.IDToken); err == nil {
		secret, err = a.resolve(ctx, "clientSecret", idp.ClientSecret)
	}
	return idToken, secret, err
}

// exchangeIDToken has the identity provider vouch for the user to the session's issuer, with an ID-JAG.
func (a *agent) exchangeIDToken(ctx context.Context, s *session) (string, error) {
	idToken, secret, err := a.identity(ctx)
	if err != nil {
		return "", err
	}
	if idToken == "" {
		return "", errors.New("idToken is required")
	}
	idp := a.Config.IdentityProvider
	endpoint, method := idp.TokenURL, methodBasic
	if endpoint == "" {
		meta, err := a.requireIssuer(ctx, idp.Issuer)
		if err != nil {
			return "", err
		}
		endpoint, method = meta.TokenEndpoint, secretMethod(meta.TokenEndpointAuthMethodsSupported)
	}
	form := url.Values{
		"grant_type":           {"urn:ietf:params:oauth:grant-type:token-exchange"},
		"requested_token_type": {"urn:ietf:params:oauth:token-type:id-jag"},
		"subject_token_type":   {"urn:ietf:params:oauth:token-type:id_token"},
		"subject_token":        {idToken},
		"audience":             {s.Authority.Issuer},
		"resource":             {s.Authority.Resource},
	}
	setScope(form, s.Scopes)
	assertion, err := a.requestToken(ctx, endpoint, secretProof(idp.ClientID, secret, method), form)
	return assertion.Access, err
}
