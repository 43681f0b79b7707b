// Package webhook is the channel that speaks plain HTTP: messages are POSTed
// in under its own secret, and replies are POSTed out with a signature.
package webhook

import (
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

// Channel holds the settings in force. It is off until Apply gives it some.
type Channel struct {
	dir statedir.Dir
	log logr.Logger
	// gate knows only the channel's secret, and counts wrong guesses at it apart from those at the operator's.
	gate     *auth.Gate
	settings atomic.Pointer[settings]
}

type settings struct {
	secret, url     string
	senders, owners []string
}

func (s *settings) allows(sender string) bool {
	return slices.Contains(s.senders, "*") || slices.Contains(s.senders, sender)
}

// isOwner takes no wildcard, and no id that does not name this channel.
func (s *settings) isOwner(sender string) bool { return slices.Contains(s.owners, Name+":"+sender) }

// New returns a Channel whose secret references resolve in dir.
func New(dir statedir.Dir, log logr.Logger) *Channel {
	log = log.WithValues("channel", Name)
	return &Channel{dir: dir, log: log, gate: auth.New(dir, log, nil)}
}

// Files returns the files whose change calls for another Apply of cfg.
func (c *Channel) Files(cfg *spec.Config) []string {
	if cfg.Webhook == nil {
		return nil
	}
	return secrets.Resolver{State: c.dir, Env: cfg.Env}.Files(cfg.Webhook.Secret)
}

// Apply puts channels.webhook in force. If its secret cannot be read, the rest applies under the last good secret.
func (c *Channel) Apply(ctx context.Context, cfg *spec.Config) error {
	if cfg.Webhook == nil {
		c.settings.Store(nil)
		return nil
	}
	secret, err := secrets.Resolver{State: c.dir, Env: cfg.Env}.Resolve(ctx, cfg.Webhook.Secret)
	if last := c.settings.Load(); err != nil && last != nil {
		secret = last.secret
	}
	secret = strings.TrimSpace(secret)
	if refusal := c.guard(ctx, cfg, secret); refusal != nil {
		c.settings.Store(nil)
		if err == nil {
			err = refusal
		}
	} else {
		c.settings.Store(&settings{secret: secret, url: cfg.Webhook.URL, senders: cfg.Webhook.AllowFrom, owners: cfg.OwnerAllowFrom})
	}
	if err != nil {
		return fmt.Errorf("channels.webhook.secret: %w", err)
	}
	return nil
}

// guard makes the gate accept a secret, unless it is unfit.
func (c *Channel) guard(ctx context.Context, cfg *spec.Config, secret string) error {
	if secret == "" {
		return errors.New("it is blank, so the channel is off; give it a value")
	}
	if operator, _ := auth.OperatorSecret(ctx, c.dir, cfg); operator == secret {
		return errors.New("it is the operator's secret, so the channel is off; give it one of its own")
	}
	own := cfg.Gateway
	own.Auth = spec.Auth{Mode: spec.AuthToken, Token: spec.Value{Text: secret}, RateLimit: own.Auth.RateLimit}
	return c.gate.Apply(ctx, &spec.Config{Gateway: own})
}
