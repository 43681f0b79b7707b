package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// maxResends bounds how often a call that never left is offered to a new connection.
const maxResends = 8

// Call is a request for one server: tools/call, resources/read, prompts/get or completion/complete.
type Call struct {
	Caller policy.Caller
	// Scope is empty for pooled names, or names the server whose own names the call uses.
	Scope  string
	Method string
	// Params lacks _meta, which is Meta, less the keys that describe the protocol in use.
	Params, Meta wire.Object
	Agent        upstream.Agent
	// Action is copied into the arguments if the tool has such a property and they lack it.
	Action jsontext.Value
	// FromApp marks a call by an MCP App, which may use just the tools that its server offers to apps.
	FromApp bool
	// ViewOf is set on a resources/read that fetches a tool's app, to the tool's own name in Scope.
	// Whoever may use that tool may make the read, which is no call of its own to guards and recorders.
	ViewOf string
}

// ToolCall returns a script's call of a tool by its pooled name. arguments may be nil.
func ToolCall(caller policy.Caller, name string, arguments jsontext.Value) *Call {
	if arguments == nil {
		arguments = jsontext.Value("{}")
	}
	return &Call{Caller: caller, Method: "tools/call", Params: wire.Object{{Name: nameMember, Value: wire.Quote(name)}, {Name: argumentsMember, Value: arguments}}}
}

var nameMember, argumentsMember = []byte("name"), []byte("arguments")

// flight is a call on its way.
type flight struct {
	*Call
	pool       *Pool
	view       *View
	entry      *entry
	invocation Invocation
	request    upstream.Request

	// The guards that the call has passed, so that none sees it twice.
	approved, hooked bool
	passed           []entryHook
	// deadline ends the call's waits. It is set once the guards are passed.
	deadline time.Time
	resends  int
}

// Do runs a call at most once. It returns the server's response, which may hold a
// JSON-RPC error and which the caller may Release, or else an *Error.
func (p *Pool) Do(ctx context.Context, call *Call) (*wire.Message, *Error) {
	start := time.Now()
	f := flight{Call: call, pool: p, invocation: Invocation{Caller: call.Caller}}
	reply, err := f.attempt(ctx, start)
	for errors.Is(err, errRebound) {
		reply, err = f.attempt(ctx, time.Now())
	}
	var failed *Error
	if err != nil {
		failed = failure(f.invocation.Server, err)
	}

	end := time.Now()
	done := Completion{Outcome: outcomeOf(reply, failed), Duration: end.Sub(start)}
	if failed == nil {
		done.Result = reply.Result
		f.keepApproval(reply)
	}
	for _, hook := range slices.Backward(f.passed) {
		hook.After(context.WithoutCancel(ctx), f.invocation, done)
	}
	if f.guarded() {
		for _, recorder := range p.options.Recorders {
			recorder.Record(f.invocation, done)
		}
	}
	return reply, failed
}

// guarded is false for completions, which only suggest text, and come with every keystroke, and for the read of an app.
func (f *flight) guarded() bool { return f.Method != "completion/complete" && !f.readsView() }

func (f *flight) readsView() bool { return f.ViewOf != "" && f.Method == "resources/read" }

func (f *flight) attempt(ctx context.Context, now time.Time) (*wire.Message, error) {
	if err := f.resolve(ctx); err != nil {
		return nil, err
	}
	if waited, err := f.guard(ctx); err != nil {
		return nil, err
	} else if waited {
		now = time.Now()
	}

	s := f.entry.section.server
	s.active.Add(1)
	defer func() {
		s.lastUsed.Store(time.Now().UnixNano())
		s.active.Add(-1)
	}()
	b := s.bound.Load()
	if f.deadline.IsZero() {
		f.deadline = now.Add(b.Timeout)
	}
	if paused := time.Unix(0, s.pausedUntil.Load()); paused.After(now) {
		return nil, &Error{Unavailable, fmt.Sprintf("server %q is paused for %s after repeated protocol failures", s.name, paused.Sub(now).Round(time.Millisecond))}
	}
	conn, release, err := s.connection(ctx, b, f.Call, f.deadline)
	if err != nil {
		return nil, err
	}
	defer release()
	if err := b.limiter.acquire(ctx, f.deadline); err != nil {
		return nil, err
	}
	defer b.limiter.release()
	// A restriction that came while the call waited holds for it.
	if f.pool.current.Load() != f.view.common {
		return nil, errRebound
	}

	f.request.Timeout, f.request.Deadline = b.Timeout, f.deadline
	reply, err := f.send(ctx, conn)
	s.judge(err)
	if err != nil && upstream.FateOf(err) == upstream.Unsent && f.resends < maxResends {
		f.resends++
		return nil, errRebound
	}
	return reply, err
}

