package oauth

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// maxIssuersSearched limits how many of a server's issuers are asked whether they are the configured one.
const maxIssuersSearched = 8

// issuerMetadata is an issuer's metadata, with what is known of where it came from.
type issuerMetadata struct {
	*oauthex.AuthServerMeta

	// address is the issuer under whose well-known paths the metadata was found.
	address string
	// namedAs is the configured issuer, if the metadata names another.
	namedAs string
}

// staysBelow reports whether both the user's browser and the client's credentials go to addresses below an issuer.
func (m *issuerMetadata) staysBelow(issuer string) bool {
	endpoints := []string{m.AuthorizationEndpoint, m.TokenEndpoint, m.RevocationEndpoint}
	return !slices.ContainsFunc(endpoints, func(endpoint string) bool {
		return endpoint != "" && !isBelow(issuer, endpoint)
	})
}

// keepsTokensOn reports whether the client's credentials and tokens go only to an issuer's origin.
func (m *issuerMetadata) keepsTokensOn(issuer string) bool {
	return onOriginOf(issuer, m.TokenEndpoint) && onOriginOf(issuer, cmp.Or(m.RevocationEndpoint, issuer))
}

// chooseIssuer picks one of the issuers that a server lists, and returns its metadata.
// It prefers the configured issuer, then the one that is already in use, and then the first.
func (o *oauthClient) chooseIssuer(ctx context.Context, listed []string, stored *session) (*issuerMetadata, error) {
	if o.Config.Issuer != "" {
		return o.findConfiguredIssuer(ctx, listed)
	}
	var meta *issuerMetadata
	var err error
	switch {
	case len(listed) == 0:
		meta, err = o.serverAsIssuer(ctx)
	case stored != nil && containsIssuer(listed, stored.Authority.boundIssuer()):
		meta, err = o.requireIssuerMetadata(ctx, stored.Authority.boundIssuer())
	default:
		meta, err = o.requireIssuerMetadata(ctx, listed[0])
	}
	if err != nil {
		return nil, err
	}
	if !sameIssuer(meta.Issuer, meta.address) {
		return nil, mismatchError(meta)
	}
	return meta, nil
}

func containsIssuer(issuers []string, issuer string) bool {
	return slices.ContainsFunc(issuers, func(other string) bool { return sameIssuer(issuer, other) })
}

// mismatchError refuses metadata that names another issuer, and gives a value of oauth.issuer that accepts it.
func mismatchError(meta *issuerMetadata) error {
	value := meta.address
	if meta.staysBelow(meta.Issuer) {
		value = meta.Issuer
	}
	return fmt.Errorf("the metadata of the issuer %s claims to be that of %s, and cannot be trusted unasked; "+
		"if your credentials may go to %s, set oauth.issuer to %s",
		quote(meta.address), quote(meta.Issuer), quote(meta.TokenEndpoint), quote(value))
}

// findConfiguredIssuer returns the metadata of oauth.issuer. The server must list that issuer, or one whose metadata
// names it, or none at all.
func (o *oauthClient) findConfiguredIssuer(ctx context.Context, listed []string) (*issuerMetadata, error) {
	configured := o.Config.Issuer
	if containsIssuer(listed, configured) {
		return o.namedIssuerMetadata(ctx, configured)
	}
	if len(listed) == 0 {
		// A server that lists no issuer may publish the metadata itself. If it does not, the issuer is asked.
		if meta, _ := o.metadataOnBehalfOf(ctx, configured, origin(o.serverURL)); meta != nil {
			return meta, nil
		}
		return o.namedIssuerMetadata(ctx, configured)
	}
	var failure error
	for _, address := range listed[:min(len(listed), maxIssuersSearched)] {
		meta, err := o.metadataOnBehalfOf(ctx, configured, address)
		if meta != nil {
			return meta, nil
		}
		failure = cmp.Or(failure, err)
	}
	mismatch := fmt.Sprintf("oauth.issuer is %q, but the server names %s", configured, quote(strings.Join(listed, " ")))
	if failure != nil {
		return nil, fmt.Errorf("%s: %w", mismatch, failure)
	}
	return nil, fmt.Errorf("%s; correct oauth.issuer if the server is right", mismatch)
}

