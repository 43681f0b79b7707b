package oauth

import (
	"cmp"
	"net/url"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// tenantPlaceholder stands for the user's tenant in the issuer that Entra ID's multi-tenant metadata names.
const tenantPlaceholder = "{tenantid}"

// authority is the part of an issuer's metadata that is stored, with the resource that it issues tokens for.
type authority struct {
	Resource string `json:"resource"`
	// Issuer is what the metadata calls the issuer.
	Issuer string `json:"issuer"`
	// NamedAs is the oauth.issuer under which the metadata was accepted, if that differs from Issuer.
	NamedAs       string   `json:"namedAs,omitempty"`
	TokenURL      string   `json:"tokenUrl"`
	RevocationURL string   `json:"revocationUrl,omitempty"`
	AuthMethods   []string `json:"authMethods,omitempty"`
	SigningAlgs   []string `json:"signingAlgs,omitempty"`
	// SendsIss means that an authorization response without the iss parameter must be refused.
	SendsIss bool `json:"sendsIss,omitzero"`
}

// boundIssuer returns the issuer to which the credentials are bound. It is never a mere claim of the metadata.
func (a authority) boundIssuer() string { return cmp.Or(a.NamedAs, a.Issuer) }

// audience returns the issuer's name in an assertion. The metadata's own claim is used only if the assertion goes to
// the origin that it names, since the receiver could otherwise replay the assertion there.
func (a authority) audience() string {
	if onOriginOf(a.Issuer, a.TokenURL) && !strings.Contains(a.Issuer, tenantPlaceholder) {
		return a.Issuer
	}
	return a.boundIssuer()
}

// acceptsIss reports whether the iss parameters of a redirect name this issuer and no other (RFC 9207).
func (a authority) acceptsIss(values []string) bool {
	if len(values) != 1 {
		return false
	}
	iss := values[0]
	return iss == a.Issuer || iss == a.boundIssuer() || isTenantOf(a.Issuer, iss)
}

// isTenantOf reports whether an issuer is the template with one tenant in place of its placeholder.
func isTenantOf(template, issuer string) bool {
	before, after, isTemplate := strings.Cut(template, tenantPlaceholder)
	rest, hasPrefix := strings.CutPrefix(issuer, before)
	tenant, hasSuffix := strings.CutSuffix(rest, after)
	isOneSegment := tenant != "" && !strings.ContainsAny(tenant, "/?#")
	return isTemplate && hasPrefix && hasSuffix && isOneSegment && onOriginOf(template, issuer)
}

// overridesResource reports whether oauth.resource is set, to a value or to false.
func overridesResource(cfg spec.OAuth) bool { return cfg.Resource != "" || cfg.OmitResource }

// setResource sets the resource parameter of any request to an issuer, unless it is to be left out.
func setResource(params url.Values, cfg spec.OAuth, issuer authority) {
	switch {
	case cfg.Resource != "":
		params.Set("resource", cfg.Resource)
	case !cfg.OmitResource && !issuer.provider().omitResource:
		params.Set("resource", issuer.Resource)
	}
}
