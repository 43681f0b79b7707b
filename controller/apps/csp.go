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

// publicOrigin matches an encrypted origin with a dotted name, perhaps under a wildcard. Its groups are
// the scheme, the wildcard, the name and the port. It leaves no room for a keyword, an address or a second directive.
var publicOrigin = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(https|wss)://)?(\*\.)?((?:[a-z0-9-]{1,63}\.){1,8}[a-z][a-z0-9-]{0,62})(:[0-9]{1,5})?/?$`)
})

// vet splits the declared domains into those that are safe to put in a policy and the rest.
// An app may reach neither this machine by name nor the host of the page that shows it.
func (d Domains) vet(page string) (safe Domains, refused []string) {
	var own string
	if u, err := url.Parse(page); err == nil {
		own = u.Hostname()
	}
	filter := func(declared []string) (kept []string) {
		for _, domain := range declared {
			parts := publicOrigin().FindStringSubmatch(strings.ToLower(domain))
			if parts != nil && len(kept) < MaxDomains {
				scheme, wildcard, name, port := cmp.Or(parts[1], "https"), parts[2], parts[3], parts[4]
				if !strings.HasSuffix(name, ".localhost") && name != own && (wildcard == "" || !strings.HasSuffix(own, "."+name)) {
					kept = append(kept, scheme+"://"+wildcard+name+port)
					continue
				}
			}
			if shown := fmt.Sprintf("%.200s", domain); len(refused) < MaxDomains && !slices.Contains(refused, shown) {
				refused = append(refused, shown)
			}
		}
		return kept
	}
	safe = Domains{Connect: filter(d.Connect), Resource: filter(d.Resource), Frame: filter(d.Frame), BaseURI: filter(d.BaseURI)}
	return safe, refused
}

// policy returns the Content-Security-Policy of the proxy frame, which the app inherits. d must have
// been vetted. Only page may embed the frame, and nobody if it is empty.
func (d Domains) policy(page string) string {
	sources := func(name string, domains []string, always ...string) string {
		return name + " " + cmp.Or(strings.Join(slices.Concat(always, domains), " "), "'none'")
	}
	return strings.Join([]string{
		"default-src 'none'",
		sources("script-src", d.Resource, "'unsafe-inline'"),
		sources("style-src", d.Resource, "'unsafe-inline'"),
		sources("img-src", d.Resource, "data:", "blob:"),
		sources("media-src", d.Resource, "data:", "blob:"),
		sources("font-src", d.Resource, "data:"),
		sources("connect-src", d.Connect),
		sources("frame-src", d.Frame),
		sources("base-uri", d.BaseURI, "'self'"),
		"worker-src blob:", "object-src 'none'", "form-action 'none'",
		"frame-ancestors " + cmp.Or(page, "'none'"),
	}, "; ")
}
