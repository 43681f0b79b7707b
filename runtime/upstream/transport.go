package upstream

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/openclaw-go/openclaw-mcp/spec"
)

// All requests to an HTTP/2 server share one connection, so one that has gone silent would swallow them all.
// It is pinged after http2PingAfter without a frame, and closed if http2PingTimeout passes without an answer.
const (
	http2PingAfter   = 10 * time.Second
	http2PingTimeout = 5 * time.Second
)

// BaseTransport returns an HTTP transport with an entry's TLS settings. It adds no headers.
func BaseTransport(launch spec.Launch) (*http.Transport, error) {
	certificates, err := loadClientCertificate(launch)
	if err != nil {
		return nil, err
	}
	authorities, err := trustedAuthorities(launch)
	if err != nil {
		return nil, err
	}
	return &http.Transport{
		HTTP2:       &http.HTTP2Config{SendPingTimeout: http2PingAfter, PingTimeout: http2PingTimeout},
		Proxy:       http.ProxyFromEnvironment,
		DialContext: (&net.Dialer{Timeout: spec.DefaultConnectionTimeout}).DialContext,
		TLSClientConfig: &tls.Config{
			Certificates:       certificates,
			RootCAs:            authorities,
			InsecureSkipVerify: launch.SkipVerify,
			MinVersion:         tls.VersionTLS12,
		},
		TLSHandshakeTimeout: spec.DefaultConnectionTimeout,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 256,
		// Node.js and uvicorn close an idle connection after 5 s. If a call is sent just as they do,
		// we cannot tell whether it ran, so we close the connection before they would.
		IdleConnTimeout: 4 * time.Second,
	}, nil
}

// loadClientCertificate returns the entry's client certificate, if it has one.
// Without clientKey, the key is read from the certificate's file.
func loadClientCertificate(launch spec.Launch) ([]tls.Certificate, error) {
	if launch.ClientCert == "" {
		if launch.ClientKey != "" {
			return nil, errors.New("clientKey needs clientCert; add it to the entry")
		}
		return nil, nil
	}
	keyFile := cmp.Or(launch.ClientKey, launch.ClientCert)
	certificate, err := tls.LoadX509KeyPair(launch.ClientCert, keyFile)
	if err != nil {
		return nil, fmt.Errorf("clientCert and clientKey: %w; they must be a matching pair of PEM files", err)
	}
	return []tls.Certificate{certificate}, nil
}

// readCAFile returns the content of the entry's caFile, or nil if it has none.
func readCAFile(launch spec.Launch) ([]byte, error) {
	if launch.CAFile == "" {
		return nil, nil
	}
	authorities, err := os.ReadFile(launch.CAFile)
	if err != nil {
		return nil, fmt.Errorf("caFile: %w; it must name a PEM file of certificates", err)
	}
	return authorities, nil
}

// trustedAuthorities returns the system's authorities, with those of NODE_EXTRA_CA_CERTS and the entry's caFile.
// Without either it returns nil, which stands for the system's.
func trustedAuthorities(launch spec.Launch) (*x509.CertPool, error) {
	own, err := readCAFile(launch)
	if err != nil {
		return nil, err
	}
	// Node.js also goes on without a file that it cannot read.
	extra, _ := os.ReadFile(os.Getenv("NODE_EXTRA_CA_CERTS"))
	if launch.CAFile == "" && len(extra) == 0 {
		return nil, nil
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM(extra)
	if launch.CAFile != "" && !pool.AppendCertsFromPEM(own) {
		return nil, fmt.Errorf("caFile: %s holds no certificate; it must be a PEM file", launch.CAFile)
	}
	return pool, nil
}