// resolve finds the call's tool and applies policy. A tool that is denied looks like one that does not exist.
func (f *flight) resolve(ctx context.Context) error {
	view, caller, err := f.pool.ViewOf(f.Call)
	if err != nil {
		return err
	}
	f.view, f.invocation.Caller = view, caller
	f.request = upstream.Request{Method: f.Method, Params: f.Params, Meta: f.Meta, Agent: f.Agent}
	e, sec := f.locate()
	if e != nil {
		f.invocation.Server, f.invocation.Tool, f.invocation.OwnName = sec.server.name, e.name, e.ownName
		f.invocation.Secrets = sec.server.bound.Load().Secrets
	} else if f.Method == "tools/call" {
		if f.invocation.Asked = f.Params.Text("name"); f.Scope != "" {
			f.invocation.Asked = f.Scope + Separator + f.invocation.Asked
		}
	}
	if view.allows(e) && (f.FromApp && e.forApps || !f.FromApp && e.forModel) {
		f.entry = e
		f.prepare()
		return nil
	}
	if sec != nil {
		b := sec.server.bound.Load()
		if view.awaits(sec) {
			if f.deadline.IsZero() {
				f.deadline = time.Now().Add(b.Timeout)
			}
			return sec.server.await(ctx, b, view.outdated, f.deadline)
		} else if f.entry != nil && sec.catalog == nil {
			return sec.server.unavailable(b)
		}
	}
	return &Error{NotFound, f.missing()}
}

// locate finds the tool that the call names, or that governs it, and puts the server's own names in the request.
func (f *flight) locate() (e *entry, sec *section) {
	if f.readsView() {
		return f.view.find(f.Scope, f.ViewOf), f.view.byServer[f.Scope]
	} else if f.Method != "tools/call" {
		return f.locateNative()
	}
	name := f.Params.Text("name")
	if e = f.view.find(f.Scope, name); e == nil {
		if sec = f.view.byServer[f.Scope]; f.Scope == "" {
			sec, _ = f.view.split(name)
		}
		if sec == nil && f.Scope == "" {
			sec = f.view.byServer[Builtin]
		}
	} else if sec = e.section; name != e.ownName {
		f.request.Params = f.Params.With("name", wire.Quote(e.ownName))
	}
	return e, sec
}

func (f *flight) missing() string {
	switch f.Method {
	case "tools/call":
		return fmt.Sprintf("tool %.200q is not available", f.Params.Text("name"))
	case "prompts/get":
		return fmt.Sprintf("prompt %.200q is not available", f.Params.Text("name"))
	case "resources/read":
		return fmt.Sprintf("resource %.200q is not available; use a URI from resources/list", f.Params.Text("uri"))
	}
	return "nothing that is available matches the reference"
}

func (f *flight) prepare() {
	e, r := f.entry, &f.request
	if f.Method != "tools/call" {
		f.invocation.Arguments = r.Params.JSON()
		return
	}
	if f.Action != nil {
		definition, _ := wire.ParseObject(e.raw)
		arguments := r.Params.Get("arguments")
		if definition.Object("inputSchema").Object("properties").Get("action") != nil && r.Params.Object("arguments").Get("action") == nil {
			r.Params = r.Params.With("arguments", wire.Prepend(arguments, wire.Object{}.With("action", f.Action)))
		}
	}
	if e.section.server.name == Builtin {
		caller := f.invocation.Caller
		caller.Owner = f.byOwner()
		r.Meta = r.Meta.With(CallerMetaKey, wire.Encode(caller))
	}
	r.Headers, f.invocation.Arguments = e.headers, r.Params.Get("arguments")
}

// guard runs the hooks and the approval that the call has not yet passed, and reports whether there were any.
func (f *flight) guard(ctx context.Context) (ran bool, err error) {
	if !f.guarded() {
		return false, nil
	}
	var hooks []entryHook
	if !f.hooked {
		f.hooked = true
		for _, hook := range f.pool.options.Hooks {
			hooks = append(hooks, entryHook{Hook: hook})
		}
	}
	for _, hook := range f.entry.section.hooks {
		if !slices.ContainsFunc(f.passed, hook.same) {
			hooks = append(hooks, hook)
		}
	}
	for _, hook := range hooks {
		if err := hook.Before(ctx, f.invocation); err != nil {
			return true, blocked(ctx, err)
		}
		f.passed = append(f.passed, hook)
	}
	asked, err := f.approve(ctx)
	return asked || len(hooks) > 0, err
}

func blocked(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return &Error{Blocked, err.Error()}
}

func (f *flight) send(ctx context.Context, conn *upstream.Conn) (reply *wire.Message, err error) {
	if f.Method == "tools/call" && f.entry.utility != nil {
		reply, err = f.runUtility(ctx, conn)
	} else if reply, err = conn.Call(ctx, &f.request); err == nil && reply.Error == nil && f.Scope == "" && f.Agent.Peer != nil {
		f.view.qualifyResult(f.entry.section, f.Method, reply)
	}
	if err == nil && reply.Error != nil && f.Agent.Peer == nil {
		// A script gets the message in a reply of ours, which must hold no secret.
		reply.Error = &wire.Error{Code: reply.Error.Code, Message: conn.Target().Scrubber.String(reply.Error.Message)}
	}
	return reply, err
}
