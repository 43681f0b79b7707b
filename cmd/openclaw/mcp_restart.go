package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
)

func (a *app) mcpRestartCommand() *cobra.Command {
	return &cobra.Command{
		Use: "restart <name>", Short: "Replace a server's connection, as an edit would", Args: takes(1, 1),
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
			server, err := client.AwaitRestart(ctx, name)
			if err != nil {
				return err
			} else if !server.Conditions.True(conditions.UpToDate) {
				return fmt.Errorf("server %q did not restart: %s", name, indented(server.Conditions.Find(conditions.UpToDate).Message))
			}
			_, err = fmt.Fprintf(a.stdout, "Restarted %s, with %d tools.\n", printable(name), server.Tools)
			return err
		},
	}
}
