package load

import (
	"cmp"
	"net/url"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

func (r *reader) oauth(n *document.Node) *spec.OAuth {
	if !r.closed(n, "scope", "redirectUrl", "clientMetadataUrl", "authProfileId", "identity", "grant",
		"clientId", "clientSecret", "privateKey", "keyId", "issuer", "identityProvider") {
		return &spec.OAuth{Grant: spec.AuthorizationCode}
	}
	grant := r.choice(n.Get("grant"), string(spec.AuthorizationCode), string(spec.ClientCredentials), string(spec.CrossAppAccess))
	oauth := &spec.OAuth{
		Scope:             r.text(n.Get("scope")),
		RedirectURL:       r.httpURL(n.Get("redirectUrl")),
		ClientMetadataURL: r.metadataURL(n.Get("clientMetadataUrl")),
		AuthProfileID:     r.filled(n.Get("authProfileId")),
		Grant:             cmp.Or(spec.Grant(grant), spec.AuthorizationCode),
		ClientID:          r.filled(n.Get("clientId")),
		ClientSecret:      r.value(n.Get("clientSecret")),
		PrivateKey:        r.value(n.Get("privateKey")),
		KeyID:             r.filled(n.Get("keyId")),
		Issuer:            r.httpURL(n.Get("issuer")),
		IdentityProvider:  r.identityProvider(n.Get("identityProvider")),
	}
	if r.choice(n.Get("identity"), "shared", "per-requester") == "per-requester" {
		r.fail(n.Get("identity"), "a login for each requester is not supported", `write "shared" if every caller may use one login`)
	}
	r.checkGrant(n, oauth)
	return oauth
}

func (r *reader) checkGrant(n *document.Node, oauth *spec.OAuth) {
	authenticates := n.Get("clientSecret") != nil || n.Get("privateKey") != nil
	switch {
	case oauth.Grant == spec.ClientCredentials && !authenticates:
		r.fail(n, "the client_credentials grant needs the client's credentials", "add clientId, and clientSecret or privateKey")
	case authenticates && n.Get("clientId") == nil && n.Get("clientMetadataUrl") == nil:
		r.fail(n, "the client has credentials but no id", "add clientId")
	case oauth.Grant == spec.CrossAppAccess && n.Get("identityProvider") == nil:
		r.fail(n, "the cross_app_access grant needs an identity provider", "add identityProvider")
	}
}

func (r *reader) metadataURL(n *document.Node) string {
	before := len(r.problems)
	address := r.address(n, "https")
	if parsed, err := url.Parse(address); n != nil && len(r.problems) == before && (err != nil || len(parsed.Path) <= 1) {
		r.fail(n, "the URL has no path", "give the address of the document, such as https://example.com/client.json")
	}
	return address
}

func (r *reader) identityProvider(n *document.Node) *spec.IdentityProvider {
	if !r.closed(n, "issuer", "tokenUrl", "clientId", "clientSecret", "idToken") {
		return nil
	}
	if n.Get("issuer") == nil && n.Get("tokenUrl") == nil {
		r.fail(n, "the identity provider has no address", "add issuer or tokenUrl")
	}
	return &spec.IdentityProvider{
		Issuer:       r.httpURL(n.Get("issuer")),
		TokenURL:     r.httpURL(n.Get("tokenUrl")),
		ClientID:     r.filled(n.Get("clientId")),
		ClientSecret: r.value(n.Get("clientSecret")),
		IDToken:      r.value(n.Get("idToken")),
	}
}
