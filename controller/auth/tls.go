package auth

import (
	"bytes"
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

const (
	generatedCert = "tls/cert.pem"
	generatedKey  = "tls/key.pem"
	// certLifetime is the longest that Apple's systems accept.
	certLifetime = 825 * 24 * time.Hour
	// renewBefore is how near its end a generated certificate is replaced at start.
	renewBefore = 30 * 24 * time.Hour
)

// CertificatePath returns the file of the certificate that ServerTLS serves, for local clients to trust.
func CertificatePath(dir statedir.Dir, cfg *spec.TLS) string {
	return cmp.Or(cfg.CertPath, dir.Path(generatedCert))
}

// ServerTLS returns the listener's TLS config, or nil if cfg is nil. Changed files take
// effect at the next handshake; while they do not load, the last good certificate serves.
func ServerTLS(dir statedir.Dir, cfg *spec.TLS) (*tls.Config, error) {
	if cfg == nil {
		return nil, nil
	}
	source := &certificateSource{files: *cfg}
	switch {
	case cfg.CertPath != "" && cfg.KeyPath != "":
	case cfg.CertPath != "" || cfg.KeyPath != "" || !cfg.AutoGenerate:
		return nil, errors.New("gateway.tls needs both certPath and keyPath, or neither and autoGenerate")
	default:
		source.files.CertPath, source.files.KeyPath = dir.Path(generatedCert), dir.Path(generatedKey)
		if cert, _ := source.load(); cert == nil || time.Until(cert.Leaf.NotAfter) < renewBefore {
			if err := generateCertificate(dir); err != nil {
				return nil, fmt.Errorf("generate a certificate for gateway.tls: %w", err)
			}
		}
	}
	if _, err := source.load(); err != nil {
		return nil, fmt.Errorf("gateway.tls: %w", err)
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			cert, _ := source.load()
			return cert, nil
		},
	}, nil
}

// certificateSource compares the files' bytes, which are few, as times and sizes can miss a renewal.
type certificateSource struct {
	files spec.TLS

	// mu guards the last good certificate and the bytes that it was parsed from.
	mu         sync.Mutex
	cert       *tls.Certificate
	chain, key []byte
}

// load returns the last good certificate, if any, also along with an error.
func (s *certificateSource) load() (*tls.Certificate, error) {
	chain, key, err := s.read()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || s.cert != nil && bytes.Equal(chain, s.chain) && bytes.Equal(key, s.key) {
		return s.cert, err
	}
	cert, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return s.cert, fmt.Errorf("%s and %s: %w", s.files.CertPath, s.files.KeyPath, err)
	}
	s.cert, s.chain, s.key = &cert, chain, key
	return s.cert, nil
}

func (s *certificateSource) read() (chain, key []byte, err error) {
	chain, certErr := os.ReadFile(s.files.CertPath)
	key, keyErr := os.ReadFile(s.files.KeyPath)
	var issuers []byte
	if s.files.CAPath != "" {
		issuers, err = os.ReadFile(s.files.CAPath)
	}
	return slices.Concat(chain, []byte("\n"), issuers), key, cmp.Or(certErr, keyErr, err)
}

func generateCertificate(dir statedir.Dir) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "openclaw-gateway"},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(certLifetime - time.Hour),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
	if host, err := os.Hostname(); err == nil {
		template.DNSNames = append(template.DNSNames, host)
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	if err := dir.WriteFile(generatedKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})); err != nil {
		return err
	}
	return dir.WriteFile(generatedCert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}))
}
