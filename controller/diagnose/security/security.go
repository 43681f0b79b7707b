// Package security finds the settings and file modes that weaken a deployment.
// It changes nothing, starts no program and opens no connection.
package security

import (
	"cmp"
	"context"
	"fmt"
	"slices"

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

// Severity says how soon a finding needs attention.
type Severity string

// The severities.
const (
	// Critical lets someone else call tools, read secrets or run commands.
	Critical Severity = "critical"
	// Warn removes a safeguard.
	Warn Severity = "warn"
	// Info is worth knowing, and may well be intended.
	Info Severity = "info"
)

// Finding is one weakness. It never quotes a secret.
type Finding struct {
	// CheckID is stable, for programs.
	CheckID     string   `json:"checkId"`
	Severity    Severity `json:"severity"`
	Detail      string   `json:"detail"`
	Remediation string   `json:"remediation"`
}

// Summary counts findings by severity.
type Summary struct {
	Critical int `json:"critical"`
	Warn     int `json:"warn"`
	Info     int `json:"info"`
}

// Report holds the findings, gravest first.
type Report struct {
	Summary  Summary   `json:"summary"`
	Findings []Finding `json:"findings"`
}

// Audit runs every check.
func Audit(ctx context.Context, target Target) Report {
	a := &auditor{Target: target, resolver: secrets.Resolver{State: statedir.In(target.StateDir), Env: target.Config.Env}}
	a.checkProblems()
	a.checkBind()
	a.checkProxies()
	a.checkSecrets(ctx)
	a.checkFiles()
	a.checkServers()
	a.checkLogins()
	a.checkFeatures()

	order := []Severity{Critical, Warn, Info}
	slices.SortStableFunc(a.report.Findings, func(x, y Finding) int {
		return cmp.Compare(slices.Index(order, x.Severity), slices.Index(order, y.Severity))
	})
	return a.report
}

type auditor struct {
	Target
	resolver secrets.Resolver
	report   Report
}

func (a *auditor) add(id string, severity Severity, detail, remediation string) {
	a.report.Findings = append(a.report.Findings, Finding{id, severity, detail, remediation})
	switch severity {
	case Critical:
		a.report.Summary.Critical++
	case Warn:
		a.report.Summary.Warn++
	case Info:
		a.report.Summary.Info++
	}
}

func (a *auditor) checkProblems() {
	count := len(a.Config.Problems)
	for _, server := range a.Config.Servers {
		count += len(server.Problems)
	}
	if count > 0 {
		a.add("config.invalid", Warn, fmt.Sprintf("the config has problems (%d), so this audit may miss what they hide", count), "openclaw config validate")
	}
}
