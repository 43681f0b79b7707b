package oauth

import (
	"net/url"
	"slices"
	"strings"
)

// provider holds the ways in which a well-known issuer departs from the protocol. The zero value follows it.
type provider struct {
	// domains are where the provider's issuers and token endpoints are, subdomains included.
	domains []string
	// authorizationParams are added to the authorization request. An empty value removes the parameter.
	authorizationParams map[string]string
	// fallbackScopes are asked for if nobody names any, because the issuer refuses a login without a scope.
	fallbackScopes []string
	// needsOfflineScope means that any client may ask for offline_access, and gets no refresh token otherwise.
	needsOfflineScope bool
	// refusesOfflineScope means that asking for offline_access fails the login.
	refusesOfflineScope bool
	// repeatScopes means that every token request must carry the scopes of the login.
	repeatScopes bool
	omitResource bool
	// endpointAudience means that the audience of a client assertion is the endpoint, and not the issuer.
	endpointAudience bool
}

var (
	// google gives a refresh token only for access_type=offline, and only when the user has just consented.
	google = provider{
		domains:             []string{"accounts.google.com", "oauth2.googleapis.com"},
		authorizationParams: map[string]string{"access_type": "offline", "prompt": "consent"},
		fallbackScopes:      []string{"openid"},
		refusesOfflineScope: true,
	}
	// entra is version 2 of Entra ID, which takes the resource from the scopes. A forced consent would lock out the
	// users of a tenant in which only an administrator may consent.
	entra = provider{
		domains: []string{
			"login.microsoftonline.com", "login.microsoftonline.us", "login.microsoft.com", "login.windows.net",
			"login.partner.microsoftonline.cn", "login.chinacloudapi.cn", "ciamlogin.com", "b2clogin.com",
		},
		authorizationParams: map[string]string{"prompt": ""},
		fallbackScopes:      []string{"openid"},
		needsOfflineScope:   true,
		repeatScopes:        true,
		omitResource:        true,
		endpointAudience:    true,
	}
	okta = provider{
		domains:          []string{"okta.com", "oktapreview.com", "okta-emea.com", "okta-gov.com", "okta.mil"},
		endpointAudience: true,
	}
)

// provider returns the defaults for the issuer. The MCP server's own address plays no part in the choice.
func (a authority) provider() provider {
	isEntra := entra.runs(a) || strings.Contains(a.Issuer, tenantPlaceholder)
	// Version 1 of Entra ID needs the resource parameter.
	isVersion2 := strings.Contains(a.Issuer, "/v2.0") || strings.Contains(a.TokenURL, "/v2.0/")
	switch {
	case isEntra && isVersion2:
		return entra
	case google.runs(a):
		return google
	case okta.runs(a):
		return okta
	}
	return provider{}
}

// runs reports whether an issuer is the provider's. The token endpoint counts too, since some servers publish a
// provider's endpoints under their own name.
func (p provider) runs(issuer authority) bool {
	return p.hosts(issuer.Issuer) || p.hosts(issuer.TokenURL)
}

func (p provider) hosts(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	host := "." + strings.ToLower(u.Hostname())
	return slices.ContainsFunc(p.domains, func(domain string) bool { return strings.HasSuffix(host, "."+domain) })
}
