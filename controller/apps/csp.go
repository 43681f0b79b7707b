package apps

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// MaxDomains bounds each list of domains. Those past it are refused.
const MaxDomains = 32

// Domains is the _meta.ui.csp of a resource: what its app may reach.
type Domains struct {
	Connect  []string `json:"connectDomains,omitempty"`
	Resource []string `json:"resourceDomains,omitempty"`
	Frame    []string `json:"frameDomains,omitempty"`
	BaseURI  []string `json:"baseUriDomains,omitempty"`
}

// publicOrigin matches an encrypted origin with a dotted name, perhaps under a wildcard. Its groups are the scheme,
// the wildcard, the name and the port. It matches no policy keyword, IP address or second directive.
var publicOrigin = sync.OnceValue(func() *regexp.Regexp {
	const (
		scheme   = `(?:(https|wss)://)?`
		wildcard = `(\*\.)?`
		name     = `((?:[a-z0-9-]{1,63}\.){1,8}[a-z][a-z0-9-]{0,62})`
		port     = `(:[0-9]{1,5})?`
	)
	return regexp.MustCompile(`^` + scheme + wildcard + name + port + `/?$`)
})

// filter splits the declared domains into those that are safe to put in a policy and those that are refused.
func (d Domains) filter(pageOrigin string) (safe Domains, refused []string) {
	var f domainFilter
	if page, err := url.Parse(pageOrigin); err == nil {
		f.pageHost = page.Hostname()
	}
	safe = Domains{
		Connect:  f.keepSafe(d.Connect),
		Resource: f.keepSafe(d.Resource),
		Frame:    f.keepSafe(d.Frame),
		BaseURI:  f.keepSafe(d.BaseURI),
	}
	return safe, f.refused
}

// domainFilter checks the lists of domains that one app declares.
type domainFilter struct {
	// pageHost is the host of the page that shows the app.
	pageHost string
	// refused holds up to MaxDomains of the refused domains, without duplicates, to be shown to the user.
	refused []string
}

// keepSafe returns the first MaxDomains safe domains of a list, as policy sources, and refuses the others.
func (f *domainFilter) keepSafe(declared []string) []string {
	var sources []string
	for _, domain := range declared {
		if source, safe := f.toSource(domain); safe && len(sources) < MaxDomains {
			sources = append(sources, source)
		} else {
			f.refuse(domain)
		}
	}
	return sources
}

// toSource converts a domain to a source in a Content-Security-Policy, and reports whether it is safe.
// An app may reach neither this machine by name nor the host of the page that shows it.
func (f *domainFilter) toSource(domain string) (source string, safe bool) {
	groups := publicOrigin().FindStringSubmatch(strings.ToLower(domain))
	if groups == nil {
		return "", false
	}
	scheme, wildcard, name, port := groups[1], groups[2], groups[3], groups[4]
	isLocal := strings.HasSuffix(name, ".localhost")
	wildcardCoversPage := wildcard != "" && strings.HasSuffix(f.pageHost, "."+name)
	if isLocal || name == f.pageHost || wildcardCoversPage {
		return "", false
	}
	return cmp.Or(scheme, "https") + "://" + wildcard + name + port, true
}

func (f *domainFilter) refuse(domain string) {
	shortened := fmt.Sprintf("%.200s", domain)
	if len(f.refused) < MaxDomains && !slices.Contains(f.refused, shortened) {
		f.refused = append(f.refused, shortened)
	}
}

// policy returns the Content-Security-Policy of the proxy frame, which the app inherits. d must have
// been filtered. Only a page of pageOrigin may embed the frame, and no page may if that is empty.
func (d Domains) policy(pageOrigin string) string {
	return strings.Join([]string{
		"default-src 'none'",
		directive("script-src", d.Resource, "'unsafe-inline'"),
		directive("style-src", d.Resource, "'unsafe-inline'"),
		directive("img-src", d.Resource, "data:", "blob:"),
		directive("media-src", d.Resource, "data:", "blob:"),
		directive("font-src", d.Resource, "data:"),
		directive("connect-src", d.Connect),
		directive("frame-src", d.Frame),
		directive("base-uri", d.BaseURI, "'self'"),
		"worker-src blob:",
		"object-src 'none'",
		"form-action 'none'",
		"frame-ancestors " + cmp.Or(pageOrigin, "'none'"),
	}, "; ")
}

// directive formats one directive of a policy, from an app's domains and the sources that every app gets.
func directive(name string, domains []string, always ...string) string {
	sources := strings.Join(slices.Concat(always, domains), " ")
	return name + " " + cmp.Or(sources, "'none'")
}
