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
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/runtime/secrets"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

// execReuse is how long a secret that a program gave is reused, so that an outage does not run it at every retry.
const execReuse = 10 * time.Minute

// Flags are the choices of the command line. Each outranks the config.
type Flags struct {
	URL                    string
	Token, TokenFile       string
	Password, PasswordFile string
}

// Locator returns the sources to read, and a client of the controller that runs on them, or nil.
type Locator func(context.Context) (load.Sources, *control.Client, error)

// Finder reads the config and the secret files anew for each attempt to connect. It is for one goroutine.
type Finder struct {
	locate Locator
	dir    statedir.Dir
	flags  Flags
	url    *url.URL

	executed struct {
		hash   string
		at     time.Time
		secret gatewayproto.Credentials
	}
}

// NewFinder returns a Finder, or the fault in flags that no retry could mend.
func NewFinder(ctx context.Context, dir statedir.Dir, locate Locator, flags Flags) (*Finder, error) {
	f := &Finder{locate: locate, dir: dir, flags: flags}
	var err error
	if flags.URL != "" {
		if f.url, err = gatewayproto.ParseURL(flags.URL); err != nil {
			return nil, fmt.Errorf("--url: %w", err)
		}
	}
	_, err = flags.secret(ctx)
	return f, err
}

func (f Flags) secret(ctx context.Context) (gatewayproto.Credentials, error) {
	token, err := readSecret(ctx, "--token-file", f.Token, f.TokenFile)
	if err != nil {
		return gatewayproto.Credentials{}, err
	}
	password, err := readSecret(ctx, "--password-file", f.Password, f.PasswordFile)
	return gatewayproto.Credentials{Token: token, Password: password}, err
}

func readSecret(ctx context.Context, flag, text, path string) (_ string, err error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		// An MCP client passes its arguments through no shell.
		path = filepath.Join(os.Getenv("HOME"), rest)
	}
	if path != "" {
		if text, err = (secrets.Resolver{}).Resolve(ctx, spec.Value{Ref: &spec.SecretRef{Source: spec.FromFile, ID: path}}); err != nil {
			return "", fmt.Errorf("%s: %w", flag, err)
		}
	}
	return strings.TrimSpace(text), nil
}

// Find returns the Gateway of --url, else of gateway.remote, else the running controller's, else that of gateway.port.
// A secret from the config or the environment goes only to the Gateway that it is configured for.
func (f *Finder) Find(ctx context.Context) (gatewayproto.Endpoint, error) {
	secret, err := f.flags.secret(ctx)
	to := gatewayproto.Endpoint{URL: f.url, Credentials: secret}
	if err != nil {
		return to, err
	}
	// A controller that does not answer is no reason to give up on the Gateway that the config names.
	sources, running, _ := f.locate(ctx)
	cfg := load.Load(load.Sources{StateDir: sources.StateDir, Config: sources.Config})
	faults := slices.DeleteFunc(slices.Clone(cfg.Problems), func(p spec.Problem) bool {
		return p.Kind == spec.MissingFile || p.Key != "" && p.Key != "gateway" && !strings.HasPrefix(p.Key, "gateway.")
	})
	if len(faults) > 0 && (to.URL == nil || to.Credentials == gatewayproto.Credentials{}) {
		return to, errors.New(spec.Describe(faults))
	}

	remote, remoteErr := gatewayproto.ParseURL(cfg.Gateway.Remote.URL)
	local, localErr := configuredURL(cfg.Gateway)
	if actual := runningURL(ctx, running); actual != nil && (to.URL == nil || same(to.URL, actual)) {
		local, localErr = actual, nil
	}
	switch {
	case to.URL == nil && cfg.Gateway.Remote.URL != "" && remoteErr != nil:
		return to, fmt.Errorf("gateway.remote.url: %w", remoteErr)
	case remoteErr == nil && (to.URL == nil || same(to.URL, remote)):
		to.URL, to.Fingerprint = remote, cfg.Gateway.Remote.TLSFingerprint
		return f.withSecret(ctx, to, cfg, f.remoteSecret, cfg.Gateway.Remote.Token, cfg.Gateway.Remote.Password)
	case to.URL == nil && localErr != nil:
		return to, localErr
	case localErr == nil && (to.URL == nil || same(to.URL, local)):
		to.URL = local
		if to.Fingerprint, localErr = f.localFingerprint(cfg.Gateway.TLS); localErr != nil {
			return to, localErr
		}
		return f.withSecret(ctx, to, cfg, f.localSecret, cfg.Gateway.Auth.Token, cfg.Gateway.Auth.Password)
	}
	return to, nil
}

