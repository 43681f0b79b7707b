package daemon

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/openclaw-go/openclaw-mcp/bridge/tools"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/controller/observe/metrics"
	"github.com/openclaw-go/openclaw-mcp/controller/ui"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
)

// routes returns all that the gateway's port serves.
func (d *Daemon) routes() http.Handler {
	rest := d.probes(d.requiring(auth.Read, d.metricsHandler()))
	rest.Handle("/channels/webhook", d.conversations.Webhook())
	rest.Handle(ui.Root, d.console.ui)
	rest.Handle(ui.Root+"/", d.console.ui)
	rest.Handle("/{$}", d.conversations.WebSocket())
	// The routes that carry calls are matched by hand: it is cheaper, and a server's name may hold what a mux would clean away.
	return d.gate.Guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case path == "/tools/invoke":
			d.invoke.ServeHTTP(w, r)
		case (path == "/mcp" || path == "/") && ui.WantsPage(r):
			http.Redirect(w, r, ui.Page, http.StatusFound)
		case carriesCalls(path):
			d.serveMCP(w, r, path[min(len(path), len("/mcp/")):])
		default:
			rest.ServeHTTP(w, r)
		}
	}))
}

func carriesCalls(path string) bool {
	return path == "/tools/invoke" || path == "/mcp" || strings.HasPrefix(path, "/mcp/")
}

// probes returns a mux with metrics and the probes, which refuses all else.
func (d *Daemon) probes(metrics http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !d.Ready() {
			(&httperr.Error{Status: http.StatusServiceUnavailable, Type: "not_ready", Message: "the controller is starting or shutting down"}).Write(w)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { httperr.NotFound("no such route").Write(w) })
	return mux
}

func (d *Daemon) metricsHandler() http.Handler {
	return d.metrics.Handler(metrics.Sources{Version: d.Version, Report: d.Report, QueueDepth: d.servers.Queue.Len, Clients: func() map[string]int {
		sessions, streams := d.bridge.Clients()
		return map[string]int{"http": sessions, "stdio": streams, "websocket": d.conversations.Clients()}
	}})
}

func (d *Daemon) requiring(scope auth.Scopes, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		identity, refusal := d.gate.Authenticate(r)
		if refusal == nil {
			refusal = identity.Require(scope)
		}
		if refusal != nil {
			refusal.Write(w)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (d *Daemon) serveMCP(w http.ResponseWriter, r *http.Request, server string) {
	access, refusal := d.admitAgent(r, server)
	if refusal != nil {
		refusal.Write(w)
		return
	}
	d.bridge.ServeHTTP(w, r, access)
}

// admitAgent works out who an agent is and what it asks for. These are the only routes that take an agent token.
func (d *Daemon) admitAgent(r *http.Request, server string) (tools.Access, *httperr.Error) {
	identity, refusal := d.gate.Authenticate(r)
	if refusal == nil && identity.Agent == "" {
		refusal = identity.Require(auth.Write)
	}
	if refusal != nil {
		return tools.Access{}, refusal
	}
	access := tools.Access{Caller: identity.Caller(r), Scope: server, Revoked: identity.Revoked}
	if r.URL.RawQuery != "" {
		query := r.URL.Query()
		mode, agent := strings.ToLower(query.Get("mode")), query.Get("agent")
		switch access.Search = mode == "search"; {
		case mode != "" && !access.Search:
			return access, &httperr.Error{Status: http.StatusBadRequest, Type: string(pool.Invalid), Message: "mode can only be search"}
		case identity.Agent == "":
			access.Caller.Agent = agent
		case agent != "" && !strings.EqualFold(agent, identity.Agent):
			return access, &httperr.Error{Status: http.StatusForbidden, Type: "forbidden", Message: "this token belongs to another agent"}
		}
	} else if server == "" {
		return access, nil
	}
	view, _, err := d.pool.View(access.Caller)
	if err != nil {
		return access, &httperr.Error{Status: http.StatusBadRequest, Type: string(pool.Invalid), Message: err.Error()}
	}
	if server != "" && (!view.Has(server) && !d.servers.Has(server) || !view.Sees(server)) {
		return access, httperr.NotFound(fmt.Sprintf("server %.200q is not available", server))
	}
	return access, nil
}
