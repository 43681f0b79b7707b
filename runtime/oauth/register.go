package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/openclaw-go/openclaw-mcp/runtime/secrets/lockfile"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
)

// clientInfo identifies us to an issuer. A pre-registered client has only an ID here; its secrets stay in the config.
type clientInfo struct {
	ID     string `json:"id"`
	Secret string `json:"secret,omitempty"`
	// Method is the token_endpoint_auth_method that the issuer assigned.
	Method string `json:"method,omitempty"`
	// Registration is the name of the file that holds a dynamically registered client. It is empty for any other.
	Registration string `json:"registration,omitempty"`
	// ExpiresAt is when Secret expires, or zero.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// outlastsLogin reports whether the client stays valid for as long as a login may take.
func (c clientInfo) outlastsLogin() bool {
	return c.ExpiresAt.IsZero() || time.Until(c.ExpiresAt) > LoginTimeout
}

// chooseClientInfo decides which client to log in as. It follows the order of the MCP specification: a pre-registered
// client, then a client metadata document, and then dynamic registration.
func (s Store) chooseClientInfo(
	ctx context.Context, client *oauthClient, issuer *oauthex.AuthServerMeta, redirectURL string,
) (clientInfo, error) {
	cfg := client.Config
	switch {
	case cfg.ClientID != "":
		return clientInfo{ID: cfg.ClientID}, nil
	case cfg.ClientMetadataURL != "" && issuer.ClientIDMetadataDocumentSupported:
		return clientInfo{ID: cfg.ClientMetadataURL}, nil
	case issuer.RegistrationEndpoint == "":
		return clientInfo{}, fmt.Errorf("the issuer %s does not register clients by itself; %s",
			quote(issuer.Issuer), preRegistrationAdvice(redirectURL))
	}
	return s.loadOrRegisterClient(ctx, client, issuer, redirectURL)
}

// loadOrRegisterClient returns the dynamically registered client for an issuer and a redirect URL.
// All servers that have those two in common share one registration.
func (s Store) loadOrRegisterClient(
	ctx context.Context, client *oauthClient, issuer *oauthex.AuthServerMeta, redirectURL string,
) (clientInfo, error) {
	name := recordFolder + "client-" + digest(issuer.Issuer, redirectURL) + ".json"
	unlock, err := lockfile.Lock(ctx, s.State, name)
	if err != nil {
		return clientInfo{}, err
	}
	defer unlock()

	stored, err := statedir.Load[clientInfo](s.State, name, formatVersion)
	if err == nil && stored.outlastsLogin() {
		return stored, nil
	}
	registered, err := client.register(ctx, issuer, redirectURL)
	if err != nil {
		return clientInfo{}, fmt.Errorf("register a client: %w; otherwise %s", err, preRegistrationAdvice(redirectURL))
	}
	registered.Registration = name
	return registered, statedir.Save(s.State, name, formatVersion, registered)
}

func preRegistrationAdvice(redirectURL string) string {
	return fmt.Sprintf("create a client at the issuer with the redirect URL %s, and set oauth.clientId", redirectURL)
}

// forgetClient deletes the stored registration of a client, so that the next login registers again.
// If another login has already replaced that registration, the new one is kept.
func (s Store) forgetClient(ctx context.Context, info clientInfo) error {
	if info.Registration == "" {
		return nil
	}
	unlock, err := lockfile.Lock(ctx, s.State, info.Registration)
	if err != nil {
		return err
	}
	defer unlock()
	stored, err := statedir.Load[clientInfo](s.State, info.Registration, formatVersion)
	if err == nil && stored.ID != info.ID {
		return nil
	}
	return s.State.Remove(info.Registration)
}

// registrationResponse is an issuer's answer to a registration, whether it succeeded or not.
type registrationResponse struct {
	ClientID         string  `json:"client_id"`
	ClientSecret     string  `json:"client_secret"`
	AuthMethod       string  `json:"token_endpoint_auth_method"`
	SecretExpiresAt  float64 `json:"client_secret_expires_at"`
	ErrorCode        string  `json:"error"`
	ErrorDescription string  `json:"error_description"`
}

// register registers a new client with an issuer (RFC 7591). The SDK's function is not used, because its errors quote
// the response, which may hold the client's secret.
func (o *oauthClient) register(
	ctx context.Context, issuer *oauthex.AuthServerMeta, redirectURL string,
) (clientInfo, error) {
	body, err := json.Marshal(registrationRequest(issuer, redirectURL))
	if err != nil {
		return clientInfo{}, err
	}
	resp, err := o.send(ctx, http.MethodPost, issuer.RegistrationEndpoint, string(body), nil)
	if err != nil {
		return clientInfo{}, err
	}
	defer resp.Body.Close()

	var answer registrationResponse
	if _, err := decodeJSON(resp, &answer); err != nil {
		return clientInfo{}, err
	}
	switch {
	case answer.ErrorCode != "":
		return clientInfo{}, &issuerError{code: answer.ErrorCode, description: answer.ErrorDescription}
	case !isSuccessStatus(resp.StatusCode):
		return clientInfo{}, statusError(resp)
	case answer.ClientID == "":
		return clientInfo{}, errors.New("the issuer's answer has no client_id")
	}

	o.reportSecrets(answer.ClientSecret)
	registered := clientInfo{
		ID:     answer.ClientID,
		Secret: answer.ClientSecret,
		Method: answer.AuthMethod,
	}
	if answer.ClientSecret != "" && answer.SecretExpiresAt > 0 {
		registered.ExpiresAt = time.Unix(int64(answer.SecretExpiresAt), 0)
	}
	return registered, nil
}

// registrationRequest asks for a client that has no secret, unless the issuer offers only methods that need one.
func registrationRequest(issuer *oauthex.AuthServerMeta, redirectURL string) oauthex.ClientRegistrationMetadata {
	request := oauthex.ClientRegistrationMetadata{
		ClientName:              "OpenClaw MCP",
		ApplicationType:         "native",
		RedirectURIs:            []string{redirectURL},
		GrantTypes:              []string{"authorization_code", "refresh_token"},
		ResponseTypes:           []string{"code"},
		TokenEndpointAuthMethod: methodNone,
	}
	if u, err := url.Parse(redirectURL); err == nil && u.Scheme == "https" && !isLoopback(u) {
		request.ApplicationType = "web"
	}
	offered := issuer.TokenEndpointAuthMethodsSupported
	if len(offered) > 0 && !slices.Contains(offered, methodNone) {
		request.TokenEndpointAuthMethod = secretMethod(offered)
	}
	return request
}
