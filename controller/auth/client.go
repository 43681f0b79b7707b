package auth

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// ipv6ClientBits is the prefix that counts as one IPv6 client, as a host can pick any address within it.
const ipv6ClientBits = 64

// peer returns the address at the other end of the connection, or the zero Addr.
func peer(r *http.Request) netip.Addr {
	addr, _ := netip.ParseAddrPort(r.RemoteAddr)
	return plain(addr.Addr())
}

func plain(addr netip.Addr) netip.Addr { return addr.Unmap().WithZone("") }

func contains(prefixes []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// isDirectLocal reports whether a request began on this host, rather than passing through a proxy on it.
func isDirectLocal(r *http.Request) bool {
	for _, name := range [...]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"} {
		if _, forwarded := r.Header[name]; forwarded {
			return false
		}
	}
	return peer(r).IsLoopback() && spec.IsLoopback(hostname(r.Host))
}

// client returns whom the limiter charges for a request.
func (s *settings) client(r *http.Request) netip.Prefix {
	addr := s.clientAddr(r)
	client, _ := addr.Prefix(min(addr.BitLen(), ipv6ClientBits))
	return client
}

// clientAddr believes a forwarding header only as far as trusted proxies wrote it: from the right, up to the first stranger.
func (s *settings) clientAddr(r *http.Request) netip.Addr {
	addr := peer(r)
	lines := r.Header["X-Forwarded-For"]
	if len(lines) == 0 && s.realIPFallback {
		lines = r.Header["X-Real-Ip"]
	}
	for _, line := range slices.Backward(lines) {
		for comma := 0; comma >= 0; line = line[:max(comma, 0)] {
			if !contains(s.trustedProxies, addr) {
				return addr
			}
			comma = strings.LastIndexByte(line, ',')
			hop, err := netip.ParseAddr(hopAddress(strings.TrimSpace(line[comma+1:])))
			if err != nil {
				return addr
			}
			addr = plain(hop)
		}
	}
	return addr
}

// hopAddress drops the port that some proxies add. A bare IPv6 address has none.
func hopAddress(hop string) string {
	if strings.Count(hop, ":") > 1 && hop[0] != '[' {
		return hop
	}
	return hostname(hop)
}
