package main

import (
	"context"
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
	wait, timeout := false, defaultWaitTimeout
	cmd := a.withOutput(&cobra.Command{
		Use: "reload", Short: "Make the running controller reconcile now, and print what changed", Args: takes(0, 0),
		Long: "Make the running controller read its files and secrets again, list tools again, and retry each server that had\n" +
			"failed or was refused. It prints what has changed since the last reload. Edits apply without it.",
		Example: "  openclaw mcp reload\n  openclaw mcp reload --wait --timeout 3m",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if wait {
				ctx, cancel := timeout.bound(cmd.Context())
				defer cancel()
				return a.reload(ctx, true)
			} else if cmd.Flags().Changed("timeout") {
				return errors.New("--timeout bounds a wait; add --wait")
			}
			return a.reload(cmd.Context(), false)
		},
	})
	cmd.Flags().BoolVar(&wait, "wait", false, "then wait, as mcp wait does, until every enabled server is Ready and UpToDate")
	cmd.Flags().Var(&timeout, "timeout", "how long --wait waits")
	return cmd
}

func (a *app) reload(ctx context.Context, wait bool) error {
	var done struct {
		control.Reloaded
		Wait *waited `json:"wait,omitzero"`
	}
	client, err := a.running(ctx)
	if errors.Is(err, control.ErrNotRunning) && !wait {
		return render(a, done, func() {
			fmt.Fprintln(a.stdout, "No controller is running, so there is nothing to reload; start one with openclaw gateway run.")
		})
	} else if err != nil {
		return err
	}
	if done.Reloaded, err = client.Reload(ctx); err != nil {
		return err
	}
	if a.output == "" {
		a.printReloaded(done.Reloaded)
	}
	if wait && len(done.Problems) == 0 {
		done.Wait = new(waited)
		if *done.Wait, err = a.await(ctx, ""); err != nil {
			return err
		}
	}
	switch err := render(a, done, func() {}); {
	case err != nil:
		return err
	case len(done.Problems) > 0:
		fmt.Fprintf(a.stderr, "%s the config has faults; what was last good stays in force:\n    %s\n", paint(a.stderr, red, "error:"), indented(spec.Describe(done.Problems)))
		return exitCode(1)
	case wait:
		return a.concludeWait(ctx, "", *done.Wait)
	}
	return nil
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
