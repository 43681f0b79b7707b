// Package doctor finds what is wrong with a config and its servers, and names the remedy. It connects to nothing.
package doctor

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
	"github.com/openclaw-go/openclaw-mcp/spec/load"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// Patient is all that is known of a deployment. Only Config and StateDir are required.
type Patient struct {
	Config   *spec.Config
	StateDir string
	// Live is the running controller's status.
	Live *status.Report
	// Tools and Probes are by server.
	Tools  map[string][]pool.Item
	Probes map[string]Probe
}

// Probe is the outcome of a fresh connection.
type Probe struct {
	// Failure is empty if the server connected.
	Failure string
	Tools   int
	Notices []string
}

// Report holds the findings, in OpenClaw's shape.
type Report struct {
	Path string `json:"path"`
	// OK means that no finding is an error.
	OK bool `json:"ok"`
	// Running says whether a controller's conditions were taken into account.
	Running bool `json:"running"`
	// Issues are those of whole files and sections.
	Issues  Issues   `json:"issues"`
	Servers []Server `json:"servers"`
}

// Server holds the findings on one entry.
type Server struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Issues Issues `json:"issues"`
}

// Issue is one finding. Its message ends with the remedy.
type Issue struct {
	Level   Level  `json:"level"`
	Message string `json:"message"`
}

// Level is how much a finding matters.
type Level string

// The levels. Only an Error keeps a server from working.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Info    Level = "info"
)

// Issues is a list of findings.
type Issues []Issue

func (is *Issues) add(level Level, message string) {
	if issue := (Issue{level, message}); !slices.Contains(*is, issue) {
		*is = append(*is, issue)
	}
}

func (is Issues) ok() bool {
	return !slices.ContainsFunc(is, func(issue Issue) bool { return issue.Level == Error })
}

// Examine checks the sources and the named entries, which the config must have. It runs no program.
func Examine(ctx context.Context, p Patient, names []string) Report {
	report := Report{Path: p.Config.Path, Running: p.Live != nil, Issues: p.checkSources()}
	report.OK = report.Issues.ok()
	live := map[string]*status.Live{}
	if p.Live != nil {
		for _, server := range p.Live.Servers {
			live[server.Name] = server.Live
		}
	}
	for _, name := range names {
		e := examination{Patient: p, server: p.Config.Servers[name], live: live[name]}
		e.run(ctx)
		report.Servers = append(report.Servers, Server{Name: name, OK: e.ok(), Issues: e.Issues})
		report.OK = report.OK && e.ok()
	}
	return report
}

func (p Patient) checkSources() (issues Issues) {
	for _, problem := range p.Config.Problems {
		// Only the controller needs the variables of these sections. If it runs, its conditions say whether it has them.
		if problem.Kind != spec.UnsetVariable {
			issues.add(Error, problem.Error())
		} else if p.Live == nil {
			issues.add(Warning, problem.Error())
		}
	}
	if p.Live != nil && issues.ok() {
		for _, c := range p.Live.Conditions {
			if !p.Live.Conditions.True(c.Type) {
				issues.add(Error, string(c.Type)+"=False: "+c.Message)
			}
		}
	}
	for _, warning := range p.Config.Warnings {
		if warning.Kind != spec.MissingFile || len(p.Config.Servers) == 0 {
			issues.add(Warning, warning.Error())
		}
	}
	for _, file := range p.Config.Inputs {
		const othersRead = 0o044
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && info.Mode()&othersRead != 0 && p.holdsSecrets(file) {
			issues.add(Warning, fmt.Sprintf("%s holds secrets, and other users may read it (mode %04o); run chmod 600 %s", file, info.Mode().Perm(), spec.ShellQuote(file)))
		}
	}
	return issues
}

func (p Patient) holdsSecrets(file string) bool {
	content, err := load.ReadFile(file)
	if err != nil || file == filepath.Join(p.StateDir, ".env") {
		return len(content) > 0
	}
	text, _ := document.Decode(file, content)
	documents, _ := document.Parse(file, text)
	return slices.ContainsFunc(documents, func(root *document.Node) bool {
		return root != nil && !bytes.Equal(redact.JSON(root.JSON(), redact.Mask), root.JSON())
	})
}
