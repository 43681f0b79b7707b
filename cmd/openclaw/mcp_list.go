package main

import (
	"bufio"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

func (a *app) mcpListCommand() *cobra.Command {
	var view entryView
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the configured servers",
		Example: examples(
			"openclaw mcp list",
			"openclaw mcp list --json",
		),
		Args: exactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, cfg, err := a.loadServers(cmd.Context())
			if err != nil {
				return err
			}
			return render(a, view.entries(cfg), func() { a.printList(cfg, view.showSecrets) })
		},
	}
	a.addOutputFlags(cmd)
	view.addTo(cmd.Flags())
	return cmd
}

func (a *app) printList(cfg *spec.Config, showSecrets bool) {
	if len(cfg.Servers) == 0 {
		fmt.Fprintf(a.stdout, "No servers are configured in %s; add one with openclaw mcp add.\n", cfg.Path)
		return
	}
	// A table writes each cell separately, which is slow for a long list without a buffer.
	out := bufio.NewWriter(a.stdout)
	defer out.Flush()
	table := newTable(out, 3)
	defer table.Flush()
	printRow(table, "NAME", "STATE", "LAUNCH")
	for _, name := range status.Sorted(cfg.Names()) {
		server := cfg.Servers[name]
		launch := server.Summary
		if showSecrets {
			launch = string(server.Raw)
		}
		state := entryState(server.Enabled, len(server.Problems) == 0)
		printRow(table, printable(name), state, orDash(printable(launch)))
	}
}

func entryState(enabled, valid bool) string {
	switch {
	case !enabled:
		return "disabled"
	case !valid:
		return "invalid"
	}
	return "enabled"
}
