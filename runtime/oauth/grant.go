package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// The error codes of an issuer that change what is stored.
const (
	invalidGrant  = "invalid_grant"
	invalidClient = "invalid_client"
)

// outageCodes are the error codes that report an outage. So does a failure that has no code.
var outageCodes = []string{"", "temporarily_unavailable", "server_error", "slow_down"}

// issuerError is an explicit OAuth refusal, as opposed to an outage.
type issuerError struct {
	code        string
	description string
}

func (e *issuerError) Error() string {
	if e.description == "" {
		return "the issuer answered " + quote(e.code)
	}
	return "the issuer answered " + quote(e.code+": "+e.description)
}

// requestToken asks a session's issuer for a token to the session's resource. The form describes the grant.
func (o *oauthClient) requestToken(ctx context.Context, sess *session, form url.Values) (token, error) {
	auth, err := o.authFor(sess)
	if err != nil {
		return token{}, err
	}
	form.Set("resource", sess.Authority.Resource)
	return o.postGrant(ctx, sess.Authority.TokenURL, auth, form)
}

// postGrant posts a grant to a token endpoint. A refusal is an *issuerError.
func (o *oauthClient) postGrant(ctx context.Context, endpoint string, auth clientAuth, form url.Values) (token, error) {
	auth.addToForm(form)
	// Despite its name, this Config posts any grant with any parameters. oauth2.Config would leave the resource
	// parameter out of a refresh.
	request := clientcredentials.Config{
		TokenURL:       endpoint,
		EndpointParams: form,
		AuthStyle:      oauth2.AuthStyleInParams,
	}
	if auth.inHeader {
		request.ClientID = auth.id
		request.ClientSecret = auth.secret
		request.AuthStyle = oauth2.AuthStyleInHeader
	}

	requestedAt := time.Now()
	answer, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, o.httpClient()))
	if err != nil {
		return token{}, tokenError(err, scrubberFor(auth, form))
	}
	o.reportSecrets(answer.AccessToken, answer.RefreshToken)
	if answer.Expiry.Before(requestedAt) {
		// A negative lifetime would cause endless refreshes. The token is used until the server answers 401.
		answer.Expiry = time.Time{}
	}
	// Round(0) drops the reading of the monotonic clock, which stands still while a laptop sleeps.
	return token{
		Access:    answer.AccessToken,
		Refresh:   answer.RefreshToken,
		IssuedAt:  requestedAt.Round(0),
		ExpiresAt: answer.Expiry.Round(0),
	}, nil
}

// scrubberFor returns a Scrubber for the secrets in a token request, which an issuer may repeat in its error.
func scrubberFor(auth clientAuth, form url.Values) *redact.Scrubber {
	return redact.NewScrubber(
		auth.secret,
		auth.assertion,
		form.Get("refresh_token"),
		form.Get("code"),
		form.Get("code_verifier"),
		form.Get("assertion"),
		form.Get("subject_token"),
	)
}

// tokenError restates the failure of a token request without its secrets. Only a refusal becomes an *issuerError.
func tokenError(err error, scrubber *redact.Scrubber) error {
	failure, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return redactURLError(err)
	}
	if isTransientStatus(failure.Response.StatusCode) || slices.Contains(outageCodes, failure.ErrorCode) {
		return statusError(failure.Response)
	}
	return &issuerError{
		code:        scrubber.String(failure.ErrorCode),
		description: scrubber.String(failure.ErrorDescription),
	}
}

// requestBrowserlessToken runs the client credentials grant or the cross-app access grant.
func (o *oauthClient) requestBrowserlessToken(ctx context.Context, sess *session) (token, error) {
	form := url.Values{"grant_type": {"client_credentials"}}
	if o.Config.Grant == spec.CrossAppAccess {
		assertion, err := o.exchangeIDToken(ctx, sess)
		if err != nil {
			return token{}, fmt.Errorf("oauth.identityProvider: %w", err)
		}
		form.Set("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")
		form.Set("assertion", assertion)
	}
	setScope(form, sess.Scopes)
	return o.requestToken(ctx, sess, form)
}

// identityProviderSecrets returns the user's ID token, and the client's secret at the identity provider.
// They are looked up for each use, since ID tokens are short-lived.
func (o *oauthClient) identityProviderSecrets(ctx context.Context) (idToken, secret string, err error) {
	provider := o.Config.IdentityProvider
	if provider == nil {
		return "", "", nil
	}
	idToken, err = o.resolveSecret(ctx, "idToken", provider.IDToken)
	if err != nil {
		return "", "", err
	}
	secret, err = o.resolveSecret(ctx, "clientSecret", provider.ClientSecret)
	return idToken, secret, err
}

// exchangeIDToken trades the user's ID token for an identity assertion grant (ID-JAG), in which the identity provider
// vouches for the user to the session's issuer.
func (o *oauthClient) exchangeIDToken(ctx context.Context, sess *session) (string, error) {
	idToken, secret, err := o.identityProviderSecrets(ctx)
	if err != nil {
		return "", err
	}
	if idToken == "" {
		return "", errors.New("idToken is required")
	}
	endpoint, authMethod, err := o.identityProviderEndpoint(ctx)
	if err != nil {
		return "", err
	}
	form := url.Values{
		"grant_type":           {"urn:ietf:params:oauth:grant-type:token-exchange"},
		"requested_token_type": {"urn:ietf:params:oauth:token-type:id-jag"},
		"subject_token_type":   {"urn:ietf:params:oauth:token-type:id_token"},
		"subject_token":        {idToken},
		"audience":             {sess.Authority.Issuer},
		"resource":             {sess.Authority.Resource},
	}
	setScope(form, sess.Scopes)
	auth := secretAuth(o.Config.IdentityProvider.ClientID, secret, authMethod)
	assertion, err := o.postGrant(ctx, endpoint, auth, form)
	return assertion.Access, err
}

// identityProviderEndpoint returns the identity provider's token endpoint, and how to present a secret there.
func (o *oauthClient) identityProviderEndpoint(ctx context.Context) (endpoint, authMethod string, err error) {
	provider := o.Config.IdentityProvider
	if provider.TokenURL != "" {
		return provider.TokenURL, methodBasic, nil
	}
	meta, err := o.requireIssuerMetadata(ctx, provider.Issuer)
	if err != nil {
		return "", "", err
	}
	return meta.TokenEndpoint, secretMethod(meta.TokenEndpointAuthMethodsSupported), nil
}
