package auth

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// ListenAddress returns the host:port to listen on. bindFlag, a bind mode or an IP
// address, overrides gateway.bind. The port is used as given, so zero asks for a free one.
func ListenAddress(cfg spec.Gateway, bindFlag string, port int) (string, error) {
	if port < 0 || port > math.MaxUint16 {
		return "", fmt.Errorf("port %d is out of range; use 0 to %d", port, math.MaxUint16)
	}
	host, err := bindHost(cmp.Or(bindFlag, cfg.Bind, "loopback"), cfg.CustomBindHost)
	if err != nil {
		return "", err
	}
	return net.JoinHostPort(host, strconv.Itoa(port)), nil
}

// bindHost returns the host for a bind mode or an IP address.
func bindHost(bind, customHost string) (string, error) {
	switch bind {
	case "loopback", "auto", "localhost":
		return "127.0.0.1", nil
	case "lan":
		return "0.0.0.0", nil
	case "tailnet":
		addrs, err := net.InterfaceAddrs()
		if err != nil {
			return "", fmt.Errorf("find the tailnet address: %w", err)
		}
		return tailnetHost(addrs)
	case "custom":
		if customHost == "" {
			return "", errors.New("the bind mode is custom; set gateway.customBindHost to the address")
		}
		return strings.Trim(customHost, "[]"), nil
	}
	addr, err := netip.ParseAddr(strings.Trim(bind, "[]"))
	if err != nil {
		return "", fmt.Errorf("cannot bind to %q; use loopback, lan, tailnet, auto, custom or an IP address", bind)
	}
	return addr.String(), nil
}

// tailnetHost picks the address from the range that Tailscale assigns.
func tailnetHost(addrs []net.Addr) (string, error) {
	tailnet := netip.MustParsePrefix("100.64.0.0/10")
	for _, addr := range addrs {
		if own, err := netip.ParsePrefix(addr.String()); err == nil && tailnet.Contains(own.Addr()) {
			return own.Addr().String(), nil
		}
	}
	return "", fmt.Errorf("the bind mode is tailnet, and this host has no address in %s; "+
		"bring Tailscale up, or bind to loopback", tailnet)
}
