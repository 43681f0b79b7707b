package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/controller/diagnose/security"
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
		Args:    takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := a.auditSecurity(cmd.Context(), bind)
			if err != nil {
				return err
			}
			if err := render(a, report, func() { a.printSecurityReport(report) }); err != nil || report.Summary.Critical == 0 {
				return err
			}
			return exitCode(1)
		},
	}
	cmd.Flags().StringVar(&bind, "bind", "", "audit a gateway that would start with this bind `mode` or address, not the running one")
	return a.withOutput(cmd)
}

// auditSecurity asks the running controller, or else judges the one that would start here.
func (a *app) auditSecurity(ctx context.Context, bind string) (control.SecurityReport, error) {
	sources, client, err := a.locate(ctx)
	if err != nil {
		return control.SecurityReport{}, err
	} else if client != nil && bind == "" {
		return client.SecurityAudit(ctx)
	}
	// A config with faults is audited as far as it can be read.
	cfg := load.Load(sources)
	address, err := auth.ListenAddress(cfg.Gateway, bind, cfg.Gateway.Port)
	if err != nil && bind != "" {
		return control.SecurityReport{}, err
	} else if err != nil {
		// A tailnet that is down now is still beyond loopback.
		address = cfg.Gateway.Bind
	}
	return security.Audit(ctx, security.Target{Config: cfg, StateDir: sources.StateDir, Address: address, TLS: cfg.Gateway.TLS != nil}), nil
}

func (a *app) printSecurityReport(report control.SecurityReport) {
	colours := map[control.Severity]colour{control.SeverityCritical: red, control.SeverityWarn: yellow, control.SeverityInfo: green}
	for _, finding := range report.Findings {
		severity := paint(a.stdout, colours[finding.Severity], string(finding.Severity))
		fmt.Fprintf(a.stdout, "%s %s\n  %s\n  fix: %s\n\n", severity, finding.CheckID, finding.Detail, finding.Remediation)
	}
	fmt.Fprintf(a.stdout, "%d critical, %d warn, %d info\n", report.Summary.Critical, report.Summary.Warn, report.Summary.Info)
}
