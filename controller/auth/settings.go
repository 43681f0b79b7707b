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

// settings is an immutable snapshot of gateway.auth and the related keys of the gateway section.
type settings struct {
	*credentials
	// generatedTokenPath is empty unless the secret is a generated token.
	generatedTokenPath string
	rateLimit          spec.RateLimit
	trustedProxies     []netip.Prefix
	realIPFallback     bool
}

// admission is the part of the settings that decides who is let in. It is compared whole.
type admission struct {
	mode spec.AuthMode
	// secret is empty where the mode has none.
	secret string
	// proxy has canonical header names. It is set only in trusted-proxy mode.
	proxy spec.TrustedProxy
	// proxySources holds the addresses of the trusted proxies. It is set only in trusted-proxy mode.
	proxySources []netip.Prefix
}

func (a admission) equal(other admission) bool { return reflect.DeepEqual(a, other) }

// credentials is an admission with the state that derives from it. It is replaced when the admission changes.
type credentials struct {
	admission
	// revoked is closed when the credentials are replaced.
	revoked chan struct{}
	// agentKey returns the key that signs agent tokens. It is derived at first use, since that can be slow.
	agentKey func() []byte
	// agents holds the verified agents, by their ID as it is written in a token.
	agents cache[verifiedAgent]
	// users holds the principals of a proxy's allowed users, by user name.
	users cache[string]
}

func newCredentials(a admission) *credentials {
	return &credentials{
		admission: a,
		revoked:   make(chan struct{}),
		agentKey:  sync.OnceValue(func() []byte { return deriveAgentKey(a.secret) }),
	}
}

// resolveSettings validates the auth settings of a config, and looks up the operator's secret.
func resolveSettings(ctx context.Context, dir statedir.Dir, cfg *spec.Config) (*settings, error) {
	gateway := cfg.Gateway
	if err := validate(gateway); err != nil {
		return nil, err
	}
	secret, err := OperatorSecret(ctx, dir, cfg)
	if err != nil {
		return nil, err
	}
	admits := admission{mode: gateway.Auth.Mode, secret: secret}
	if admits.mode == spec.AuthTrustedProxy {
		admits.proxy = withCanonicalHeaders(gateway.Auth.TrustedProxy)
		admits.proxySources = gateway.TrustedProxies
	}
	s := &settings{
		credentials:    newCredentials(admits),
		rateLimit:      gateway.Auth.RateLimit,
		trustedProxies: gateway.TrustedProxies,
		realIPFallback: gateway.AllowRealIPFallback,
	}
	if UsesGeneratedToken(gateway.Auth) {
		s.generatedTokenPath = dir.Path(tokenFile)
	}
	return s, nil
}

// validate returns an error if the auth mode lacks a setting that it needs, or has one that it forbids.
func validate(gateway spec.Gateway) error {
	switch gateway.Auth.Mode {
	case spec.AuthToken, spec.AuthNone:
		return nil
	case spec.AuthPassword:
		if gateway.Auth.Password.IsZero() {
			return errors.New("gateway.auth.mode is password, and there is none; " +
				"set gateway.auth.password or OPENCLAW_GATEWAY_PASSWORD")
		}
		return nil
	case spec.AuthTrustedProxy:
		return validateTrustedProxy(gateway)
	default:
		return fmt.Errorf("gateway.auth.mode is %q; use token, password, trusted-proxy or none", gateway.Auth.Mode)
	}
}

func validateTrustedProxy(gateway spec.Gateway) error {
	switch {
	case gateway.Auth.TrustedProxy.UserHeader == "":
		return errors.New("gateway.auth.mode is trusted-proxy; " +
			"set gateway.auth.trustedProxy.userHeader to the header that names the user")
	case len(gateway.TrustedProxies) == 0:
		return errors.New("gateway.auth.mode is trusted-proxy; list the proxy's addresses in gateway.trustedProxies")
	case !gateway.Auth.Token.IsZero():
		return errors.New("gateway.auth.mode is trusted-proxy, which takes no token; " +
			"remove gateway.auth.token and OPENCLAW_GATEWAY_TOKEN, and give local callers gateway.auth.password")
	}
	return nil
}

// withCanonicalHeaders spells the proxy's header names as net/http does, so that no request needs to convert them.
func withCanonicalHeaders(proxy spec.TrustedProxy) spec.TrustedProxy {
	required := make([]string, len(proxy.RequiredHeaders))
	for i, name := range proxy.RequiredHeaders {
		required[i] = http.CanonicalHeaderKey(name)
	}
	proxy.RequiredHeaders = required
	proxy.UserHeader = http.CanonicalHeaderKey(proxy.UserHeader)
	return proxy
}