// metadataOnBehalfOf returns the metadata that another address publishes for an issuer, or nil if it publishes none.
// Anyone can claim an issuer's name, so the metadata is accepted only if it sends credentials to that issuer.
func (o *oauthClient) metadataOnBehalfOf(ctx context.Context, issuer, address string) (*issuerMetadata, error) {
	claim, err := o.fetchIssuerMetadata(ctx, address)
	if claim == nil {
		return nil, err
	}
	isTenant := isTenantOf(claim.Issuer, issuer)
	if !isTenant && !sameIssuer(claim.Issuer, issuer) {
		return nil, nil
	}
	if isTenant {
		claim.Issuer = issuer
	}
	if claim.staysBelow(issuer) {
		return claim, nil
	}

	own, err := o.fetchIssuerMetadata(ctx, issuer)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; to trust the server's choice instead, set oauth.issuer to %s", err, quote(address))
	case own == nil && claim.keepsTokensOn(issuer):
		return claim, nil
	case own != nil && isTenant:
		return own.acceptedAs(issuer), nil
	case own != nil && own.TokenEndpoint == claim.TokenEndpoint:
		// The rest of the claim is kept, since a server may register clients for an issuer that does not.
		claim.AuthorizationEndpoint = own.AuthorizationEndpoint
		claim.RevocationEndpoint = own.RevocationEndpoint
		return claim, nil
	}
	return nil, fmt.Errorf("its metadata claims that name, but would send your credentials elsewhere; "+
		"only if they may go to it, set oauth.issuer to %s", quote(address))
}

// namedIssuerMetadata returns the metadata of an issuer that the config names. It comes from the address that the user
// chose, so it is accepted whatever it calls the issuer.
func (o *oauthClient) namedIssuerMetadata(ctx context.Context, issuer string) (*issuerMetadata, error) {
	meta, err := o.requireIssuerMetadata(ctx, issuer)
	if err != nil {
		return nil, err
	}
	return meta.acceptedAs(issuer), nil
}

// acceptedAs notes the name under which the user accepts the metadata, and returns m.
func (m *issuerMetadata) acceptedAs(issuer string) *issuerMetadata {
	m.Issuer = cmp.Or(m.Issuer, issuer)
	if !sameIssuer(m.Issuer, issuer) {
		m.namedAs = issuer
	}
	return m
}

// serverAsIssuer returns the issuer metadata for a server that lists no issuer. Under revision 2025-03-26 of MCP, such
// a server is its own issuer, and has default endpoints unless it publishes others.
func (o *oauthClient) serverAsIssuer(ctx context.Context) (*issuerMetadata, error) {
	base := origin(o.serverURL)
	meta, err := o.fetchIssuerMetadata(ctx, base)
	if meta != nil || err != nil {
		return meta, err
	}
	defaults := &oauthex.AuthServerMeta{
		Issuer:                        base,
		AuthorizationEndpoint:         base + "/authorize",
		TokenEndpoint:                 base + "/token",
		RegistrationEndpoint:          base + "/register",
		CodeChallengeMethodsSupported: []string{pkceMethod},
	}
	return &issuerMetadata{AuthServerMeta: defaults, address: base}, nil
}

// requireIssuerMetadata is like fetchIssuerMetadata, but fails if the issuer publishes none.
func (o *oauthClient) requireIssuerMetadata(ctx context.Context, issuer string) (*issuerMetadata, error) {
	meta, err := o.fetchIssuerMetadata(ctx, issuer)
	if meta != nil || err != nil {
		return meta, err
	}
	return nil, fmt.Errorf("the issuer %s publishes neither OAuth nor OpenID metadata; check its address",
		quote(issuer))
}

// fetchIssuerMetadata returns the OAuth or OpenID metadata at an issuer's address, or nil if it publishes none.
// It makes sure that the endpoints are safe to use, but not that the metadata names that issuer.
func (o *oauthClient) fetchIssuerMetadata(ctx context.Context, issuer string) (*issuerMetadata, error) {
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
		// No standard has this address, but Okta and Atlassian use it.
		base + path + oauthMetadataPath,
	}
	hasTokenEndpoint := func(meta *oauthex.AuthServerMeta) bool { return meta.TokenEndpoint != "" }
	meta, err := fetchFirstDocument(ctx, o, addresses, hasTokenEndpoint)
	if err != nil || meta == nil {
		return nil, err
	}
	if err := o.checkEndpoints(meta); err != nil {
		return nil, err
	}
	if sameIssuer(meta.Issuer, issuer) {
		// The issuer's own spelling is used, so that servers which differ in a final slash share a registration.
		issuer = meta.Issuer
	}
	return &issuerMetadata{AuthServerMeta: meta, address: issuer}, nil
}

func (o *oauthClient) checkEndpoints(meta *oauthex.AuthServerMeta) error {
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
