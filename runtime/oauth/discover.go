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

// The paths at which servers and issuers publish their metadata.
const (
	resourceMetadataPath = "/.well-known/oauth-protected-resource"
	oauthMetadataPath    = "/.well-known/oauth-authorization-server"
	openIDMetadataPath   = "/.well-known/openid-configuration"
)

// authority is the part of an issuer's metadata that is stored, with the resource that it issues tokens for.
type authority struct {
	Resource      string   `json:"resource"`
	Issuer        string   `json:"issuer"`
	TokenURL      string   `json:"tokenUrl"`
	RevocationURL string   `json:"revocationUrl,omitempty"`
	AuthMethods   []string `json:"authMethods,omitempty"`
	SigningAlgs   []string `json:"signingAlgs,omitempty"`
	// SendsIss means that an authorization response without the iss parameter must be refused.
	SendsIss bool `json:"sendsIss,omitzero"`
}

// discovery describes how to get tokens for a server.
type discovery struct {
	resource string
	issuer   *oauthex.AuthServerMeta
	// scopes are the configured ones, or else those that the server suggests.
	scopes []string
}

func (d discovery) authority() authority {
	return authority{
		Resource:      d.resource,
		Issuer:        d.issuer.Issuer,
		TokenURL:      d.issuer.TokenEndpoint,
		RevocationURL: d.issuer.RevocationEndpoint,
		AuthMethods:   d.issuer.TokenEndpointAuthMethodsSupported,
		SigningAlgs:   d.issuer.TokenEndpointAuthSigningAlgValuesSupported,
		SendsIss:      d.issuer.AuthorizationResponseIssParameterSupported,
	}
}

// discover finds the server's issuer. The stored session may be nil.
// The SDK's fetchers are not used, because they refuse private addresses and so every intranet issuer.
func (o *oauthClient) discover(ctx context.Context, stored *session) (discovery, error) {
	hint, err := o.fetchChallenge(ctx)
	if err != nil {
		return discovery{}, err
	}
	resource, err := o.fetchResourceMetadata(ctx, hint.metadataURL)
	if err != nil {
		return discovery{}, err
	}
	if resource == nil {
		resource = &oauthex.ProtectedResourceMetadata{Resource: canonical(o.serverURL)}
	}
	issuer, err := o.chooseIssuer(ctx, resource.AuthorizationServers, stored)
	if err != nil {
		return discovery{}, err
	}
	if err := o.checkIssuerUnchanged(issuer.Issuer, stored); err != nil {
		return discovery{}, err
	}

	scopes := strings.Fields(o.Config.Scope)
	if len(scopes) == 0 {
		scopes = hint.scopes
	}
	if len(scopes) == 0 {
		scopes = resource.ScopesSupported
	}
	return discovery{
		resource: resource.Resource,
		issuer:   issuer,
		scopes:   scopes,
	}, nil
}

// checkIssuerUnchanged makes sure that a pre-registered client's secrets go only to the issuer with which they were
// first used, or to the one that the config names.
func (o *oauthClient) checkIssuerUnchanged(issuer string, stored *session) error {
	clientID := o.Config.ClientID
	usedBefore := clientID != "" && stored != nil && stored.Config.ClientID == clientID
	if !usedBefore || o.Config.Issuer != "" || sameIssuer(stored.Authority.Issuer, issuer) {
		return nil
	}
	return fmt.Errorf("client %q belongs to the issuer %s, but the server now names %s; "+
		"if that is right, set oauth.issuer to it, or run: %s",
		clientID, quote(stored.Authority.Issuer), quote(issuer), spec.Command("logout", o.Name))
}

// fetchChallenge sends the server a request with no token, and returns its challenge.
// The request lists tools, since some servers let anyone initialize.
func (o *oauthClient) fetchChallenge(ctx context.Context) (challenge, error) {
	status, found, err := o.probe(ctx, http.MethodPost, `{"jsonrpc":"2.0","id":0,"method":"tools/list"}`)
	if status == http.StatusNotFound || status == http.StatusMethodNotAllowed {
		// The URL may be an SSE endpoint, which takes only GET.
		_, found, err = o.probe(ctx, http.MethodGet, "")
	}
	return found, err
}

func (o *oauthClient) probe(ctx context.Context, method, body string) (status int, found challenge, err error) {
	header := http.Header{"Accept": {"application/json, text/event-stream"}}
	resp, err := o.send(ctx, method, o.URL, body, header)
	if err != nil {
		return 0, challenge{}, err
	}
	defer resp.Body.Close()
	return resp.StatusCode, parseChallenge(resp.Header), nil
}

// fetchResourceMetadata returns the server's metadata (RFC 9728), or nil if it publishes none.
func (o *oauthClient) fetchResourceMetadata(
	ctx context.Context, hintedURL string,
) (*oauthex.ProtectedResourceMetadata, error) {
	root := origin(o.serverURL) + resourceMetadataPath
	path := strings.TrimSuffix(o.serverURL.EscapedPath(), "/")
	addresses := []string{hintedURL, root + path, root}
	hasResource := func(meta *oauthex.ProtectedResourceMetadata) bool { return meta.Resource != "" }
	meta, err := fetchFirstDocument(ctx, o, addresses, hasResource)
	if err != nil || meta == nil {
		return nil, err
	}
	if !resourceCovers(meta.Resource, o.serverURL) {
		return nil, fmt.Errorf("the server's metadata is for the resource %s, not for %s; "+
			"correct the entry's url if it is wrong", quote(meta.Resource), quote(canonical(o.serverURL)))
	}
	return meta, nil
}

