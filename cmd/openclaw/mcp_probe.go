package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

func (a *app) mcpProbeCommand() *cobra.Command {
	return a.withOutput(&cobra.Command{
		Use: "probe [name]", Short: "Connect to a server, or to all, and list its tools", Args: takes(0, 1),
		Long: "Connect afresh to a server, or to every enabled one, list its tools and disconnect. A running controller's\n" +
			"connections are left alone. It exits 1 if any server fails.",
		Example: "  openclaw mcp probe\n  openclaw mcp probe memory --json",
		RunE: a.onRegistry(func(ctx context.Context, reg *admin.Registry, names []string) error {
			cfg, err := a.loadParts(reg.Sources, spec.ServersPart|spec.PolicyPart)
			if err != nil {
				return err
			} else if len(names) == 0 {
				names = admin.Enabled(cfg)
			}
			report, err := reg.Probe(ctx, cfg, names...)
			if err == nil {
				err = render(a, report, func() { a.printProbe(report) })
			}
			if err == nil && len(report.Diagnostics) > 0 {
				return exitCode(1)
			}
			return err
		}),
	})
}

func (a *app) printProbe(report admin.ProbeReport) {
	if len(report.Servers)+len(report.Diagnostics) == 0 {
		fmt.Fprintln(a.stdout, "No server is enabled; add one with openclaw mcp add.")
	}
	for _, name := range status.Sorted(slices.Collect(maps.Keys(report.Servers))) {
		server := report.Servers[name]
		summary := counted(server.Tools, "tool")
		if server.FilteredTools > 0 {
			summary += fmt.Sprintf(" (%d more filtered out)", server.FilteredTools)
		}
		if server.Resources {
			summary += ", resources"
		}
		if server.Prompts {
			summary += ", prompts"
		}
		if changes := server.ListChanged; changes.Tools || changes.Resources || changes.Prompts {
			summary += ", announces changes"
		}
		fmt.Fprintf(a.stdout, "%s: %s, %s, MCP %s\n", printable(name), paint(a.stdout, green, "ok"), summary, printable(server.ProtocolVersion))
		for _, item := range server.Items {
			if item.Hidden == "" {
				fmt.Fprintf(a.stdout, "  %s\n", item.Name)
			} else if !item.Filtered {
				fmt.Fprintf(a.stdout, "  %s %s: %s\n", paint(a.stdout, yellow, "hidden:"), printable(item.OwnName), indented(item.Hidden))
			}
		}
		for _, notice := range server.Notices {
			fmt.Fprintf(a.stdout, "  %s %s\n", paint(a.stdout, yellow, "warning:"), indented(notice))
		}
	}
	for _, failed := range report.Diagnostics {
		fmt.Fprintf(a.stdout, "%s: %s\n  launch: %s\n  %s\n", printable(failed.ServerName), paint(a.stdout, red, "failed"),
			orDash(printable(failed.LaunchSummary)), indented(failed.Message))
	}
}
