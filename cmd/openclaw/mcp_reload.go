package main

import (
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

func (a *app) mcpReloadCommand() *cobra.Command {
	return a.withOutput(&cobra.Command{
		Use: "reload", Short: "Make the running controller reconcile now, and print what changed", Args: cobra.NoArgs,
		Long: "Make the running controller read its files and secrets again, list tools again, and retry each server that had\n" +
			"failed or was refused. It prints what has changed since the last reload. Edits apply without it.",
		Example: "  openclaw mcp reload",
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, err := a.running(cmd.Context())
			if errors.Is(err, control.ErrNotRunning) {
				return render(a, control.Reloaded{}, func() {
					fmt.Fprintln(a.stdout, "No controller is running, so there is nothing to reload; start one with openclaw gateway run.")
				})
			} else if err != nil {
				return err
			}
			done, err := client.Reload(cmd.Context())
			if err == nil {
				err = render(a, done, func() { a.printReloaded(done) })
			}
			if err == nil && len(done.Problems) > 0 {
				fmt.Fprintf(a.stderr, "%s the config has faults; what was last good stays in force:\n    %s\n", paint(a.stderr, red, "error:"), indented(spec.Describe(done.Problems)))
				return exitCode(1)
			}
			return err
		},
	})
}

func (a *app) printReloaded(done control.Reloaded) {
	if len(done.Changes) == 0 {
		fmt.Fprintf(a.stdout, "Reloaded (hash %.12s). No server has changed since the last reload.\n", done.ConfigHash)
		return
	}
	fmt.Fprintf(a.stdout, "Reloaded (hash %.12s). Since the last reload:\n", done.ConfigHash)
	a.printChanges(done.Changes)
}

func (a *app) printChanges(changes []reconcile.Change) {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, change := range changes {
		line := fmt.Sprintf("  %s\t%s\t%s", change.Action, printable(change.Server), strings.Join(change.Fields, ", "))
		fmt.Fprintln(table, strings.TrimSuffix(line, "\t"))
	}
	_ = table.Flush() // There is nowhere left to report it.
}