// withSecret gives an endpoint that has no secret the one that resolve makes of values.
func (f *Finder) withSecret(ctx context.Context, to gatewayproto.Endpoint, cfg *spec.Config,
	resolve func(context.Context, *spec.Config) (gatewayproto.Credentials, error), values ...spec.Value,
) (_ gatewayproto.Endpoint, err error) {
	last := &f.executed
	switch {
	case to.Credentials != gatewayproto.Credentials{}:
	case last.hash == cfg.Hash && time.Since(last.at) < execReuse:
		to.Credentials = last.secret
	default:
		to.Credentials, err = resolve(ctx, cfg)
		if err == nil && slices.ContainsFunc(values, func(v spec.Value) bool { return v.Ref != nil && v.Ref.Source == spec.FromExec }) {
			last.hash, last.at, last.secret = cfg.Hash, time.Now(), to.Credentials
		}
	}
	return to, err
}

func (f *Finder) remoteSecret(ctx context.Context, cfg *spec.Config) (gatewayproto.Credentials, error) {
	resolver := secrets.Resolver{State: f.dir, Env: cfg.Env}
	token, tokenErr := resolver.Resolve(ctx, cfg.Gateway.Remote.Token)
	password, passwordErr := resolver.Resolve(ctx, cfg.Gateway.Remote.Password)
	if err := cmp.Or(tokenErr, passwordErr); err != nil {
		return gatewayproto.Credentials{}, fmt.Errorf("gateway.remote: %w", err)
	}
	return gatewayproto.Credentials{Token: token, Password: password}, nil
}

func (f *Finder) localSecret(ctx context.Context, cfg *spec.Config) (gatewayproto.Credentials, error) {
	secret, err := auth.OperatorSecret(ctx, f.dir, cfg)
	if cfg.Gateway.Auth.Mode == spec.AuthToken {
		return gatewayproto.Credentials{Token: secret}, err
	}
	return gatewayproto.Credentials{Password: secret}, err
}

// runningURL returns where a controller listens, which its flags may have changed, or nil.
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
	address, _ := url.Parse(strings.Replace(info.URL, "http", "ws", 1))
	return address
}

func configuredURL(gateway spec.Gateway) (*url.URL, error) {
	address, err := auth.ListenAddress(gateway, "", gateway.Port)
	local := &url.URL{Scheme: "ws", Host: address}
	if net.ParseIP(local.Hostname()).IsUnspecified() {
		local.Host = net.JoinHostPort("127.0.0.1", local.Port())
	}
	if gateway.TLS != nil {
		local.Scheme = "wss"
	}
	return local, err
}

// localFingerprint pins the certificate that the local Gateway serves, which need not name the loopback address.
func (f *Finder) localFingerprint(tls *spec.TLS) (string, error) {
	if tls == nil {
		return "", nil
	}
	path := auth.CertificatePath(f.dir, tls)
	rest, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("read the local Gateway's certificate: %w; start the Gateway, or set gateway.tls.certPath", err)
	}
	for {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return "", fmt.Errorf("%s holds no certificate; correct gateway.tls.certPath", path)
		}
		if block.Type == "CERTIFICATE" {
			sum := sha256.Sum256(block.Bytes)
			return hex.EncodeToString(sum[:]), nil
		}
	}
}

// same reports whether two URLs name one Gateway.
func same(a, b *url.URL) bool {
	canonical := func(u *url.URL) [5]string {
		host := strings.ToLower(u.Hostname())
		if host == "localhost" {
			host = "127.0.0.1"
		}
		port := cmp.Or(u.Port(), map[string]string{"ws": "80", "wss": "443"}[u.Scheme])
		return [5]string{u.Scheme, host, port, strings.TrimSuffix(u.Path, "/"), u.RawQuery}
	}
	return canonical(a) == canonical(b)
}
