package oauth

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// SameOrigin reports whether two HTTP URLs share scheme, host and port. A port that is left out is the default one.
func SameOrigin(a, b *url.URL) bool {
	if a.Scheme != b.Scheme {
		return false
	}
	return a.Host == b.Host || strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

func port(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

func origin(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(u.Host) }

// canonical is a URL without the parts that may hold a secret, and so both a resource identifier and fit to print.
func canonical(u *url.URL) string {
	if u.Path == "/" {
		return origin(u)
	}
	return origin(u) + u.EscapedPath()
}

func loopback(u *url.URL) bool {
	host := strings.ToLower(u.Hostname())
	return spec.IsLoopback(host) || strings.HasSuffix(host, ".localhost")
}

// sameIssuer overlooks a final slash, since both spellings have the same metadata addresses.
func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// covers reports whether a resource identifier names the server or a path above it.
func covers(resource string, server *url.URL) bool {
	u, err := url.Parse(resource)
	return err == nil && u.Fragment == "" && SameOrigin(u, server) &&
		strings.HasPrefix(server.Path+"/", strings.TrimSuffix(u.Path, "/")+"/")
}

// checkAddress admits an address that a server or an issuer named. Plain HTTP
// passes only where the user has chosen it: at an origin in the config, for a
// remote server that itself uses it, or nearby for a server on this machine.
func (a *agent) checkAddress(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return fmt.Errorf("the OAuth address %s is not an HTTP URL; the server's operator must correct its metadata", quote(address))
	}
	if u.Scheme == "https" || a.configured(u) {
		return nil
	}
	addr, _ := netip.ParseAddr(u.Hostname())
	if loopback(a.url) && (loopback(u) || addr.IsPrivate()) {
		return nil
	}
	if !loopback(a.url) && a.url.Scheme == "http" && !loopback(u) && !addr.IsLinkLocalUnicast() {
		return nil
	}
	return fmt.Errorf("the OAuth address %s does not use HTTPS; if that network is safe, name the issuer in oauth.issuer", quote(canonical(u)))
}

// configured reports whether the entry itself names an origin.
func (a *agent) configured(u *url.URL) bool {
	named := []string{a.URL, a.Config.Issuer}
	if idp := a.Config.IdentityProvider; idp != nil {
		named = append(named, idp.Issuer, idp.TokenURL)
	}
	for _, address := range named {
		if other, err := url.Parse(address); err == nil && SameOrigin(u, other) {
			return true
		}
	}
	return false
}