// chooseIssuer picks one of the issuers that a server lists, and returns its metadata.
// It prefers the configured issuer, then the one that is already in use, and then the first.
func (o *oauthClient) chooseIssuer(
	ctx context.Context, listed []string, stored *session,
) (*oauthex.AuthServerMeta, error) {
	isListed := func(issuer string) bool {
		return slices.ContainsFunc(listed, func(other string) bool { return sameIssuer(issuer, other) })
	}
	if configured := o.Config.Issuer; configured != "" {
		if len(listed) > 0 && !isListed(configured) {
			return nil, fmt.Errorf("oauth.issuer is %q, but the server names %s; "+
				"correct oauth.issuer if the server is right", configured, quote(strings.Join(listed, " ")))
		}
		return o.requireIssuerMetadata(ctx, configured)
	}
	if len(listed) == 0 {
		return o.serverAsIssuer(ctx)
	}
	if stored != nil && isListed(stored.Authority.Issuer) {
		return o.requireIssuerMetadata(ctx, stored.Authority.Issuer)
	}
	return o.requireIssuerMetadata(ctx, listed[0])
}

// serverAsIssuer returns the issuer metadata for a server that lists no issuer. Under revision 2025-03-26 of MCP, such
// a server is its own issuer, and has default endpoints unless it publishes others.
func (o *oauthClient) serverAsIssuer(ctx context.Context) (*oauthex.AuthServerMeta, error) {
	base := origin(o.serverURL)
	meta, err := o.fetchIssuerMetadata(ctx, base)
	if meta != nil || err != nil {
		return meta, err
	}
	return &oauthex.AuthServerMeta{
		Issuer:                        base,
		AuthorizationEndpoint:         base + "/authorize",
		TokenEndpoint:                 base + "/token",
		RegistrationEndpoint:          base + "/register",
		CodeChallengeMethodsSupported: []string{pkceMethod},
	}, nil
}

// requireIssuerMetadata is like fetchIssuerMetadata, but fails if the issuer publishes none.
func (o *oauthClient) requireIssuerMetadata(ctx context.Context, issuer string) (*oauthex.AuthServerMeta, error) {
	meta, err := o.fetchIssuerMetadata(ctx, issuer)
	if meta != nil || err != nil {
		return meta, err
	}
	return nil, fmt.Errorf("the issuer %s publishes neither OAuth nor OpenID metadata; check its address",
		quote(issuer))
}

// fetchIssuerMetadata returns an issuer's OAuth or OpenID metadata, or nil if it publishes none.
func (o *oauthClient) fetchIssuerMetadata(ctx context.Context, issuer string) (*oauthex.AuthServerMeta, error) {
	issuerURL, err := url.Parse(issuer)
	if err != nil || issuerURL.Host == "" {
		return nil, notHTTPError(issuer)
	}
	base := origin(issuerURL)
	path := strings.TrimSuffix(issuerURL.EscapedPath(), "/")
	addresses := []string{
		base + oauthMetadataPath + path,
		base + openIDMetadataPath + path,
		base + path + openIDMetadataPath,
	}
	hasTokenEndpoint := func(meta *oauthex.AuthServerMeta) bool { return meta.TokenEndpoint != "" }
	meta, err := fetchFirstDocument(ctx, o, addresses, hasTokenEndpoint)
	if err != nil || meta == nil {
		return nil, err
	}
	if err := o.checkIssuerMetadata(issuer, meta); err != nil {
		return nil, err
	}
	return meta, nil
}

// checkIssuerMetadata makes sure that metadata belongs to the issuer, and that its endpoints are safe to use.
func (o *oauthClient) checkIssuerMetadata(issuer string, meta *oauthex.AuthServerMeta) error {
	if !sameIssuer(meta.Issuer, issuer) {
		return fmt.Errorf("the metadata of the issuer %s claims to be that of %s, and cannot be trusted; "+
			"its operator must correct it", quote(issuer), quote(meta.Issuer))
	}
	endpoints := []string{
		meta.TokenEndpoint, meta.AuthorizationEndpoint, meta.RegistrationEndpoint, meta.RevocationEndpoint,
	}
	for _, endpoint := range endpoints {
		if endpoint == "" {
			continue
		}
		if err := o.checkAddress(endpoint); err != nil {
			return err
		}
	}
	return nil
}

// fetchFirstDocument tries the addresses in order, and returns the first JSON document that is complete, or nil.
// If it finds none and an address had an outage, it returns an error, since that address may well have one.
func fetchFirstDocument[T any](
	ctx context.Context, client *oauthClient, addresses []string, complete func(*T) bool,
) (*T, error) {
	var outage error
	for i, address := range addresses {
		if address == "" || slices.Contains(addresses[:i], address) {
			continue
		}
		if err := client.checkAddress(address); err != nil {
			return nil, err
		}
		resp, err := client.send(ctx, http.MethodGet, address, "", nil)
		if err != nil {
			return nil, err
		}
		if resp.StatusCode != http.StatusOK {
			_ = resp.Body.Close()
			if isTransientStatus(resp.StatusCode) {
				outage = statusError(resp)
			}
			continue
		}
		document := new(T)
		isJSON, err := decodeJSON(resp, document)
		_ = resp.Body.Close()
		if err != nil {
			return nil, err
		}
		if isJSON && complete(document) {
			return document, nil
		}
	}
	return nil, outage
}
