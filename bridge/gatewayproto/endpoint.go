package gatewayproto

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// Endpoint is a Gateway and the secret that opens it.
type Endpoint struct {
	URL         *url.URL
	Credentials Credentials
	// Fingerprint, if set, is the SHA-256 in hex of the only certificate to trust.
	Fingerprint string
}

// ParseURL reads a Gateway's address. It refuses one that would carry a secret across the internet in the clear.
func ParseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	switch {
	case err != nil || address.Hostname() == "" || address.Scheme != "ws" && address.Scheme != "wss":
		return nil, errors.New("a Gateway's URL has the form ws://host:port or wss://host:port")
	case address.User != nil:
		return nil, errors.New("a Gateway's URL cannot hold a user or password; use --token-file or --password-file")
	case address.Scheme == "ws" && !isPrivate(address.Hostname()):
		return nil, fmt.Errorf("ws:// would send the secret to %s unencrypted; use wss://, a private address or an SSH tunnel", address.Hostname())
	}
	return address, nil
}

// isPrivate reports whether a host is this machine, or on a private network or tailnet.
func isPrivate(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsPrivate() || netip.MustParsePrefix("100.64.0.0/10").Contains(ip)
	}
	host = strings.ToLower(host)
	return host == "localhost" || strings.HasSuffix(host, ".local") || strings.HasSuffix(host, ".ts.net")
}

// String names the Gateway without the path and query, which may hold secrets.
func (e Endpoint) String() string { return e.URL.Scheme + "://" + e.URL.Host }

// httpClient follows no redirect, and uses a proxy only for TLS, so that the secret reaches no other party.
func (e Endpoint) httpClient() *http.Client {
	transport := &http.Transport{DisableKeepAlives: true}
	if e.URL.Scheme == "wss" {
		transport.Proxy = http.ProxyFromEnvironment
	}
	if e.Fingerprint != "" {
		// The pin stands in for the chain.
		transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: true, VerifyConnection: e.verifyPin}
	}
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (e Endpoint) verifyPin(connection tls.ConnectionState) error {
	sum := sha256.Sum256(connection.PeerCertificates[0].Raw)
	want := strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(e.Fingerprint), "sha256:"), ":", "")
	if got := hex.EncodeToString(sum[:]); got != want {
		return fmt.Errorf("the certificate's fingerprint is sha256:%s, not the pinned one; if it was renewed, update gateway.remote.tlsFingerprint", got)
	}
	return nil
}
