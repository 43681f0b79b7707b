package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/runtime/state"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

func (a *app) mcpTokenCommand() *cobra.Command {
	return a.withOutput(&cobra.Command{
		Use:   "token <agent>",
		Short: "Print a token that works only on /mcp, under one agent's policy",
		Long: `Print a token that works only on /mcp, under one agent's policy.

The token is derived from the gateway's token or password, and is valid until that is
replaced. Run this with the config and environment that the gateway has.`,
		Example: "  openclaw mcp token ci",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			agent, err := policy.AgentID(args[0])
			if err != nil {
				return err
			}
			cfg, sources, err := a.config(cmd.Context())
			if err != nil {
				return err
			}
			secret, err := auth.OperatorSecret(cmd.Context(), state.In(sources.StateDir), cfg)
			if err != nil {
				return err
			}
			if secret == "" {
				return fmt.Errorf("gateway.auth.mode is %s, with no secret to derive a token from; use mode token or password, or give trusted-proxy a gateway.auth.password", cfg.Gateway.Auth.Mode)
			}
			a.noteTokenBasis(cfg, agent)
			token := auth.AgentToken(secret, agent)
			return render(a, struct {
				Agent string `json:"agent"`
				Token string `json:"token"`
			}{agent, token}, func() { fmt.Fprintln(a.stdout, token) })
		},
	})
}

// noteTokenBasis points out the two ways in which a token can be other than its user expects.
func (a *app) noteTokenBasis(cfg *spec.Config, agent string) {
	if !slices.ContainsFunc(cfg.Policy.Agents, func(known spec.Agent) bool { return strings.EqualFold(strings.TrimSpace(known.ID), agent) }) {
		fmt.Fprintf(a.stderr, "%s the config has no agent %q, so only the global policy applies to this token\n", paint(a.stderr, yellow, "note:"), agent)
	}
	if auth.UsesGeneratedToken(cfg.Gateway.Auth) {
		fmt.Fprintln(a.stderr, paint(a.stderr, yellow, "note:"), "derived from the generated gateway token; if the gateway runs with OPENCLAW_GATEWAY_TOKEN or _PASSWORD, set it here too")
	}
}
