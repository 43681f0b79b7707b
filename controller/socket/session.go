package socket

import (
	"io"
	"net/http"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/bridge/tools"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// Access returns what a local agent is shown.
func (a *API) Access(wanted control.Attachment) (tools.Access, error) {
	access := tools.Access{Caller: Operator, Scope: wanted.Server, Search: wanted.Search}
	access.Caller.Agent = wanted.Agent
	if access.Scope != "" && !a.Servers.Has(access.Scope) {
		return access, &spec.UnknownServerError{Name: access.Scope}
	}
	_, _, err := a.Pool.Overview(access.Caller)
	return access, err
}

// session turns the connection into an MCP session.
func (a *API) session(w http.ResponseWriter, r *http.Request) {
	access, err := a.Access(control.Attachment{
		Server: r.FormValue("server"),
		Agent:  r.FormValue("agent"),
		Search: r.FormValue("search") == "true",
	})
	if err != nil {
		refuse(w, err)
		return
	}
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
