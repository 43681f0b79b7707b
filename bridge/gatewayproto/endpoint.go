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

// Endpoint is the address of a Gateway, and the secret to authenticate with.
type Endpoint struct {
	URL         *url.URL
	Credentials Credentials
	// Fingerprint, if set, is the SHA-256 in hex of the only certificate to trust.
	Fingerprint string
}

// tailnetRange holds the addresses that Tailscale assigns.
var tailnetRange = netip.MustParsePrefix("100.64.0.0/10")

// ParseURL parses a Gateway's address. It refuses one that would carry a secret across the internet unencrypted.
func ParseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || !isWebSocketURL(address) {
		return nil, errors.New("a Gateway's URL has the form ws://host:port or wss://host:port")
	}
	if address.User != nil {
		return nil, errors.New("a Gateway's URL cannot hold a user or password; use --token-file or --password-file")
	}
	if address.Scheme == "ws" && !isPrivate(address.Hostname()) {
		return nil, fmt.Errorf("ws:// would send the secret to %s unencrypted; "+
			"use wss://, a private address or an SSH tunnel", address.Hostname())
	}
	return address, nil
}

func isWebSocketURL(address *url.URL) bool {
	return address.Hostname() != "" && (address.Scheme == "ws" || address.Scheme == "wss")
}

// isPrivate reports whether a host is this machine, or on a private network or tailnet.
func isPrivate(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsPrivate() || tailnetRange.Contains(ip)
	}
	host = strings.ToLower(host)
	return host == "localhost" || strings.HasSuffix(host, ".local") || strings.HasSuffix(host, ".ts.net")
}

// String names the Gateway without the path and query, which may hold secrets.
func (e Endpoint) String() string { return e.URL.Scheme + "://" + e.URL.Host }

// httpClient returns the client for the WebSocket upgrade. It follows no redirect, and uses a proxy only for TLS, so
// that the secret reaches no other party.
func (e Endpoint) httpClient() *http.Client {
	transport := &http.Transport{DisableKeepAlives: true}
	if e.URL.Scheme == "wss" {
		transport.Proxy = http.ProxyFromEnvironment
	}
	if e.Fingerprint != "" {
		// Checking the pinned fingerprint takes the place of verifying the certificate chain.
		transport.TLSClientConfig = &tls.Config{InsecureSkipVerify: true, VerifyConnection: e.verifyPin}
	}
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// verifyPin compares the server's certificate with Fingerprint, which may have colons and a "sha256:" prefix.
func (e Endpoint) verifyPin(connection tls.ConnectionState) error {
	want := strings.ToLower(e.Fingerprint)
	want = strings.TrimPrefix(want, "sha256:")
	want = strings.ReplaceAll(want, ":", "")

	sum := sha256.Sum256(connection.PeerCertificates[0].Raw)
	if got := hex.EncodeToString(sum[:]); got != want {
		return fmt.Errorf("the certificate's fingerprint is sha256:%s, not the pinned one; "+
			"if it was renewed, update gateway.remote.tlsFingerprint", got)
	}
	return nil
}
