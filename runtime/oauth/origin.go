package oauth

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// SameOrigin reports whether two HTTP URLs share scheme, host and port. A port that is left out is the default one.
func SameOrigin(a, b *url.URL) bool {
	if a.Scheme != b.Scheme {
		return false
	}
	if a.Host == b.Host {
		return true
	}
	return strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

func port(u *url.URL) string {
	if u.Scheme == "https" {
		return cmp.Or(u.Port(), "443")
	}
	return cmp.Or(u.Port(), "80")
}

func origin(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(u.Host) }

// canonical returns the origin and path of a URL. It leaves out the parts that may hold a secret, so the result is
// safe to print. It is also the OAuth resource identifier of a server.
func canonical(u *url.URL) string {
	if u.Path == "/" {
		return origin(u)
	}
	return origin(u) + u.EscapedPath()
}

func isLoopback(u *url.URL) bool {
	host := strings.ToLower(u.Hostname())
	return spec.IsLoopback(host) || strings.HasSuffix(host, ".localhost")
}

// sameIssuer compares two issuers. It ignores a final slash, since both spellings have the same metadata addresses.
func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// resourceCovers reports whether a resource identifier names the server or a path above it.
func resourceCovers(resource string, server *url.URL) bool {
	resourceURL, err := url.Parse(resource)
	if err != nil || resourceURL.Fragment != "" || !SameOrigin(resourceURL, server) {
		return false
	}
	return strings.HasPrefix(server.Path+"/", strings.TrimSuffix(resourceURL.Path, "/")+"/")
}

// checkAddress returns an error unless it is safe to use an address that a server or an issuer has named.
func (o *oauthClient) checkAddress(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return notHTTPError(address)
	}
	if u.Scheme != "https" && u.Scheme != "http" {
		return notHTTPError(address)
	}
	if u.Scheme == "http" && !o.allowsPlainHTTP(u) {
		return fmt.Errorf("the OAuth address %s does not use HTTPS; "+
			"if that network is safe, name the issuer in oauth.issuer", quote(canonical(u)))
	}
	return nil
}

func notHTTPError(address string) error {
	return fmt.Errorf("the OAuth address %s is not an HTTP URL; the server's operator must correct its metadata",
		quote(address))
}

// allowsPlainHTTP reports whether the user's own choices show that plain HTTP to an address is acceptable.
func (o *oauthClient) allowsPlainHTTP(u *url.URL) bool {
	if o.isConfiguredOrigin(u) {
		return true
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	if isLoopback(o.serverURL) {
		// A server on this machine may name an address on this machine or on a private network.
		return isLoopback(u) || ip.IsPrivate()
	}
	// A remote server must itself use plain HTTP, and may not point us at this machine or at a link-local address.
	return o.serverURL.Scheme == "http" && !isLoopback(u) && !ip.IsLinkLocalUnicast()
}

// isConfiguredOrigin reports whether the entry itself names the origin of u.
func (o *oauthClient) isConfiguredOrigin(u *url.URL) bool {
	configured := []string{o.URL, o.Config.Issuer}
	if provider := o.Config.IdentityProvider; provider != nil {
		configured = append(configured, provider.Issuer, provider.TokenURL)
	}
	return slices.ContainsFunc(configured, func(address string) bool { return onOriginOf(address, u.String()) })
}

// onOriginOf reports whether an address has the same origin as base.
func onOriginOf(base, address string) bool {
	baseURL, baseErr := url.Parse(base)
	addressURL, addressErr := url.Parse(address)
	return baseErr == nil && addressErr == nil && SameOrigin(baseURL, addressURL)
}

// isBelow reports whether an address is base or a path below it.
func isBelow(base, address string) bool {
	u, err := url.Parse(address)
	// A path with ".." in it may lead anywhere on the host.
	return err == nil && !strings.Contains(u.Path, "..") && resourceCovers(base, u)
}
