// Package endpoint decides which Gateway "mcp serve" connects to, and with which secret.
package endpoint

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// Flags are the choices made on the command line. Each takes precedence over the config.
type Flags struct {
	URL   string
	Token string
	// TokenFile takes precedence over Token.
	TokenFile string
	Password  string
	// PasswordFile takes precedence over Password.
	PasswordFile string
}

// Locator returns the sources to read, and a client of the controller that runs on them, or nil if none does.
type Locator func(context.Context) (load.Sources, *control.Client, error)

// Finder reads the config and the secret files anew for each attempt to connect. It is not safe for concurrent use.
type Finder struct {
	locate Locator
	dir    statedir.Dir
	flags  Flags
	// flagURL is the value of --url, or nil.
	flagURL   *url.URL
	execCache cachedCredentials
}

// NewFinder returns a Finder. It fails if the flags have a fault, since no retry could correct that.
func NewFinder(ctx context.Context, dir statedir.Dir, locate Locator, flags Flags) (*Finder, error) {
	f := &Finder{
		locate: locate,
		dir:    dir,
		flags:  flags,
	}
	if flags.URL != "" {
		parsed, err := gatewayproto.ParseURL(flags.URL)
		if err != nil {
			return nil, fmt.Errorf("--url: %w", err)
		}
		f.flagURL = parsed
	}
	if _, err := flags.credentials(ctx); err != nil {
		return nil, err
	}
	return f, nil
}

// Find returns the Gateway to connect to. It takes the first of these that exists: --url, gateway.remote,
// the running controller's address, and gateway.port.
// A secret from the config or the environment goes only to the Gateway that it is configured for.
func (f *Finder) Find(ctx context.Context) (gatewayproto.Endpoint, error) {
	credentials, err := f.flags.credentials(ctx)
	if err != nil {
		return gatewayproto.Endpoint{}, err
	}
	fromFlags := gatewayproto.Endpoint{URL: f.flagURL, Credentials: credentials}
	hasURL := f.flagURL != nil

	// A controller that does not answer is no reason to give up on the Gateway that the config names.
	sources, running, _ := f.locate(ctx)
	cfg := load.Load(load.Sources{StateDir: sources.StateDir, Config: sources.Config})
	needsConfig := !hasURL || !hasSecret(credentials)
	if problems := gatewayProblems(cfg); needsConfig && len(problems) > 0 {
		return gatewayproto.Endpoint{}, errors.New(spec.Describe(problems))
	}

	remoteURL, err := gatewayproto.ParseURL(cfg.Gateway.Remote.URL)
	if err != nil && !hasURL && cfg.Gateway.Remote.URL != "" {
		return gatewayproto.Endpoint{}, fmt.Errorf("gateway.remote.url: %w", err)
	}
	if err == nil && f.allows(remoteURL) {
		return f.remoteEndpoint(ctx, cfg, remoteURL, credentials)
	}

	localURL, err := f.localURL(ctx, cfg, running)
	if err != nil && !hasURL {
		return gatewayproto.Endpoint{}, err
	}
	if err == nil && f.allows(localURL) {
		return f.localEndpoint(ctx, cfg, localURL, credentials)
	}

	// The config does not know this Gateway, so it gets none of the config's secrets.
	return fromFlags, nil
}

// allows reports whether --url is absent or names the given Gateway.
func (f *Finder) allows(gateway *url.URL) bool {
	return f.flagURL == nil || sameGateway(f.flagURL, gateway)
}

// gatewayProblems returns the problems that concern a whole file or the gateway section. A missing file is not one.
func gatewayProblems(cfg *spec.Config) []spec.Problem {
	var problems []spec.Problem
	for _, problem := range cfg.Problems {
		wholeFile := problem.Key == ""
		inGateway := problem.Key == "gateway" || strings.HasPrefix(problem.Key, "gateway.")
		if problem.Kind != spec.MissingFile && (wholeFile || inGateway) {
			problems = append(problems, problem)
		}
	}
	return problems
}

