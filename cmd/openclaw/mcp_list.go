package main

import (
	"bufio"
	"context"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

func (a *app) mcpListCommand() *cobra.Command {
	var entries entryPrinter
	return entries.addTo(a.withOutput(&cobra.Command{
		Use: "list", Short: "List the configured servers", Args: takes(0, 0),
		Example: "  openclaw mcp list\n  openclaw mcp list --json",
		RunE: a.onRegistry(func(_ context.Context, reg *admin.Registry, _ []string) error {
			cfg, err := a.loadParts(reg.Sources, spec.ServersPart)
			if err != nil {
				return err
			}
			return render(a, entries.all(cfg), func() { a.printList(cfg, entries.showSecrets) })
		}),
	}))
}

func (a *app) printList(cfg *spec.Config, showSecrets bool) {
	if len(cfg.Servers) == 0 {
		fmt.Fprintf(a.stdout, "No servers are configured in %s; add one with openclaw mcp add.\n", cfg.Path)
		return
	}
	out := bufio.NewWriter(a.stdout)
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "NAME\tSTATE\tLAUNCH")
	for _, name := range status.Sorted(cfg.Names()) {
		server := cfg.Servers[name]
		launch := server.Summary
		if showSecrets {
			launch = string(server.Raw)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", printable(name), entryState(server.Enabled, len(server.Problems) == 0), orDash(printable(launch)))
	}
	_, _ = table.Flush(), out.Flush() // There is nowhere left to report it.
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
