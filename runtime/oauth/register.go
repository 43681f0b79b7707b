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

// client is how an issuer knows us. A pre-registered client has only its ID here; its secrets are the config's.
type client struct {
	ID     string `json:"id"`
	Secret string `json:"secret,omitempty"`
	Method string `json:"method,omitempty"`
	// Registration is the file of a dynamically registered client.
	Registration string    `json:"registration,omitempty"`
	ExpiresAt    time.Time `json:"expiresAt,omitzero"`
}

// chooseClient follows the order of the MCP specification: pre-registered, a metadata document, then dynamic registration.
func (s Store) chooseClient(ctx context.Context, a *agent, issuer *oauthex.AuthServerMeta, redirect string) (client, error) {
	switch {
	case a.Config.ClientID != "":
		return client{ID: a.Config.ClientID}, nil
	case a.Config.ClientMetadataURL != "" && issuer.ClientIDMetadataDocumentSupported:
		return client{ID: a.Config.ClientMetadataURL}, nil
	case issuer.RegistrationEndpoint == "":
		return client{}, fmt.Errorf("the issuer %s does not register clients by itself; %s", quote(issuer.Issuer), preRegister(redirect))
	}
	file := folder + "client-" + digest(issuer.Issuer, redirect) + ".json"
	unlock, err := lockfile.Lock(ctx, s.State, file)
	if err != nil {
		return client{}, err
	}
	defer unlock()
	registered, err := statedir.Load[client](s.State, file, formatVersion)
	if err == nil && (registered.ExpiresAt.IsZero() || time.Until(registered.ExpiresAt) > LoginTimeout) {
		return registered, nil
	}
	if registered, err = a.register(ctx, issuer, redirect); err != nil {
		return client{}, fmt.Errorf("register a client: %w; otherwise %s", err, preRegister(redirect))
	}
	registered.Registration = file
	return registered, statedir.Save(s.State, file, formatVersion, registered)
}

func preRegister(redirect string) string {
	return fmt.Sprintf("create a client at the issuer with the redirect URL %s, and set oauth.clientId", redirect)
}

// forgetClient makes the next login register anew, unless another has done so already.
func (s Store) forgetClient(ctx context.Context, c client) error {
	if c.Registration == "" {
		return nil
	}
	unlock, err := lockfile.Lock(ctx, s.State, c.Registration)
	if err != nil {
		return err
	}
	defer unlock()
	if stored, err := statedir.Load[client](s.State, c.Registration, formatVersion); err == nil && stored.ID != c.ID {
		return nil
	}
	return s.State.Remove(c.Registration)
}

// register makes the request itself, since the SDK's errors quote the body, which may hold the client's secret.
func (a *agent) register(ctx context.Context, issuer *oauthex.AuthServerMeta, redirect string) (client, error) {
	body, err := json.Marshal(registration(issuer, redirect))
	if err != nil {
		return client{}, err
	}
	resp, err := a.send(ctx, http.MethodPost, issuer.RegistrationEndpoint, string(body), nil)
	if err != nil {
		return client{}, err
	}
	defer resp.Body.Close()
	var answer struct {
		ID          string  `json:"client_id"`
		Secret      string  `json:"client_secret"`
		Method      string  `json:"token_endpoint_auth_method"`
		ExpiresAt   float64 `json:"client_secret_expires_at"`
		Code        string  `json:"error"`
		Description string  `json:"error_description"`
	}
	if _, err := decode(resp, &answer); err != nil {
		return client{}, err
	}
	switch {
	case answer.Code != "":
		return client{}, &issuerError{code: answer.Code, description: answer.Description}
	case resp.StatusCode/100 != 2:
		return client{}, statusError(resp)
	case answer.ID == "":
		return client{}, errors.New("the issuer's answer has no client_id")
	}
	a.reveal(answer.Secret)
	registered := client{ID: answer.ID, Secret: answer.Secret, Method: answer.Method}
	if answer.Secret != "" && answer.ExpiresAt > 0 {
		registered.ExpiresAt = time.Unix(int64(answer.ExpiresAt), 0)
	}
	return registered, nil
}

func registration(issuer *oauthex.AuthServerMeta, redirect string) oauthex.ClientRegistrationMetadata {
	meta := oauthex.ClientRegistrationMetadata{
		ClientName: "OpenClaw MCP", ApplicationType: "native", RedirectURIs: []string{redirect},
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		TokenEndpointAuthMethod: methodNone,
	}
	if u, err := url.Parse(redirect); err == nil && u.Scheme == "https" && !loopback(u) {
		meta.ApplicationType = "web"
	}
	if offered := issuer.TokenEndpointAuthMethodsSupported; len(offered) > 0 && !slices.Contains(offered, methodNone) {
		meta.TokenEndpointAuthMethod = secretMethod(offered)
	}
	return meta
}
