package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/admin"
	"github.com/openclaw-go/openclaw-mcp/controller/diagnose/doctor"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

func (a *app) mcpDoctorCommand() *cobra.Command {
	var probe bool
	cmd := a.withOutput(&cobra.Command{
		Use: "doctor [name]", Short: "Find what is wrong with a server, or with all, and say what mends it", Args: takes(0, 1),
		Long: "Check the config, and the conditions of a running controller. It connects to no server unless --probe is given,\n" +
			"and exits 1 if it finds an error.",
		Example: "  openclaw mcp doctor\n  openclaw mcp doctor files --probe\n  openclaw mcp doctor --json",
		RunE: a.onRegistry(func(ctx context.Context, reg *admin.Registry, names []string) error {
			return a.examine(ctx, reg, names, probe)
		}),
	})
	cmd.Flags().BoolVar(&probe, "probe", false, "also connect to each enabled server")
	return cmd
}

// examine prints doctor's findings on the named servers, or on all.
func (a *app) examine(ctx context.Context, reg *admin.Registry, names []string, probe bool) error {
	cfg := load.Load(reg.Sources)
	if len(names) == 0 {
		names = status.Sorted(cfg.Names())
	} else if faults := cfg.ProblemsOf(spec.ServersPart); cfg.Servers[names[0]] == nil && len(faults) > 0 {
		return configError(faults)
	}
	report, err := reg.Examine(ctx, cfg, names, probe)
	if err == nil {
		err = render(a, report, func() { a.printFindings(report) })
	}
	if err == nil && !report.OK {
		return exitCode(1)
	}
	return err
}

func (a *app) printFindings(report doctor.Report) {
	var out strings.Builder
	counts := map[doctor.Level]int{}
	list := func(issues doctor.Issues) {
		colours := map[doctor.Level]colour{doctor.Error: red, doctor.Warning: yellow, doctor.Info: green}
		for _, issue := range issues {
			counts[issue.Level]++
			fmt.Fprintf(&out, "  %s %s\n", paint(a.stdout, colours[issue.Level], string(issue.Level)+":"), indented(issue.Message))
		}
	}
	fmt.Fprintf(&out, "Config: %s\n", report.Path)
	list(report.Issues)
	if !report.Running {
		out.WriteString("No controller is running for it, so there is no live state to check; start one with openclaw gateway run.\n")
	}
	for _, server := range report.Servers {
		verdict := paint(a.stdout, green, "ok")
		if !server.OK {
			verdict = paint(a.stdout, red, "failed")
		}
		fmt.Fprintf(&out, "%s: %s\n", printable(server.Name), verdict)
		list(server.Issues)
	}
	fmt.Fprintf(&out, "%s checked: %s, %s.\n", counted(len(report.Servers), "server"), counted(counts[doctor.Error], "error"), counted(counts[doctor.Warning], "warning"))
	_, _ = io.WriteString(a.stdout, out.String())
}
