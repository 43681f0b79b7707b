// Package invoke serves POST /tools/invoke: one tool call for each HTTP request.
package invoke

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/runtime/inflight"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// MaxBody bounds a request on the gateway's port.
const MaxBody = 2 << 20

// Authenticator identifies the caller of a request.
type Authenticator interface {
	Authenticate(r *http.Request) (auth.Identity, *httperr.Error)
}

// Controller serves the route.
type Controller struct {
	pool     *pool.Pool
	gate     Authenticator
	requests *inflight.Counter
	overdue  context.Context // It is the process's deadline, not a request's.
}

// New returns a Controller. overdue ends when a shutdown has waited long enough for the calls in flight.
func New(overdue context.Context, tools *pool.Pool, gate Authenticator) *Controller {
	return &Controller{pool: tools, gate: gate, requests: inflight.New(), overdue: overdue}
}

// Start waits for ctx to end, then for the calls in flight.
func (c *Controller) Start(ctx context.Context) error {
	<-ctx.Done()
	c.requests.Drain(c.overdue)
	return nil
}

// ServeHTTP checks the method, the credential and the scope, in that order, and serves the call.
func (c *Controller) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		(&httperr.Error{Status: http.StatusMethodNotAllowed, Type: "method_not_allowed", Message: "use POST"}).Write(w)
		return
	}
	identity, refusal := c.gate.Authenticate(r)
	if refusal == nil {
		refusal = identity.Require(auth.Write)
	}
	if refusal != nil {
		refusal.Write(w)
		return
	}
	c.Serve(w, r, identity.Caller(r), MaxBody)
}

var okHead, okTail = []byte(`{"ok":true,"result":`), []byte("}")

// Serve makes the call in a request's body, of at most limit bytes, for a caller that is known.
func (c *Controller) Serve(w http.ResponseWriter, r *http.Request, caller policy.Caller, limit int) {
	if !c.requests.Enter() {
		w.Header().Set("Connection", "close")
		(&httperr.Error{Status: http.StatusServiceUnavailable, Type: "shutting_down", Message: "the controller is shutting down; the call did not run", RetryAfter: time.Second}).Write(w)
		return
	}
	defer c.requests.Leave()
	body, err := wire.ReadFrame(r.Body, r.ContentLength, limit)
	if err != nil {
		unread(err).Write(w)
		return
	}
	defer body.Release()
	call, err := parse(body.Bytes, caller)
	if err != nil {
		(&httperr.Error{Status: http.StatusBadRequest, Type: string(pool.Invalid), Message: err.Error()}).Write(w)
		return
	}
	reply, failed := c.pool.Do(r.Context(), call)
	defer reply.Release()
	if refusal := Refuse(reply, failed); refusal != nil {
		refusal.Write(w)
		return
	}
	wire.Respond(w, http.StatusOK, okHead, reply.Result, okTail)
}

func unread(err error) *httperr.Error {
	refusal := &httperr.Error{Status: wire.StatusOfReadError(err), Type: string(pool.Invalid), Message: "cannot read the body: " + err.Error()}
	switch refusal.Status {
	case http.StatusRequestEntityTooLarge:
		refusal.Type = "payload_too_large"
	case http.StatusRequestTimeout:
		refusal.Type, refusal.Message = "request_timeout", "the body did not arrive in time"
	}
	return refusal
}

// parse reads a request body. It ignores the keys that it does not know, dryRun among them.
func parse(body []byte, caller policy.Caller) (*pool.Call, error) {
	request, err := wire.ParseObject(body)
	if err == nil {
		err = request.CheckUnique()
	}
	if err != nil {
		return nil, fmt.Errorf("the body must be a JSON object: %w", err)
	}
	for _, key := range []string{"tool", "name", "action", "sessionKey", "agentId"} {
		if request.Has(key) && request.Get(key).Kind() != '"' {
			return nil, fmt.Errorf("%s must be a string", key)
		}
	}
	name := strings.TrimSpace(request.Text("tool"))
	if name == "" {
		name = strings.TrimSpace(request.Text("name"))
	}
	args := request.Get("args")
	switch {
	case name == "":
		return nil, errors.New(`the body must name a tool, as in {"tool":"server__tool","args":{}}`)
	case !request.Has("args") && request.Has("arguments"):
		return nil, errors.New("the tool's arguments go in args, not in arguments")
	case !request.Has("args"):
		args = nil
	case args.Kind() != '{':
		return nil, errors.New("args must be an object")
	}
	caller.SessionKey, caller.Agent = request.Text("sessionKey"), request.Text("agentId")
	call := pool.ToolCall(caller, name, args)
	if request.Text("action") != "" {
		call.Action = request.Get("action")
	}
	return call, nil
}

// maxMessage bounds the text of a server's error in a reply.
const maxMessage = 1024

// Refuse returns the HTTP error for the end of a call, or nil if it has a result.
func Refuse(reply *wire.Message, failed *pool.Error) *httperr.Error {
	if failed == nil && reply.Error == nil {
		return nil
	}
	if failed == nil {
		message := strings.Join(strings.FieldsFunc(reply.Error.Message, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
		refusal := &httperr.Error{Status: http.StatusInternalServerError, Type: "tool_error", Message: strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")}
		if reply.Error.Code == wire.CodeInvalidParams {
			refusal.Status = http.StatusBadRequest
		}
		return refusal
	}
	refusal := &httperr.Error{Status: http.StatusInternalServerError, Type: string(failed.Outcome), Message: failed.Message}
	switch failed.Outcome { //nolint:exhaustive // The others are told apart by their type.
	case pool.Invalid:
		refusal.Status = http.StatusBadRequest
	case pool.NotFound:
		refusal.Status = http.StatusNotFound
	case pool.Blocked:
		refusal.Status, refusal.Type = http.StatusForbidden, "tool_call_blocked"
	case pool.Overloaded:
		refusal.Status, refusal.RetryAfter = http.StatusTooManyRequests, time.Second
	}
	return refusal
}
