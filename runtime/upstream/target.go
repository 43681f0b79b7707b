// Package upstream connects to one MCP server and carries calls to it as raw JSON.
package upstream

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/runtime/oauth"
	"github.com/openclaw-go/openclaw-mcp/runtime/secrets"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// Target is an entry's launch with its secrets resolved: all that a connection is made from.
type Target struct {
	Name   string
	Launch spec.Launch
	// Digest is equal for two targets exactly when a connection to one would do for the other.
	Digest string
	// Credential is set for a server that uses OAuth.
	Credential *oauth.Credential
	// OnRefresh is told the outcome of each request for a token. It may be replaced before the target is used.
	OnRefresh func(error)
	// Scrubber knows the target's secrets.
	Scrubber *redact.Scrubber

	env, headers map[string]string
	transport    *http.Transport
	apps         bool
	server       *mcp.Server
}

// InProcess returns the target of a server that runs in this process.
func InProcess(name string, server *mcp.Server) *Target {
	return &Target{Name: name, Launch: spec.Launch{Transport: spec.InProcess}, Digest: string(spec.InProcess), server: server}
}

// Resolver turns entries into targets. Its value is OpenClaw's state folder.
type Resolver string

// Store returns the OAuth store.
func (r Resolver) Store() oauth.Store {
	return oauth.Store{State: statedir.In(string(r)), OpenClawStateDir: string(r)}
}

func (r Resolver) secrets(cfg *spec.Config) secrets.Resolver {
	return secrets.Resolver{State: statedir.In(string(r)), Env: cfg.Env}
}

// References returns the values of a launch that are kept outside the config.
func References(launch spec.Launch) []spec.Value {
	values := slices.AppendSeq(slices.Collect(maps.Values(launch.Env)), maps.Values(launch.Headers))
	if o := launch.OAuth; o != nil {
		values = append(values, o.ClientSecret, o.PrivateKey)
		if idp := o.IdentityProvider; idp != nil {
			values = append(values, idp.ClientSecret, idp.IDToken)
		}
	}
	return slices.DeleteFunc(values, func(value spec.Value) bool { return value.Ref == nil })
}

// Files returns the files, other than the config, that a server's target is read from.
func (r Resolver) Files(cfg *spec.Config, server *spec.Server) []string {
	launch := server.Launch
	files := []string{launch.ClientCert, launch.ClientKey}
	for _, value := range References(launch) {
		files = append(files, r.secrets(cfg).Files(value)...)
	}
	if launch.OAuth != nil {
		files = append(files, r.Store().Files(server.Name, launch.URL, *launch.OAuth)...)
	}
	slices.Sort(files)
	return slices.DeleteFunc(slices.Compact(files), func(file string) bool { return file == "" })
}

// Resolve reads a server's secrets, certificate and login. It may run an exec reference, but uses no network.
func (r Resolver) Resolve(ctx context.Context, cfg *spec.Config, server *spec.Server) (*Target, error) {
	t := &Target{Name: server.Name, Launch: server.Launch, apps: cfg.Apps.Enabled, OnRefresh: func(error) {}}
	known := slices.Clone(server.Secrets)
	resolve := func(section string, values map[string]spec.Value) (map[string]string, error) {
		resolved := make(map[string]string, len(values))
		for _, key := range slices.Sorted(maps.Keys(values)) {
			text, err := r.secrets(cfg).Resolve(ctx, values[key])
			if err != nil {
				return nil, fmt.Errorf("%s.%s: %w", section, key, err)
			}
			if resolved[key] = text; values[key].Ref != nil {
				known = append(known, text)
			}
		}
		return resolved, nil
	}
	var err error
	if t.env, err = resolve("env", t.Launch.Env); err != nil {
		return nil, err
	}
	if t.headers, err = resolve("headers", t.Launch.Headers); err != nil {
		return nil, err
	}
	t.Scrubber = redact.NewScrubber(known...)

	identity := struct {
		Launch       spec.Launch
		Env, Headers map[string]string
		Apps         bool
		Certificates [][]byte
		Login        string
	}{Launch: t.Launch, Env: t.env, Headers: t.headers, Apps: t.apps}
	if t.Launch.Transport != spec.Stdio {
		if t.transport, err = BaseTransport(t.Launch); err != nil {
			return nil, err
		}
		for _, certificate := range t.transport.TLSClientConfig.Certificates {
			identity.Certificates = append(identity.Certificates, certificate.Certificate...)
		}
	}
	if t.transport != nil && t.Launch.OAuth != nil {
		t.Credential, err = r.Store().Open(ctx, oauth.Server{
			Name: t.Name, URL: t.Launch.URL, Config: *t.Launch.OAuth,
			Secrets: r.secrets(cfg), Base: t.transport, Headers: t.Launch.Headers,
			OnSecret: t.Scrubber.Add, OnRefresh: func(err error) { t.OnRefresh(err) },
		})
		if err != nil {
			return nil, err
		}
		identity.Login = t.Credential.ID()
	}
	sum := sha256.Sum256(wire.Encode(identity))
	t.Digest = hex.EncodeToString(sum[:])
	return t, nil
}

// BaseTransport returns an HTTP transport with an entry's TLS settings. It adds no headers.
func BaseTransport(launch spec.Launch) (*http.Transport, error) {
	config := &tls.Config{InsecureSkipVerify: launch.SkipVerify, MinVersion: tls.VersionTLS12} // The entry asks for it.
	if launch.ClientCert != "" || launch.ClientKey != "" {
		if launch.ClientCert == "" {
			return nil, errors.New("clientKey needs clientCert; add it to the entry")
		}
		keyFile := launch.ClientKey
		if keyFile == "" {
			keyFile = launch.ClientCert
		}
		certificate, err := tls.LoadX509KeyPair(launch.ClientCert, keyFile)
		if err != nil {
			return nil, fmt.Errorf("clientCert and clientKey: %w; they must be a matching pair of PEM files", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: spec.DefaultConnectionTimeout}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: spec.DefaultConnectionTimeout,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 256,
		// Node.js and uvicorn close an idle connection after 5 s. A call that met
		// that close could not be told from one that ran, so we close first.
		IdleConnTimeout: 4 * time.Second,
	}, nil
}