// remoteEndpoint returns the Gateway of gateway.remote, with that section's secret unless the flags gave one.
func (f *Finder) remoteEndpoint(
	ctx context.Context, cfg *spec.Config, address *url.URL, credentials gatewayproto.Credentials,
) (gatewayproto.Endpoint, error) {
	remote := cfg.Gateway.Remote
	endpoint := gatewayproto.Endpoint{
		URL:         address,
		Credentials: credentials,
		Fingerprint: remote.TLSFingerprint,
	}
	if hasSecret(credentials) {
		return endpoint, nil
	}
	var err error
	endpoint.Credentials, err = f.resolveCached(ctx, cfg, f.remoteCredentials, remote.Token, remote.Password)
	return endpoint, err
}

// localEndpoint returns this machine's Gateway, with the operator's secret unless the flags gave one.
func (f *Finder) localEndpoint(
	ctx context.Context, cfg *spec.Config, address *url.URL, credentials gatewayproto.Credentials,
) (gatewayproto.Endpoint, error) {
	fingerprint, err := f.localFingerprint(cfg.Gateway.TLS)
	if err != nil {
		return gatewayproto.Endpoint{}, err
	}
	endpoint := gatewayproto.Endpoint{
		URL:         address,
		Credentials: credentials,
		Fingerprint: fingerprint,
	}
	if hasSecret(credentials) {
		return endpoint, nil
	}
	operator := cfg.Gateway.Auth
	endpoint.Credentials, err = f.resolveCached(ctx, cfg, f.localCredentials, operator.Token, operator.Password)
	return endpoint, err
}

// localURL returns the address of this machine's Gateway.
// A running controller's own address comes first, since its flags may have overridden the config.
func (f *Finder) localURL(ctx context.Context, cfg *spec.Config, running *control.Client) (*url.URL, error) {
	if actual := runningURL(ctx, running); actual != nil && f.allows(actual) {
		return actual, nil
	}
	return configuredURL(cfg.Gateway)
}

// runningURL returns where a controller listens, or nil if it does not say.
func runningURL(ctx context.Context, running *control.Client) *url.URL {
	if running == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, gatewayproto.HandshakeTimeout)
	defer cancel()
	info, err := running.Info(ctx)
	if err != nil || info.URL == "" {
		return nil
	}
	// The replacement turns http into ws, and https into wss.
	address, _ := url.Parse(strings.Replace(info.URL, "http", "ws", 1))
	return address
}

// configuredURL returns where a Gateway would listen under the config.
func configuredURL(gateway spec.Gateway) (*url.URL, error) {
	address, err := auth.ListenAddress(gateway, "", gateway.Port)
	if err != nil {
		return nil, err
	}
	local := &url.URL{Scheme: "ws", Host: address}
	if net.ParseIP(local.Hostname()).IsUnspecified() {
		local.Host = net.JoinHostPort("127.0.0.1", local.Port())
	}
	if gateway.TLS != nil {
		local.Scheme = "wss"
	}
	return local, nil
}

// localFingerprint returns the digest of the certificate that the local Gateway serves, or "" without TLS.
// The client pins it, since the certificate need not name the loopback address.
func (f *Finder) localFingerprint(tls *spec.TLS) (string, error) {
	if tls == nil {
		return "", nil
	}
	path := auth.CertificatePath(f.dir, tls)
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("read the local Gateway's certificate: %w; "+
			"start the Gateway, or set gateway.tls.certPath", err)
	}
	for {
		block, rest := pem.Decode(content)
		if block == nil {
			return "", fmt.Errorf("%s holds no certificate; correct gateway.tls.certPath", path)
		}
		if block.Type == "CERTIFICATE" {
			sum := sha256.Sum256(block.Bytes)
			return hex.EncodeToString(sum[:]), nil
		}
		content = rest
	}
}

// sameGateway reports whether two URLs name one Gateway.
func sameGateway(a, b *url.URL) bool { return canonicalize(a) == canonicalize(b) }

// canonicalURL is a URL in a form that is equal for every spelling of it.
type canonicalURL struct {
	scheme string
	host   string
	port   string
	path   string
	query  string
}

var defaultPorts = map[string]string{"ws": "80", "wss": "443"}

func canonicalize(address *url.URL) canonicalURL {
	host := strings.ToLower(address.Hostname())
	if host == "localhost" {
		host = "127.0.0.1"
	}
	return canonicalURL{
		scheme: address.Scheme,
		host:   host,
		port:   cmp.Or(address.Port(), defaultPorts[address.Scheme]),
		path:   strings.TrimSuffix(address.Path, "/"),
		query:  address.RawQuery,
	}
}
