package oauth

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// authority is what we keep of an issuer's metadata, with the resource that it issues tokens for.
type authority struct {
	Resource      string   `json:"resource"`
	Issuer        string   `json:"issuer"`
	TokenURL      string   `json:"tokenUrl"`
	RevocationURL string   `json:"revocationUrl,omitempty"`
	AuthMethods   []string `json:"authMethods,omitempty"`
	SigningAlgs   []string `json:"signingAlgs,omitempty"`
	// SendsIss says that an authorization response without iss must be refused.
	SendsIss bool `json:"sendsIss,omitzero"`
}

// discovery is what a server says of how to get its tokens.
type discovery struct {
	resource string
	issuer   *oauthex.AuthServerMeta
	// scopes are the configured ones, or else those that the server suggests.
	scopes []string
}

func (d discovery) authority() authority {
	return authority{
		Resource: d.resource, Issuer: d.issuer.Issuer,
		TokenURL: d.issuer.TokenEndpoint, RevocationURL: d.issuer.RevocationEndpoint,
		AuthMethods: d.issuer.TokenEndpointAuthMethodsSupported,
		SigningAlgs: d.issuer.TokenEndpointAuthSigningAlgValuesSupported,
		SendsIss:    d.issuer.AuthorizationResponseIssParameterSupported,
	}
}

// discover finds the server's issuer. It fetches the documents itself, since
// the SDK's fetchers refuse private addresses and so every intranet issuer.
func (a *agent) discover(ctx context.Context, known *session) (discovery, error) {
	hint, err := a.probe(ctx)
	if err != nil {
		return discovery{}, err
	}
	resource, err := a.resourceMetadata(ctx, hint.metadataURL)
	if err != nil {
		return discovery{}, err
	}
	found := discovery{resource: canonical(a.url), scopes: strings.Fields(a.Config.Scope)}
	if len(found.scopes) == 0 {
		found.scopes = hint.scopes
	}
	if resource == nil {
		found.issuer, err = a.impliedIssuer(ctx)
	} else {
		found.resource = resource.Resource
		if len(found.scopes) == 0 {
			found.scopes = resource.ScopesSupported
		}
		found.issuer, err = a.listedIssuer(ctx, resource.AuthorizationServers, known)
	}
	if err != nil {
		return discovery{}, err
	}
	return found, a.checkBinding(found.issuer.Issuer, known)
}

// checkBinding keeps a pre-registered client's secrets from any issuer but the one that they were first used with.
func (a *agent) checkBinding(issuer string, known *session) error {
	id := a.Config.ClientID
	if id == "" || a.Config.Issuer != "" || known == nil || known.Config.ClientID != id || sameIssuer(known.Authority.Issuer, issuer) {
		return nil
	}
	return fmt.Errorf("client %q belongs to the issuer %s, but the server now names %s; if that is right, set oauth.issuer to it, or run: %s",
		id, quote(known.Authority.Issuer), quote(issuer), spec.Command("logout", a.Name))
}

// probe asks the server, with no token, for its challenge. It lists tools, since some servers let anyone initialize.
func (a *agent) probe(ctx context.Context) (challenge, error) {
	ask := func(method, body string) (int, challenge, error) {
		resp, err := a.send(ctx, method, a.URL, body, http.Header{"Accept": {"application/json, text/event-stream"}})
		if err != nil {
			return 0, challenge{}, err
		}
		defer resp.Body.Close()
		return resp.StatusCode, parseChallenge(resp.Header), nil
	}
	status, found, err := ask(http.MethodPost, `{"jsonrpc":"2.0","id":0,"method":"tools/list"}`)
	if status == http.StatusNotFound || status == http.StatusMethodNotAllowed {
		_, found, err = ask(http.MethodGet, "") // an SSE endpoint
	}
	return found, err
}

// resourceMetadata returns nil for a server that publishes none.
func (a *agent) resourceMetadata(ctx context.Context, hinted string) (*oauthex.ProtectedResourceMetadata, error) {
	root := origin(a.url) + "/.well-known/oauth-protected-resource"
	addresses := []string{hinted, root + strings.TrimSuffix(a.url.EscapedPath(), "/"), root}
	meta, err := firstDocument(ctx, a, addresses, func(m *oauthex.ProtectedResourceMetadata) bool { return m.Resource != "" })
	if meta != nil && !covers(meta.Resource, a.url) {
		return nil, fmt.Errorf("the server's metadata is for the resource %s, not for %s; correct the entry's url if it is wrong",
			quote(meta.Resource), quote(canonical(a.url)))
	}
	return meta, err
}

