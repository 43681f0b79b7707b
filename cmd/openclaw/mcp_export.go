package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/clients"
)

func (a *app) mcpExportCommand() *cobra.Command {
	var (
		agent    string
		viaProxy bool
	)
	targets := []string{"claude", "gemini", "codex", "manifests"}
	cmd := &cobra.Command{
		Use: "export <" + strings.Join(targets, "|") + ">", Short: "Print the servers in another client's format, or as manifests",
		Long: "Print the servers in another client's format, or as manifests. References stay unexpanded.\n" +
			"A server with a restriction or secret that the client cannot express is reached through mcp proxy.",
		Example: "  openclaw mcp export claude > .mcp.json\n  openclaw mcp export codex --agent reviewer --via-proxy\n  openclaw mcp export manifests > servers/all.yaml",
		Args:    takes(1, 1), ValidArgs: targets,
		RunE: func(cmd *cobra.Command, args []string) error {
			target := choice{allowed: targets}
			if err := target.Set(args[0]); err != nil {
				return fmt.Errorf("cannot export to %q; %w", args[0], err)
			}
			if cmd.Flags().Changed("agent") && strings.TrimSpace(agent) == "" {
				return errors.New("the agent's id is empty; leave --agent out to mean the default agent")
			}
			out, err := a.export(cmd.Context(), target.value, agent, viaProxy)
			if err != nil {
				return err
			}
			for _, note := range out.Notes {
				fmt.Fprintln(a.stderr, paint(a.stderr, yellow, "note:"), printable(note))
			}
			_, err = a.stdout.Write(out.Content)
			return err
		},
	}
	cmd.Flags().StringVar(&agent, "agent", "", "export for the agent with this `id`: its tool policy, and its servers by codex.agents")
	cmd.Flags().BoolVar(&viaProxy, "via-proxy", false, "print one entry that reaches every server through mcp proxy")
	return cmd
}

func (a *app) export(ctx context.Context, target, agent string, viaProxy bool) (out clients.Exported, err error) {
	job := clients.Export{
		Client: map[string]clients.Client{"claude": clients.ClaudeCode, "gemini": clients.Gemini, "codex": clients.Codex}[target],
		Agent:  agent,
		Prefix: func(server string) string { return pool.Prefix(server) + pool.Separator },
		Token:  func(server string) (string, error) { return a.accessToken(ctx, server) },
	}
	if job.Sources, _, err = a.locate(ctx); err != nil {
		return out, err
	}
	parts := spec.ServersPart
	if job.Client != "" {
		parts |= spec.PolicyPart
	}
	if job.Config, err = a.loadParts(job.Sources, parts); err != nil {
		return out, err
	}
	if job.Client == "" {
		if agent != "" || viaProxy {
			return out, errors.New("--agent and --via-proxy are for clients; manifests hold every server as it is")
		}
		return clients.Manifests(job.Config)
	}
	if job.Program, err = os.Executable(); err != nil {
		return out, err
	}
	if viaProxy {
		return job.ViaProxy()
	}
	return job.Servers()
}

// accessToken returns a server's current access token, renewed if need be. No other part of its login leaves the store.
func (a *app) accessToken(ctx context.Context, server string) (string, error) {
	account, err := a.account(ctx, server)
	if err != nil {
		return "", err
	}
	if len(account.entry.Problems) > 0 {
		return "", configError(account.entry.Problems)
	}
	if account.Base, err = upstream.BaseTransport(account.entry.Launch); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, account.entry.Settings.ConnectionTimeout)
	defer cancel()
	credential, err := account.store.Open(ctx, account.Server)
	if err != nil {
		return "", account.scrubbed(err)
	}
	token, err := credential.AccessToken(ctx)
	return token, account.scrubbed(err)
}
