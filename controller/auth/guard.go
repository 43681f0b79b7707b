package auth

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Guard refuses, with 403 and in every auth mode, what a foreign web page can make a
// browser send: a request with another Origin, or one to loopback under a rebound name.
func (g *Gate) Guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch bound := g.binding.Load(); {
		case !g.hostAllowed(r, bound):
			httperr.Forbidden("this Host is not allowed; use localhost, or admit a reverse proxy with --allowed-origin").Write(w)
		case !g.originAllowed(r, bound):
			httperr.Forbidden("this Origin is not allowed; admit a reverse proxy with --allowed-origin").Write(w)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (g *Gate) hostAllowed(r *http.Request, bound *binding) bool {
	name := hostname(r.Host)
	if spec.IsLoopback(name) || slices.ContainsFunc(g.origins, func(o origin) bool { return strings.EqualFold(o.host, name) }) {
		return true
	}
	if bound.addr.IsLoopback() {
		return false
	}
	// A listener on every address is on loopback too, where only a name can have been rebound.
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && local.IP.IsLoopback() {
		_, err := netip.ParseAddr(name)
		return err == nil
	}
	return true
}

func (g *Gate) originAllowed(r *http.Request, bound *binding) bool {
	lines := r.Header["Origin"]
	if len(lines) == 0 {
		return true
	}
	from, ok := parseOrigin(lines[0])
	if !ok || len(lines) > 1 {
		return false
	}
	scheme := "http"
	if bound.tls {
		scheme = "https"
	}
	own, _ := parseOrigin(scheme + "://" + r.Host)
	return slices.Contains(g.origins, from) || from.unaliased() == own.unaliased()
}

// origin is a web origin in lower case, with its port spelled out.
type origin struct{ scheme, host, port string }

// unaliased gives the usual names of loopback one spelling.
func (o origin) unaliased() origin {
	if o.host == "127.0.0.1" || o.host == "::1" {
		o.host = "localhost"
	}
	return o
}

func parseOrigin(text string) (origin, bool) {
	text = strings.TrimSuffix(strings.ToLower(text), "/")
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || text != u.Scheme+"://"+u.Host || strings.Contains(text, "*") {
		return origin{}, false
	}
	switch u.Scheme {
	case "http":
		return origin{u.Scheme, u.Hostname(), cmp.Or(u.Port(), "80")}, true
	case "https":
		return origin{u.Scheme, u.Hostname(), cmp.Or(u.Port(), "443")}, true
	}
	return origin{}, false
}

func parseOrigins(texts []string) ([]origin, error) {
	origins := make([]origin, len(texts))
	for i, text := range texts {
		var ok bool
		if origins[i], ok = parseOrigin(text); !ok {
			return nil, fmt.Errorf("--allowed-origin %q is no origin; give a scheme, a host and perhaps a port, such as https://mcp.example.com", text)
		}
	}
	return origins, nil
}

// hostname drops the port and the brackets from a Host header.
func hostname(host string) string { return (&url.URL{Host: host}).Hostname() }
