package auth

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
)

// origin is a web origin in lower case. Its port is set even where it is the scheme's default.
type origin struct {
	scheme string
	host   string
	port   string
}

// normalizeLoopback gives the usual names of loopback one spelling.
func (o origin) normalizeLoopback() origin {
	if o.host == "127.0.0.1" || o.host == "::1" {
		o.host = "localhost"
	}
	return o
}

// parseOrigin parses an http or https URL that has only a host, perhaps a port, and no wildcard.
func parseOrigin(text string) (origin, bool) {
	text = strings.TrimSuffix(strings.ToLower(text), "/")
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" {
		return origin{}, false
	}
	hasOtherParts := text != u.Scheme+"://"+u.Host
	if hasOtherParts || strings.Contains(text, "*") {
		return origin{}, false
	}

	var defaultPort string
	switch u.Scheme {
	case "http":
		defaultPort = "80"
	case "https":
		defaultPort = "443"
	default:
		return origin{}, false
	}
	return origin{
		scheme: u.Scheme,
		host:   u.Hostname(),
		port:   cmp.Or(u.Port(), defaultPort),
	}, true
}

// parseOrigins parses the values of --allowed-origin.
func parseOrigins(texts []string) ([]origin, error) {
	origins := make([]origin, len(texts))
	for i, text := range texts {
		parsed, ok := parseOrigin(text)
		if !ok {
			return nil, fmt.Errorf("--allowed-origin %q is no origin; "+
				"give a scheme, a host and perhaps a port, such as https://mcp.example.com", text)
		}
		origins[i] = parsed
	}
	return origins, nil
}
