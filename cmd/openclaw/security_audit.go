package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/reconcile/security"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
)

func (a *app) securityCommand() *cobra.Command {
	return group("security", "Check the deployment for weak settings", a.securityAuditCommand())
}

func (a *app) securityAuditCommand() *cobra.Command {
	var bind string
	cmd := &cobra.Command{
		Use:     "audit",
		Short:   "Report weak settings and loose file modes; exit 1 if any is critical",
		Example: "  openclaw security audit\n  openclaw security audit --bind lan --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			sources, _, err := a.locate(cmd.Context())
			if err != nil {
				return err
			}
			// A config with faults is audited as far as it can be read.
			cfg := load.Load(sources)
			address, err := auth.ListenAddress(cfg.Gateway, bind, cfg.Gateway.Port)
			if err != nil && bind != "" {
				return err
			} else if err != nil {
				// A tailnet that is down now is still beyond loopback.
				address = cfg.Gateway.Bind
			}
			report := security.Audit(cmd.Context(), security.Target{Config: cfg, StateDir: sources.StateDir, Address: address})
			if err := render(a, report, func() { a.printSecurityReport(report) }); err != nil || report.Summary.Critical == 0 {
				return err
			}
			return exitCode(1)
		},
	}
	cmd.Flags().StringVar(&bind, "bind", "", "the `mode` or address that \"gateway run --bind\" is given, if any")
	return a.withOutput(cmd)
}

func (a *app) printSecurityReport(report security.Report) {
	colours := map[security.Severity]colour{security.Critical: red, security.Warn: yellow, security.Info: green}
	for _, finding := range report.Findings {
		severity := paint(a.stdout, colours[finding.Severity], string(finding.Severity))
		fmt.Fprintf(a.stdout, "%s %s\n  %s\n  fix: %s\n\n", severity, finding.CheckID, finding.Detail, finding.Remediation)
	}
	fmt.Fprintf(a.stdout, "%d critical, %d warn, %d info\n", report.Summary.Critical, report.Summary.Warn, report.Summary.Info)
}
