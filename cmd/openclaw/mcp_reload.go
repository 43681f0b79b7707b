package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

type reloadOutput struct {
	control.Reloaded
	// Wait is set if --wait was given and the config has no problems.
	Wait *waitOutput `json:"wait,omitzero"`
}

func (a *app) mcpReloadCommand() *cobra.Command {
	var wait bool
	timeout := defaultWaitTimeout
	cmd := &cobra.Command{
		Use:   "reload",
		Short: "Make the running controller reconcile now, and print what changed",
		Long: "Make the running controller read its files and secrets again, list tools again, " +
			"and retry each server that had\n" +
			"failed or was refused. It prints what has changed since the last reload. Edits apply without it.",
		Example: examples(
			"openclaw mcp reload",
			"openclaw mcp reload --wait --timeout 3m",
		),
		Args: exactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !wait && cmd.Flags().Changed("timeout") {
				return errors.New("--timeout bounds a wait; add --wait")
			}
			ctx := cmd.Context()
			if wait {
				var cancel context.CancelFunc
				ctx, cancel = timeout.applyTo(ctx)
				defer cancel()
			}
			return a.reload(ctx, wait)
		},
	}
	a.addOutputFlags(cmd)
	cmd.Flags().BoolVar(&wait, "wait", false,
		"then wait, as mcp wait does, until every enabled server is Ready and UpToDate")
	cmd.Flags().Var(&timeout, "timeout", "how long --wait waits")
	return cmd
}

func (a *app) reload(ctx context.Context, wait bool) error {
	client, err := a.runningController(ctx)
	if errors.Is(err, control.ErrNotRunning) && !wait {
		return render(a, reloadOutput{}, func() {
			fmt.Fprintln(a.stdout,
				"No controller is running, so there is nothing to reload; start one with openclaw gateway run.")
		})
	}
	if err != nil {
		return err
	}
	reloaded, err := client.Reload(ctx)
	if err != nil {
		return err
	}
	// A person sees the changes before the wait, whereas a program gets one document after it.
	if a.output == asText {
		a.printReloaded(reloaded)
	}
	output := reloadOutput{Reloaded: reloaded}
	if wait && len(reloaded.Problems) == 0 {
		outcome, err := a.awaitReady(ctx, "")
		if err != nil {
			return err
		}
		output.Wait = &outcome
	}
	if err := printDataIfAsked(a, output); err != nil {
		return err
	}
	if len(reloaded.Problems) > 0 {
		const heading = "the config has faults; what was last good stays in force:\n"
		a.printError(indented(heading + spec.Describe(reloaded.Problems)))
		return exitCode(1)
	}
	if wait {
		return a.reportWait(ctx, "", *output.Wait)
	}
	return nil
}

func (a *app) printReloaded(reloaded control.Reloaded) {
	if len(reloaded.Changes) == 0 {
		fmt.Fprintf(a.stdout, "Reloaded (hash %.12s). No server has changed since the last reload.\n",
			reloaded.ConfigHash)
		return
	}
	fmt.Fprintf(a.stdout, "Reloaded (hash %.12s). Since the last reload:\n", reloaded.ConfigHash)
	table := newTable(a.stdout, 2)
	defer table.Flush()
	for _, change := range reloaded.Changes {
		cells := []string{"  " + string(change.Action), printable(change.Server)}
		if len(change.Fields) > 0 {
			cells = append(cells, strings.Join(change.Fields, ", "))
		}
		printRow(table, cells...)
	}
}
