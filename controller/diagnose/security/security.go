// Package security finds the settings and file modes that weaken a deployment.
// It changes nothing, starts no program and opens no connection.
package security

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/runtime/secrets"
	"github.com/openclaw-go/openclaw-mcp/runtime/statedir"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Target is what an audit looks at.
type Target struct {
	Config *spec.Config
	// StateDir is OpenClaw's state folder.
	StateDir string
	// Address is the host:port that the gateway listens on.
	Address string
	// TLS says that it serves TLS there.
	TLS bool
}

// Audit runs every check.
func Audit(ctx context.Context, target Target) control.SecurityReport {
	a := &auditor{Target: target, resolver: secrets.Resolver{State: statedir.In(target.StateDir), Env: target.Config.Env}}
	a.checkProblems()
	a.checkBind()
	a.checkProxies()
	a.checkSecrets(ctx)
	a.checkFiles()
	a.checkServers()
	a.checkLogins()
	a.checkFeatures()

	order := []control.Severity{control.SeverityCritical, control.SeverityWarn, control.SeverityInfo}
	slices.SortStableFunc(a.report.Findings, func(x, y control.SecurityFinding) int {
		return cmp.Compare(slices.Index(order, x.Severity), slices.Index(order, y.Severity))
	})
	return a.report
}

type auditor struct {
	Target
	resolver secrets.Resolver
	report   control.SecurityReport
}

func (a *auditor) add(id string, severity control.Severity, detail, remediation string) {
	a.report.Findings = append(a.report.Findings, control.SecurityFinding{CheckID: id, Severity: severity, Detail: detail, Remediation: remediation})
	switch severity {
	case control.SeverityCritical:
		a.report.Summary.Critical++
	case control.SeverityWarn:
		a.report.Summary.Warn++
	case control.SeverityInfo:
		a.report.Summary.Info++
	}
}

func (a *auditor) checkProblems() {
	count := len(a.Config.Problems)
	for _, server := range a.Config.Servers {
		count += len(server.Problems)
	}
	if count > 0 {
		a.add("config.invalid", control.SeverityWarn, fmt.Sprintf("the config has problems (%d), so this audit may miss what they hide", count), "openclaw config validate")
	}
}
