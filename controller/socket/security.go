package socket

import (
	"net/http"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/controller/diagnose/security"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// agentToken answers from the secret in force, which only the controller's environment may hold.
func (a *API) agentToken(r *http.Request) (string, error) {
	agent, err := policy.AgentID(r.FormValue("agent"))
	if err == nil {
		err = a.sync(r.Context(), false)
	}
	if err != nil {
		return "", err
	}
	return a.Gate.AgentToken(agent)
}

// securityAudit judges the controller as it runs: with its own environment, and on the listener that it opened.
func (a *API) securityAudit(r *http.Request) (control.SecurityReport, error) {
	if err := a.sync(r.Context(), false); err != nil {
		return control.SecurityReport{}, err
	}
	bound, secure := a.Gate.Binding()
	target := security.Target{Config: a.Servers.Config(), StateDir: a.Info().Sources.StateDir, Address: bound.String(), TLS: secure}
	return security.Audit(r.Context(), target), nil
}
