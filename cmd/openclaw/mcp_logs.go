package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func (a *app) mcpLogsCommand() *cobra.Command {
	var follow, asLines bool
	cmd := &cobra.Command{
		Use: "logs <name>", Short: "Print a server's recent stderr, stray stdout and log messages", Args: takes(1, 1),
		Example: "  openclaw mcp logs memory\n  openclaw mcp logs memory -f",
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := a.runningWith(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			err = client.Logs(cmd.Context(), args[0], follow, func(line status.LogLine) bool {
				text := fmt.Sprintf("%s %-8s %s", line.Time.Local().Format(time.TimeOnly), line.Stream, indented(line.Text))
				if asLines {
					text = string(wire.Encode(line))
				}
				_, err := fmt.Fprintln(a.stdout, text)
				return err == nil
			})
			if cmd.Context().Err() != nil {
				return nil // An interrupt is how following ends.
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing, across restarts")
	cmd.Flags().BoolVar(&asLines, "json", false, "print a JSON object a line")
	return cmd
}

// runningWith returns a client of the running controller, which must know the server.
func (a *app) runningWith(ctx context.Context, server string) (*control.Client, error) {
	client, err := a.running(ctx)
	if err != nil {
		return nil, err
	}
	report, err := client.Status(ctx)
	if names := report.Names(); err == nil && !slices.Contains(names, server) {
		err = unknownServer(server, names)
	}
	return client, err
}
