package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func (a *app) mcpLogsCommand() *cobra.Command {
	var follow, jsonLines bool
	cmd := &cobra.Command{
		Use:   "logs <name>",
		Short: "Print a server's recent stderr, stray stdout and log messages",
		Example: examples(
			"openclaw mcp logs memory",
			"openclaw mcp logs memory -f",
		),
		Args: exactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			name := args[0]
			client, err := a.controllerOf(ctx, name)
			if err != nil {
				return err
			}
			err = client.Logs(ctx, name, follow, func(line status.LogLine) bool {
				_, err := fmt.Fprintln(a.stdout, formatLogLine(line, jsonLines))
				return err == nil
			})
			if ctx.Err() != nil {
				return nil // An interrupt is the normal way to stop following.
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing, across restarts")
	cmd.Flags().BoolVar(&jsonLines, "json", false, "print a JSON object a line")
	return cmd
}

func formatLogLine(line status.LogLine, jsonLines bool) string {
	if jsonLines {
		return string(wire.Encode(line))
	}
	return fmt.Sprintf("%s %-8s %s", line.Time.Local().Format(time.TimeOnly), line.Stream, indented(line.Text))
}
