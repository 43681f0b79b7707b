package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

func (a *app) mcpTokenCommand() *cobra.Command {
	return a.withOutput(&cobra.Command{
		Use:   "token <agent>",
		Short: "Print a token that works only on /mcp, under one agent's policy",
		Long: `Print a token that works only on /mcp, under one agent's policy.

The token is derived from the gateway's token or password, and is valid until that is
replaced. With no controller running, it needs the environment that the gateway will have.`,
		Example: "  openclaw mcp token ci",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			agent, err := policy.AgentID(args[0])
			if err != nil {
				return err
			}
			token, err := a.agentToken(cmd.Context(), agent)
			if err != nil {
				return err
			}
			return render(a, struct {
				Agent string `json:"agent"`
				Token string `json:"token"`
			}{agent, token}, func() { fmt.Fprintln(a.stdout, token) })
		},
	})
}

// agentToken asks the running controller, or else derives the token that one started here would take.
func (a *app) agentToken(ctx context.Context, agent string) (string, error) {
	sources, client, err := a.locate(ctx)
	if err != nil {
		return "", err
	}
	cfg := load.Load(sources)
	if faults := cfg.ProblemsOf(spec.GatewayPart); client == nil && len(faults) > 0 {
		return "", configError(faults)
	}
	if !slices.ContainsFunc(cfg.Policy.Agents, func(known spec.Agent) bool { return strings.EqualFold(strings.TrimSpace(known.ID), agent) }) {
		fmt.Fprintf(a.stderr, "%s the config has no agent %q, so only the global policy applies to this token\n", paint(a.stderr, yellow, "note:"), agent)
	}
	if client != nil {
		return client.AgentToken(ctx, agent)
	}
	secret, err := auth.OperatorSecret(ctx, statedir.In(sources.StateDir), cfg)
	if err != nil {
		return "", err
	} else if secret == "" {
		return "", auth.NoSecretError(cfg.Gateway.Auth.Mode)
	}
	if auth.UsesGeneratedToken(cfg.Gateway.Auth) {
		fmt.Fprintln(a.stderr, paint(a.stderr, yellow, "note:"), "derived from the generated gateway token; if the gateway is to run with OPENCLAW_GATEWAY_TOKEN or _PASSWORD, set it here too")
	}
	return auth.AgentToken(secret, agent), nil
}