// listedIssuer chooses among the issuers that a server lists: the configured one, else the one already in use, else the first.
func (a *agent) listedIssuer(ctx context.Context, listed []string, known *session) (*oauthex.AuthServerMeta, error) {
	if len(listed) == 0 {
		return a.impliedIssuer(ctx)
	}
	lists := func(issuer string) bool {
		return slices.ContainsFunc(listed, func(other string) bool { return sameIssuer(issuer, other) })
	}
	switch pinned := a.Config.Issuer; {
	case pinned != "" && !lists(pinned):
		return nil, fmt.Errorf("oauth.issuer is %q, but the server names %s; correct oauth.issuer if the server is right", pinned, quote(strings.Join(listed, " ")))
	case pinned != "":
		return a.requireIssuer(ctx, pinned)
	case known != nil && lists(known.Authority.Issuer):
		return a.requireIssuer(ctx, known.Authority.Issuer)
	}
	return a.requireIssuer(ctx, listed[0])
}

// impliedIssuer serves a server that names none. Under revision 2025-03-26 it is its own issuer, with default endpoints.
func (a *agent) impliedIssuer(ctx context.Context) (*oauthex.AuthServerMeta, error) {
	if a.Config.Issuer != "" {
		return a.requireIssuer(ctx, a.Config.Issuer)
	}
	base := origin(a.url)
	meta, err := a.issuerMetadata(ctx, base)
	if meta != nil || err != nil {
		return meta, err
	}
	return &oauthex.AuthServerMeta{
		Issuer: base, AuthorizationEndpoint: base + "/authorize", TokenEndpoint: base + "/token", RegistrationEndpoint: base + "/register",
		CodeChallengeMethodsSupported: []string{pkceMethod},
	}, nil
}

func (a *agent) requireIssuer(ctx context.Context, issuer string) (*oauthex.AuthServerMeta, error) {
	meta, err := a.issuerMetadata(ctx, issuer)
	if meta == nil && err == nil {
		err = fmt.Errorf("the issuer %s publishes neither OAuth nor OpenID metadata; check its address", quote(issuer))
	}
	return meta, err
}

// issuerMetadata returns nil for an issuer that publishes none.
func (a *agent) issuerMetadata(ctx context.Context, issuer string) (*oauthex.AuthServerMeta, error) {
	u, err := url.Parse(issuer)
	if err != nil || u.Host == "" {
		return nil, a.checkAddress(issuer)
	}
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	base, path := origin(u), strings.TrimSuffix(u.EscapedPath(), "/")
	addresses := []string{base + oauth + path, base + openID + path, base + path + openID}
	meta, err := firstDocument(ctx, a, addresses, func(m *oauthex.AuthServerMeta) bool { return m.TokenEndpoint != "" })
	if meta == nil {
		return nil, err
	}
	if !sameIssuer(meta.Issuer, issuer) {
		return nil, fmt.Errorf("the metadata of the issuer %s claims to be that of %s, and cannot be trusted; its operator must correct it",
			quote(issuer), quote(meta.Issuer))
	}
	for _, endpoint := range []string{meta.TokenEndpoint, meta.AuthorizationEndpoint, meta.RegistrationEndpoint, meta.RevocationEndpoint} {
		if endpoint == "" {
			continue
		}
		if err := a.checkAddress(endpoint); err != nil {
			return nil, err
		}
	}
	return meta, nil
}

// firstDocument returns the first complete document at the addresses, or nil.
// If there is none, an outage is an error: it must not pass for a server that publishes nothing.
func firstDocument[T any](ctx context.Context, a *agent, addresses []string, complete func(*T) bool) (*T, error) {
	var outage error
	for i, address := range addresses {
		if address == "" || slices.Contains(addresses[:i], address) {
			continue
		}
		if err := a.checkAddress(address); err != nil {
			return nil, err
		}
		resp, err := a.send(ctx, http.MethodGet, address, "", nil)
		if err != nil {
			return nil, err
		}
		document, found := new(T), false
		if resp.StatusCode == http.StatusOK {
			found, err = decode(resp, document)
		} else if transient(resp.StatusCode) {
			outage = statusError(resp)
		}
		_ = resp.Body.Close()
		if err != nil {
			return nil, err
		}
		if found && complete(document) {
			return document, nil
		}
	}
	return nil, outage
}

func statusError(resp *http.Response) error {
	return fmt.Errorf("%s answered with status %d", quote(canonical(resp.Request.URL)), resp.StatusCode)
}
