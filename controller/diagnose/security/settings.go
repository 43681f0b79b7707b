package security

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/runtime/oauth"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// A secret with fewer characters than minSecretLength, or fewer different ones than minSecretVariety, is weak.
const (
	minSecretLength  = 24
	minSecretVariety = 8
)

func (a *auditor) exposed() bool { return !spec.IsLoopback((&url.URL{Host: a.Address}).Hostname()) }

// byReach is the severity of a weakness that only those who can reach the port can use.
func (a *auditor) byReach() control.Severity {
	if a.exposed() {
		return control.SeverityCritical
	}
	return control.SeverityWarn
}

func (a *auditor) checkBind() {
	gateway := a.Config.Gateway
	if gateway.Auth.Mode == spec.AuthNone {
		a.add("gateway.no_auth", a.byReach(), "gateway.auth.mode is none, so every user and program that reaches the port is the owner",
			"openclaw config set gateway.auth.mode token")
	}
	switch {
	case !a.exposed():
	case !a.TLS:
		a.add("gateway.open_bind", control.SeverityWarn, fmt.Sprintf("the gateway listens on %q without TLS, so secrets and results cross the network in the clear", a.Address),
			"bind to loopback, or set gateway.tls.enabled, unless the network is itself encrypted")
	default:
		a.add("gateway.open_bind", control.SeverityInfo, fmt.Sprintf("the gateway listens on %q", a.Address), "keep the port off the public internet")
	}
}

func (a *auditor) checkProxies() {
	gateway := a.Config.Gateway
	if slices.ContainsFunc(gateway.TrustedProxies, func(p netip.Prefix) bool { return p.Bits() == 0 }) {
		a.add("gateway.any_proxy", a.byReach(), "gateway.trustedProxies holds every address, so anyone can pose as a proxy", "list only the proxy's own addresses")
	}
	if gateway.Auth.Mode != spec.AuthTrustedProxy {
		return
	}
	if len(gateway.Auth.TrustedProxy.AllowUsers) == 0 {
		a.add("gateway.any_user", control.SeverityWarn, "every user whom the proxy signs in is an operator", "list them in gateway.auth.trustedProxy.allowUsers")
	}
	if gateway.Auth.TrustedProxy.AllowLoopback {
		a.add("gateway.loopback_proxy", control.SeverityWarn, "any program on this host can pose as the proxy", "unset gateway.auth.trustedProxy.allowLoopback, or run nothing else on this host")
	}
}

func (a *auditor) checkSecrets(ctx context.Context) {
	auth := a.Config.Gateway.Auth
	operator := []string{a.checkSecret(ctx, "gateway.auth.token", auth.Token), a.checkSecret(ctx, "gateway.auth.password", auth.Password)}
	if webhook := a.Config.Webhook; webhook != nil {
		if secret := a.checkSecret(ctx, "channels.webhook.secret", webhook.Secret); secret != "" && slices.Contains(operator, secret) {
			a.add("secret.shared", control.SeverityCritical, "channels.webhook.secret is also the operator's secret, so the webhook's sender can call tools", "give the channel a secret of its own")
		}
	}
}

// checkSecret returns the secret, or nothing if it is unset or was not read.
func (a *auditor) checkSecret(ctx context.Context, key string, value spec.Value) string {
	if value.IsZero() {
		return ""
	}
	if value.Ref != nil && value.Ref.Source == spec.FromExec {
		a.add("secret.unchecked", control.SeverityInfo, key+" comes from a program, which an audit does not run", fmt.Sprintf("see that it has at least %d random characters", minSecretLength))
		return ""
	}
	secret, err := a.resolver.Resolve(ctx, value)
	if err != nil {
		a.add("secret.unchecked", control.SeverityWarn, fmt.Sprintf("%s cannot be read: %v", key, err), "audit as the controller's user, with its environment")
		return ""
	}
	secret = strings.TrimSpace(secret)
	characters := []rune(secret)
	slices.Sort(characters)
	if len(characters) < minSecretLength || len(slices.Compact(characters)) < minSecretVariety {
		a.add("secret.weak", a.byReach(), key+" is short or repetitive", "replace it with the output of: openssl rand -hex 32")
	}
	return secret
}

func (a *auditor) checkServers() {
	for _, name := range a.Config.Names() {
		server := a.Config.Servers[name]
		launch := server.Launch
		if launch.SkipVerify {
			severity := control.SeverityWarn
			if !server.Enabled {
				severity = control.SeverityInfo
			}
			a.add("server.ssl_verify_off", severity, fmt.Sprintf("server %q has sslVerify: false, so anyone on the way can pose as it", name),
				"remove sslVerify, and have this host trust the server's certificate authority")
		}
		if u, err := url.Parse(launch.URL); err == nil && server.Enabled && u.Scheme == "http" && !spec.IsLoopback(u.Hostname()) {
			a.add("server.plain_http", control.SeverityWarn, fmt.Sprintf("server %q is reached over plain HTTP, so its credentials and results cross the network in the clear", name), "use an https URL")
		}
	}
}

func (a *auditor) checkLogins() {
	for _, login := range (oauth.Store{State: a.resolver.State}).Unused(a.Config) {
		a.add("oauth.unused_login", control.SeverityWarn, login.String(), spec.Command("logout", login.Server))
	}
}

func (a *auditor) checkFeatures() {
	for _, entry := range a.Config.Policy.HTTPAllow {
		a.add("gateway.lifted_denial", a.byReach(), fmt.Sprintf("gateway.tools.allow lifts the HTTP deny list for %q", entry),
			"remove the entry; mcp proxy and mcp call reach the tool without it")
	}
	if a.Config.Apps.Enabled {
		a.add("apps.enabled", control.SeverityWarn, "MCP Apps are on, so servers' scripts run in a sandbox in the operator's browser", "unless you use them: openclaw config set mcp.apps.enabled false")
	}
	if webhook := a.Config.Webhook; webhook != nil && slices.Contains(webhook.AllowFrom, "*") {
		a.add("webhook.any_sender", control.SeverityInfo, "the webhook channel passes on messages from any sender", "list the senders in channels.webhook.allowFrom")
	}
}
