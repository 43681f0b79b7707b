// Package ui serves the Control UI: one page under /settings, and the JSON routes that its scripts use.
// The page holds no data. Its scripts put whatever a server or a config says into text nodes, never into markup.
package ui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/controller/apps"
	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/controller/conversations/approvals"
	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/controller/invoke"
	"github.com/openclaw-go/openclaw-mcp/controller/socket"
	"github.com/openclaw-go/openclaw-mcp/runtime/inflight"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/document"
)

const (
	// Root is the path under which the UI serves, and to which its cookie is confined.
	Root = "/settings"
	// Page is its one page.
	Page = Root + "/mcp"

	// maxSmallBody bounds the requests that carry neither a config nor a tool's arguments.
	maxSmallBody = 16 << 10
)

// Options are the parts that the UI shows and acts on.
type Options struct {
	// Controller is what the local socket serves: status, servers, watcher and pool.
	Controller *socket.API
	Gate       *auth.Gate
	Approvals  *approvals.Broker
	Traffic    *Traffic
	Apps       *apps.Host
	// Overdue ends when a shutdown has waited long enough for the calls in flight.
	Overdue context.Context // It is the process's deadline, not a request's.
}

// UI is the controller that serves the page.
type UI struct {
	Options
	sessions sessions
	calls    *inflight.Counter
	routes   func() http.Handler
}

// New returns a UI. It sets itself up at the first request.
func New(options Options) *UI {
	u := &UI{Options: options, calls: inflight.New()}
	u.routes = sync.OnceValue(u.newRoutes)
	return u
}

// Start waits for ctx to end, then for the tool calls in flight.
func (u *UI) Start(ctx context.Context) error {
	<-ctx.Done()
	u.calls.Drain(u.Overdue)
	return nil
}

// ServeHTTP serves every path under Root. Origin and Host must have been checked.
func (u *UI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	header.Set("Cache-Control", "no-store")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	u.routes().ServeHTTP(w, r)
}

func (u *UI) newRoutes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+Page, u.page)
	mux.HandleFunc("GET "+Root+"/assets/{file}", serveAsset)
	for _, alias := range []string{Root, Root + "/{$}", Page + "/{$}"} {
		mux.Handle("GET "+alias, http.RedirectHandler(Page, http.StatusFound))
	}
	mux.HandleFunc("POST "+Root+"/api/session", u.signIn)
	mux.HandleFunc("DELETE "+Root+"/api/session", u.signOut)
	route := func(method, path string, scope auth.Scopes, serve handler) {
		mux.Handle(method+" "+Root+"/api/"+path, u.requiring(scope, serve))
	}
	route(http.MethodGet, "state", auth.Read, u.state)
	route(http.MethodGet, "tools", auth.Read, reading(u.tools))
	route(http.MethodGet, "logs", auth.Read, reading(u.logs))
	route(http.MethodGet, "config", auth.Read, reading(u.config))
	route(http.MethodPost, "config/check", auth.Admin, answering(document.MaxSize, u.check))
	route(http.MethodPost, "config/save", auth.Admin, u.save)
	route(http.MethodPost, "enable", auth.Admin, answering(maxSmallBody, u.enable))
	route(http.MethodPost, "approve", auth.Approvals, answering(maxSmallBody, u.approve))
	route(http.MethodPost, "run", auth.Write, u.draining(answering(invoke.MaxBody, u.run)))
	route(http.MethodPost, "apps/view", auth.Write, answering(maxSmallBody, u.view))
	route(http.MethodPost, "apps/request", auth.Write, u.draining(answering(invoke.MaxBody, u.appRequest)))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { httperr.NotFound("no such route").Write(w) })

	// Where no secret is asked for, as behind a trusted proxy, this is what stops another page's form.
	protection := http.NewCrossOriginProtection()
	protection.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		(&httperr.Error{Status: http.StatusForbidden, Type: "forbidden", Message: "only the Control UI's own page may send this"}).Write(w)
	}))
	return protection.Handler(mux)
}

// request is a request whose sender is known.
type request struct {
	*http.Request
	identity auth.Identity
	// signedOut is closed when the sender's session ends. It is nil for a sender without one.
	signedOut <-chan struct{}
}

// handler either writes a response or returns why it will not.
type handler func(http.ResponseWriter, request) *httperr.Error

func (u *UI) requiring(scope auth.Scopes, serve handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		known, refusal := u.authenticate(r)
		if refusal == nil {
			refusal = known.identity.Require(scope)
		}
		if refusal == nil {
			refusal = serve(w, known)
		}
		if refusal != nil {
			refusal.Write(w)
		}
	})
}

// draining makes a shutdown wait for serve.
func (u *UI) draining(serve handler) handler {
	return func(w http.ResponseWriter, r request) *httperr.Error {
		if !u.calls.Enter() {
			return &httperr.Error{Status: http.StatusServiceUnavailable, Type: "shutting_down", Message: "the controller is shutting down; the call did not run"}
		}
		defer u.calls.Leave()
		return serve(w, r)
	}
}

// reading serves the JSON that answer returns.
func reading[Out any](answer func(request) (Out, *httperr.Error)) handler {
	return func(w http.ResponseWriter, r request) *httperr.Error {
		out, refusal := answer(r)
		if refusal == nil {
			_ = emit(w, out) // A browser that has gone needs no reply.
		}
		return refusal
	}
}

// answering is reading for a request with a JSON body of at most limit bytes.
func answering[In, Out any](limit int64, answer func(request, In) (Out, *httperr.Error)) handler {
	return reading(func(r request) (out Out, _ *httperr.Error) {
		in, refusal := decode[In](r.Request, limit)
		if refusal != nil {
			return out, refusal
		}
		return answer(r, in)
	})
}

func decode[In any](r *http.Request, limit int64) (in In, _ *httperr.Error) {
	err := json.UnmarshalRead(http.MaxBytesReader(nil, r.Body, limit), &in)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return in, &httperr.Error{Status: http.StatusRequestEntityTooLarge, Type: "payload_too_large", Message: fmt.Sprintf("the body may have at most %d KiB", limit>>10)}
	} else if err != nil {
		return in, invalid("cannot read the body: " + err.Error())
	}
	return in, nil
}

// emit sends one line of JSON at once. A response that follows something has several.
func emit[T any](w http.ResponseWriter, value T) error {
	w.Header().Set("Content-Type", cmp.Or(w.Header().Get("Content-Type"), "application/json; charset=utf-8"))
	if _, err := w.Write(append(wire.Encode(value), '\n')); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

// streaming marks a response of several lines, which a proxy must not hold back.
func streaming(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no")
}

func invalid(message string) *httperr.Error {
	return &httperr.Error{Status: http.StatusBadRequest, Type: string(pool.Invalid), Message: message}
}
