package auth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"reflect"
	"sync"

	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// settings is one immutable reading of gateway.auth and the keys beside it.
type settings struct {
	*credentials
	generatedPath  string
	rateLimit      spec.RateLimit
	trustedProxies []netip.Prefix
	realIPFallback bool
}

// admission is the part of the settings that decides who is let in. It is compared whole.
type admission struct {
	mode spec.AuthMode
	// secret is empty where the mode has none.
	secret string
	// proxy, with canonical header names, and sources are set only in trusted-proxy mode.
	proxy   spec.TrustedProxy
	sources []netip.Prefix
}

func (a admission) equal(other admission) bool { return reflect.DeepEqual(a, other) }

// credentials is an admission with what derives from it, which lasts until the admission changes.
type credentials struct {
	admission
	revoked  chan struct{}
	agentKey func() []byte
	// agents holds verified tokens by their public part, and users holds principals by user name.
	agents memo[agentGrant]
	users  memo[string]
}

func newCredentials(a admission) *credentials {
	return &credentials{
		admission: a,
		revoked:   make(chan struct{}),
		agentKey:  sync.OnceValue(func() []byte { return deriveAgentKey(a.secret) }),
	}
}

func resolveSettings(ctx context.Context, dir statedir.Dir, cfg *spec.Config) (*settings, error) {
	gateway := cfg.Gateway
	if err := validate(gateway); err != nil {
		return nil, err
	}
	secret, err := OperatorSecret(ctx, dir, cfg)
	if err != nil {
		return nil, err
	}
	a := admission{mode: gateway.Auth.Mode, secret: secret}
	if a.mode == spec.AuthTrustedProxy {
		a.proxy, a.sources = canonicalHeaders(gateway.Auth.TrustedProxy), gateway.TrustedProxies
	}
	s := &settings{
		credentials:    newCredentials(a),
		rateLimit:      gateway.Auth.RateLimit,
		trustedProxies: gateway.TrustedProxies,
		realIPFallback: gateway.AllowRealIPFallback,
	}
	if UsesGeneratedToken(gateway.Auth) {
		s.generatedPath = dir.Path(tokenFile)
	}
	return s, nil
}

// validate returns an error if the auth mode lacks a setting that it needs, or has one that it forbids.
func validate(gateway spec.Gateway) error {
	switch auth := gateway.Auth; auth.Mode {
	case spec.AuthToken, spec.AuthNone:
	case spec.AuthPassword:
		if auth.Password.IsZero() {
			return errors.New("gateway.auth.mode is password, and there is none; set gateway.auth.password or OPENCLAW_GATEWAY_PASSWORD")
		}
	case spec.AuthTrustedProxy:
		switch {
		case auth.TrustedProxy.UserHeader == "":
			return errors.New("gateway.auth.mode is trusted-proxy; set gateway.auth.trustedProxy.userHeader to the header that names the user")
		case len(gateway.TrustedProxies) == 0:
			return errors.New("gateway.auth.mode is trusted-proxy; list the proxy's addresses in gateway.trustedProxies")
		case !auth.Token.IsZero():
			return errors.New("gateway.auth.mode is trusted-proxy, which takes no token; remove gateway.auth.token and OPENCLAW_GATEWAY_TOKEN, and give local callers gateway.auth.password")
		}
	default:
		return fmt.Errorf("gateway.auth.mode is %q; use token, password, trusted-proxy or none", auth.Mode)
	}
	return nil
}

func canonicalHeaders(proxy spec.TrustedProxy) spec.TrustedProxy {
	required := make([]string, len(proxy.RequiredHeaders))
	for i, name := range proxy.RequiredHeaders {
		required[i] = http.CanonicalHeaderKey(name)
	}
	proxy.UserHeader, proxy.RequiredHeaders = http.CanonicalHeaderKey(proxy.UserHeader), required
	return proxy
}
