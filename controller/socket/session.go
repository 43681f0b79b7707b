package socket

import (
	"errors"
	"io"
	"net/http"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/bridge/tools"
	"github.com/openclaw-go/openclaw-mcp/runtime/call"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Admit returns what a local agent is shown, and adds the servers that it brings. release removes them again.
func (a *API) Admit(wanted control.Attachment) (access tools.Access, release func(), err error) {
	access = tools.Access{Caller: Operator, Workspace: wanted.Workspace.Open(), Search: wanted.Search}
	access.Caller.Agent = wanted.Agent
	if len(wanted.Servers) > 0 && access.Workspace == nil {
		return access, nil, errors.New("an agent that brings servers must say where it works")
	}
	if _, _, err := a.Pool.View(&call.Origin{Caller: access.Caller}); err != nil {
		return access, nil, err
	}

	own := a.Servers.AddAgentServers(access.Workspace, wanted.Servers)
	if inPool, isOwn := own.Lookup(wanted.Server); isOwn {
		access.Scope = inPool
		return access, own.Remove, nil
	}
	if wanted.Server != "" && !a.Servers.Has(wanted.Server) {
		own.Remove()
		return access, nil, &spec.UnknownServerError{Name: wanted.Server}
	}
	access.Scope = wanted.Server
	return access, own.Remove, nil
}

// session turns the connection into an MCP session.
func (a *API) session(w http.ResponseWriter, r *http.Request) {
	wanted, err := control.ReadAttachment(r.URL.Query(), r.Body)
	if err != nil {
		refuse(w, err)
		return
	}
	access, release, err := a.Admit(wanted)
	if err != nil {
		refuse(w, err)
		return
	}
	defer release()
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		refuse(w, err)
		return
	}
	defer conn.Close()
	const upgraded = "HTTP/1.1 101 Switching Protocols\r\n" +
		"Connection: Upgrade\r\n" +
		"Upgrade: " + control.UpgradeProtocol + "\r\n\r\n"
	if _, err := io.WriteString(conn, upgraded); err == nil {
		a.Bridge.ServeLines(r.Context(), conn, conn, access)
	}
}
