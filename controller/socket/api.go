// Package socket serves the controller's Unix socket, through which commands reach it. Whoever can open the socket is the operator.
package socket

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/bridge/tools"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/controller/invoke"
	"github.com/openclaw-go/openclaw-mcp/controller/source/file"
	"github.com/openclaw-go/openclaw-mcp/reconcile"
	"github.com/openclaw-go/openclaw-mcp/reconcile/servers"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// followGap spaces the reports of a followed status.
const followGap = 20 * time.Millisecond

// Operator is the caller behind the socket.
var Operator = policy.Caller{Principal: "local", Owner: true}

// API is what the socket serves.
type API struct {
	Info    func() control.Info
	Report  func() status.Report
	Servers *servers.Reconciler
	Watcher *file.Watcher
	Pool    *pool.Pool
	Invoke  *invoke.Controller
	Bridge  *tools.Bridge
	// Gate is nil in a private controller, which has no port to guard.
	Gate *auth.Gate

	mu sync.Mutex
	// reloaded is the config as of the last reload.
	reloaded *spec.Config
}

// Handler returns the routes.
func (a *API) Handler() http.Handler {
	a.reloaded = a.Watcher.First().Config
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/info", func(w http.ResponseWriter, _ *http.Request) { emit(w, a.Info()) })
	mux.HandleFunc("GET /v1/status", a.status)
	mux.HandleFunc("GET /v1/logs", a.logs)
	mux.HandleFunc("GET /v1/session", a.session)
	mux.HandleFunc("GET /v1/tools", reply(a.tools))
	mux.HandleFunc("GET /v1/pins", reply(a.pins))
	mux.HandleFunc("POST /v1/explain", reply(a.explain))
	mux.HandleFunc("POST /v1/diff", reply(a.diff))
	mux.HandleFunc("POST /v1/reload", reply(func(r *http.Request) (control.Reloaded, error) { return a.Reload(r.Context()) }))
	mux.HandleFunc("POST /v1/sync", reply(func(r *http.Request) (struct{}, error) { return struct{}{}, a.sync(r.Context(), false) }))
	mux.HandleFunc("POST /v1/restart", reply(func(r *http.Request) (struct{}, error) { return struct{}{}, a.Servers.Restart(r.FormValue("server")) }))
	if a.Gate != nil {
		mux.HandleFunc("POST /v1/token", reply(a.agentToken))
		mux.HandleFunc("POST /v1/security", reply(a.securityAudit))
	}
	mux.HandleFunc("POST /v1/invoke", func(w http.ResponseWriter, r *http.Request) { a.Invoke.Serve(w, r, Operator, wire.MaxMessage) })
	return mux
}

func reply[T any](answer func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if value, err := answer(r); err != nil {
			refuse(w, err)
		} else {
			emit(w, value)
		}
	}
}

func emit[T any](w io.Writer, value T) {
	_, _ = w.Write(append(wire.Encode(value), '\n')) // A client that has gone needs no reply.
}

func refuse(w http.ResponseWriter, err error) {
	(&httperr.Error{Status: http.StatusBadRequest, Type: string(pool.Invalid), Message: err.Error()}).Write(w)
}

func unknown(server string) error {
	return fmt.Errorf("no server is named %q; see openclaw mcp list", server)
}

func (a *API) sync(ctx context.Context, reload bool) error {
	err := a.Watcher.Sync(ctx, reload)
	if err == nil {
		a.Servers.AwaitSeen(ctx)
	}
	return err
}

// Reload reads the sources again, retries whatever had been given up, and says what has changed since the last reload.
func (a *API) Reload(ctx context.Context) (control.Reloaded, error) {
	if err := a.sync(ctx, true); err != nil {
		return control.Reloaded{}, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	cfg := a.Servers.Config()
	done := control.Reloaded{ConfigHash: cfg.Hash, Changes: reconcile.Diff(a.reloaded, cfg), Problems: cfg.AllProblems()}
	a.reloaded = cfg
	return done, nil
}

func (a *API) status(w http.ResponseWriter, r *http.Request) {
	for {
		changed := a.Servers.Changed()
		if emit(w, a.Report()); r.FormValue("follow") != "true" || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-changed:
			time.Sleep(followGap)
		case <-r.Context().Done():
			return
		}
	}
}

func (a *API) logs(w http.ResponseWriter, r *http.Request) {
	name := r.FormValue("server")
	if !a.Servers.Logs(r.Context(), name, r.FormValue("follow") == "true", func(lines []status.LogLine) {
		for _, line := range lines {
			emit(w, line)
		}
		_ = http.NewResponseController(w).Flush() // A client that has gone ends the request's context.
	}) {
		refuse(w, unknown(name))
	}
}

func (a *API) tools(r *http.Request) ([]control.Tool, error) {
	view, _, err := a.Pool.View(Operator)
	if err != nil {
		return nil, err
	}
	names := []string{r.FormValue("server")}
	if names[0] == "" {
		names = view.Servers()
	}
	var all []control.Tool
	for _, server := range names {
		for _, item := range view.Inventory(server) {
			all = append(all, control.Tool{Server: server, Name: item.Name, OwnName: item.OwnName, Hidden: item.Hidden, Utility: item.Utility, Filtered: item.Filtered, Unpinned: item.Unpinned})
		}
	}
	return all, nil
}

func (a *API) pins(r *http.Request) (map[string]string, error) {
	catalog, err := a.Servers.AwaitCatalog(r.Context(), r.FormValue("server"))
	if err != nil {
		return nil, err
	}
	return pool.Pins(catalog.Items(upstream.Tools)), nil
}

func (a *API) explain(r *http.Request) (control.Explanation, error) {
	e := control.Explanation{Tool: r.URL.Query().Get("tool")}
	if err := json.UnmarshalRead(r.Body, &e.Caller); err != nil {
		return e, err
	}
	a.Pool.AwaitStart(r.Context(), "")
	for network, decision := range map[bool]*policy.Decision{false: &e.Local, true: &e.HTTP} {
		caller := e.Caller
		caller.Network = network
		view, caller, err := a.Pool.View(caller)
		if err != nil {
			return e, err
		}
		var known bool
		if *decision, known = view.Explain(e.Tool); !known {
			return e, fmt.Errorf("no server offers a tool named %q; see openclaw mcp status", e.Tool)
		}
		e.Caller.Agent, e.Caller.SessionKey = caller.Agent, caller.SessionKey
	}
	return e, nil
}

// Access returns what a local agent is shown.
func (a *API) Access(attachment control.Attachment) (tools.Access, error) {
	access := tools.Access{Caller: Operator, Scope: attachment.Server, Search: attachment.Search}
	access.Caller.Agent = attachment.Agent
	if access.Scope != "" && !a.Servers.Has(access.Scope) {
		return access, unknown(access.Scope)
	}
	_, _, err := a.Pool.View(access.Caller)
	return access, err
}

// session turns the connection into an MCP session.
func (a *API) session(w http.ResponseWriter, r *http.Request) {
	access, err := a.Access(control.Attachment{Server: r.FormValue("server"), Agent: r.FormValue("agent"), Search: r.FormValue("search") == "true"})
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
	if _, err := io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+control.UpgradeProtocol+"\r\n\r\n"); err == nil {
		a.Bridge.ServeLines(r.Context(), conn, conn, access)
	}
}
