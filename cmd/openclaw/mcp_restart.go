package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
)

func (a *app) mcpRestartCommand() *cobra.Command {
	return &cobra.Command{
		Use: "restart <name>", Short: "Replace a server's connection, as an edit would", Args: cobra.ExactArgs(1),
		Long:    "Replace a server's connection as an edit would, dropping no call, and wait until the new one serves or fails.",
		Example: "  openclaw mcp restart memory",
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, name := cmd.Context(), args[0]
			client, err := a.runningWith(ctx, name)
			if err == nil {
				err = client.Restart(ctx, name)
			}
			if err != nil {
				return err
			}
			outcome := errors.New("the controller stopped before the server had restarted")
			err = client.FollowStatus(ctx, func(report status.Report) bool {
				server := report.Find(name)
				if server == nil {
					outcome = fmt.Errorf("server %q was removed meanwhile", name)
					return false
				}
				switch upToDate := server.Conditions.Find(conditions.UpToDate); {
				case server.Conditions.True(conditions.UpToDate):
					_, outcome = fmt.Fprintf(a.stdout, "Restarted %s, with %d tools.\n", printable(name), server.Tools)
				case upToDate.Reason == string(conditions.Starting) || upToDate.Reason == string(conditions.RollingOut):
					return true
				default:
					outcome = fmt.Errorf("server %q did not restart: %s", name, indented(upToDate.Message))
				}
				return false
			})
			if err != nil {
				return err
			}
			return outcome
		},
	}
}
