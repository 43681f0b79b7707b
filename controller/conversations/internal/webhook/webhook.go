// Package webhook is the channel that speaks plain HTTP: messages are POSTed
// in under its own secret, and replies are POSTed out with a signature.
package webhook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/runtime/secrets"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Name is the channel's name in routes, session keys and commands.ownerAllowFrom.
const Name = "webhook"

// Channel receives messages and delivers replies. It is off until Apply gives it settings.
type Channel struct {
	dir statedir.Dir
	log logr.Logger
	// gate accepts only the channel's secret. It counts wrong guesses separately from the operator's gate.
	gate *auth.Gate
	// settings is nil while the channel is off.
	settings atomic.Pointer[settings]
}

// settings is the channel's config, with its secret resolved.
type settings struct {
	secret string
	// url is where replies are sent.
	url string
	// allowedSenders is channels.webhook.allowFrom.
	allowedSenders []string
	// owners is commands.ownerAllowFrom, which holds the owners of every channel.
	owners []string
}

func (s *settings) allows(sender string) bool {
	return slices.Contains(s.allowedSenders, "*") || slices.Contains(s.allowedSenders, sender)
}

// isOwner reports whether a sender is listed as "webhook:<sender>". A wildcard or a bare id makes nobody an owner.
func (s *settings) isOwner(sender string) bool { return slices.Contains(s.owners, Name+":"+sender) }

// New returns a Channel whose secret references resolve in dir.
func New(dir statedir.Dir, log logr.Logger) *Channel {
	log = log.WithValues("channel", Name)
	return &Channel{
		dir:  dir,
		log:  log,
		gate: auth.New(dir, log, nil),
	}
}

func (c *Channel) resolver(cfg *spec.Config) secrets.Resolver {
	return secrets.Resolver{State: c.dir, Env: cfg.Env}
}

// Files returns the files that the channel's secret is read from. When one changes, Apply must be called again.
func (c *Channel) Files(cfg *spec.Config) []string {
	if cfg.Webhook == nil {
		return nil
	}
	return c.resolver(cfg).Files(cfg.Webhook.Secret)
}

// Apply puts channels.webhook in force. If its secret cannot be read, the rest applies under the last good secret.
func (c *Channel) Apply(ctx context.Context, cfg *spec.Config) error {
	if cfg.Webhook == nil {
		c.settings.Store(nil)
		return nil
	}
	secret, readErr := c.resolver(cfg).Resolve(ctx, cfg.Webhook.Secret)
	if previous := c.settings.Load(); readErr != nil && previous != nil {
		secret = previous.secret
	}
	enableErr := c.enable(ctx, cfg, strings.TrimSpace(secret))
	if enableErr != nil {
		c.settings.Store(nil)
	}
	if err := cmp.Or(readErr, enableErr); err != nil {
		return fmt.Errorf("channels.webhook.secret: %w", err)
	}
	return nil
}

// enable turns the channel on under a secret, unless the secret is blank or is the operator's.
func (c *Channel) enable(ctx context.Context, cfg *spec.Config, secret string) error {
	if secret == "" {
		return errors.New("it is blank, so the channel is off; give it a value")
	}
	if operatorSecret, _ := auth.OperatorSecret(ctx, c.dir, cfg); operatorSecret == secret {
		return errors.New("it is the operator's secret, so the channel is off; give it one of its own")
	}
	// The channel's gate shares the Gateway's other settings, such as its trusted proxies and its rate limit.
	gateway := cfg.Gateway
	gateway.Auth = spec.Auth{
		Mode:      spec.AuthToken,
		Token:     spec.Value{Text: secret},
		RateLimit: cfg.Gateway.Auth.RateLimit,
	}
	if err := c.gate.Apply(ctx, &spec.Config{Gateway: gateway}); err != nil {
		return err
	}
	c.settings.Store(&settings{
		secret:         secret,
		url:            cfg.Webhook.URL,
		allowedSenders: cfg.Webhook.AllowFrom,
		owners:         cfg.OwnerAllowFrom,
	})
	return nil
}
