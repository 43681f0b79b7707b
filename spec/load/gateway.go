package load

import (
	"cmp"
	"math"
	"net/netip"
	"strconv"
	"time"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

const maxPort = 65535

func (l *loader) readGateway(root *document.Node) {
	section[spec.Gateway]{
		path: "gateway", read: (*reader).gateway, part: spec.GatewayPart,
		of:     func(c *spec.Config) *spec.Gateway { return &c.Gateway },
		closed: spec.Gateway{Port: spec.DefaultPort, Bind: "loopback", Auth: spec.Auth{Mode: spec.AuthToken, RateLimit: spec.DefaultRateLimit}},
	}.load(l, root)
	section[spec.Remote]{path: "gateway.remote", read: (*reader).remoteGateway, of: func(c *spec.Config) *spec.Remote { return &c.Gateway.Remote }}.load(l, root)
}

func (r *reader) gateway(n *document.Node) spec.Gateway {
	if !n.Absent() {
		r.open(n, "port", "bind", "customBindHost", "auth", "trustedProxies", "allowRealIpFallback", "tls", "remote", "tools")
	}
	gateway := spec.Gateway{
		Port:                r.port(n.Get("port")),
		Bind:                cmp.Or(r.choice(n.Get("bind"), "loopback", "lan", "tailnet", "auto", "custom"), "loopback"),
		CustomBindHost:      r.text(n.Get("customBindHost")),
		Auth:                r.auth(n.Get("auth")),
		TrustedProxies:      r.prefixes(n.Get("trustedProxies")),
		AllowRealIPFallback: r.boolean(n.Get("allowRealIpFallback"), false),
		TLS:                 r.tls(n.Get("tls")),
	}
	if gateway.Bind == "custom" && gateway.CustomBindHost == "" {
		r.fail(n.Get("bind"), "a custom bind has no address", "set gateway.customBindHost first")
	}
	return gateway
}

func (r *reader) port(n *document.Node) int {
	const variable = "OPENCLAW_GATEWAY_PORT"
	configured := r.integer(n, 0, maxPort, spec.DefaultPort)
	text := r.variable(variable)
	if text == "" {
		return configured
	}
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		r.fail(nil, variable+" is not a port", "set it to a number up to 65535, or unset it")
	}
	return int(port)
}

func (r *reader) auth(n *document.Node) spec.Auth {
	r.open(n, "mode", "token", "password", "trustedProxy", "rateLimit")
	mode := n.Get("mode")
	auth := spec.Auth{
		Mode:         spec.AuthMode(r.choice(mode, string(spec.AuthToken), string(spec.AuthPassword), string(spec.AuthTrustedProxy), string(spec.AuthNone))),
		Token:        r.value(n.Get("token")),
		Password:     r.value(n.Get("password")),
		TrustedProxy: r.trustedProxy(n.Get("trustedProxy")),
		RateLimit:    r.rateLimit(n.Get("rateLimit")),
	}
	if mode == nil && !auth.Token.IsZero() && !auth.Password.IsZero() {
		r.fail(n, "both a token and a password are set", `set gateway.auth.mode to "token" or "password"`)
	}
	token, password := spec.Value{Text: r.variable("OPENCLAW_GATEWAY_TOKEN")}, spec.Value{Text: r.variable("OPENCLAW_GATEWAY_PASSWORD")}
	if auth.Mode == "" && auth.Token.IsZero() && (!auth.Password.IsZero() || token.IsZero() && !password.IsZero()) {
		auth.Mode = spec.AuthPassword
	}
	auth.Mode, auth.Token, auth.Password = cmp.Or(auth.Mode, spec.AuthToken), cmp.Or(auth.Token, token), cmp.Or(auth.Password, password)
	switch {
	case auth.Mode == spec.AuthPassword && auth.Password.IsZero():
		r.add(&r.problems, mode, spec.UnsetVariable, "no password is set", "set gateway.auth.password or OPENCLAW_GATEWAY_PASSWORD")
	case auth.Mode == spec.AuthTrustedProxy && auth.TrustedProxy.UserHeader == "":
		r.fail(mode, "no header names the user", "set gateway.auth.trustedProxy.userHeader first")
	}
	return auth
}

func (r *reader) trustedProxy(n *document.Node) spec.TrustedProxy {
	r.open(n, "userHeader", "requiredHeaders", "allowUsers", "allowLoopback")
	return spec.TrustedProxy{
		UserHeader:      r.filled(n.Get("userHeader")),
		RequiredHeaders: r.names(n.Get("requiredHeaders")),
		AllowUsers:      r.names(n.Get("allowUsers")),
		AllowLoopback:   r.boolean(n.Get("allowLoopback"), false),
	}
}

func (r *reader) rateLimit(n *document.Node) spec.RateLimit {
	r.open(n, "maxAttempts", "windowMs", "lockoutMs", "exemptLoopback")
	defaults := spec.DefaultRateLimit
	return spec.RateLimit{
		MaxAttempts:    r.integer(n.Get("maxAttempts"), 1, math.MaxInt32, defaults.MaxAttempts),
		Window:         r.duration(n.Get("windowMs"), time.Millisecond, defaults.Window),
		Lockout:        r.duration(n.Get("lockoutMs"), time.Millisecond, defaults.Lockout),
		ExemptLoopback: r.boolean(n.Get("exemptLoopback"), defaults.ExemptLoopback),
	}
}

func (r *reader) prefixes(n *document.Node) (prefixes []netip.Prefix) {
	for _, item := range r.items(n) {
		before := len(r.problems)
		text := r.text(item)
		if address, err := netip.ParseAddr(text); err == nil {
			prefixes = append(prefixes, netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()))
		} else if prefix, err := netip.ParsePrefix(text); err == nil {
			prefixes = append(prefixes, prefix.Masked())
		} else if len(r.problems) == before {
			r.fail(item, "expected an IP address or range", "write one such as 10.0.0.1 or 10.0.0.0/8")
		}
	}
	return prefixes
}

func (r *reader) tls(n *document.Node) *spec.TLS {
	if !r.open(n, "enabled", "certPath", "keyPath", "caPath", "autoGenerate") || !r.boolean(n.Get("enabled"), false) {
		return nil
	}
	return &spec.TLS{
		CertPath:     r.path(n.Get("certPath")),
		KeyPath:      r.path(n.Get("keyPath")),
		CAPath:       r.path(n.Get("caPath")),
		AutoGenerate: r.boolean(n.Get("autoGenerate"), true),
	}
}

func (r *reader) remoteGateway(n *document.Node) spec.Remote {
	if n.Absent() || !r.open(n, "url", "token", "password", "tlsFingerprint") {
		return spec.Remote{}
	}
	return spec.Remote{
		URL:            r.address(n.Get("url"), "wss", "ws", "https", "http"),
		Token:          r.value(n.Get("token")),
		Password:       r.value(n.Get("password")),
		TLSFingerprint: r.text(n.Get("tlsFingerprint")),
	}
}
