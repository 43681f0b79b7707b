package spec

import (
	"net/netip"
	"strings"
)

// IsLoopback reports whether a host, with no port or brackets, is localhost or a loopback address.
// It makes no DNS lookup.
func IsLoopback(host string) bool {
	if host == "127.0.0.1" || strings.EqualFold(host, "localhost") {
		return true
	}
	addr, err := netip.ParseAddr(host)
	return err == nil && addr.IsLoopback()
}
