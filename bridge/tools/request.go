package tools

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// request is one request of an agent, with what the two protocol eras say in different ways brought to one form.
type request struct {
	*session
	id     jsontext.Value
	method string
	// params lacks _meta, and meta lacks the keys that are now in agent.
	params, meta wire.Object
	agent        upstream.Agent
	out          sink
	peer         peer
	// kept is set when the request's bytes are used after its reply, and may not be recycled.
	kept bool
}

// respond answers a request. It returns nil for one that was cancelled, which gets no response.
func (s *session) respond(ctx context.Context, m *wire.Message, out sink) (response *wire.Message, kept bool) {
	r := &request{session: s, id: m.ID, method: m.Method, params: m.Params, out: out, peer: peer{session: s, out: out}}
	if refused := r.identify(); refused != nil {
		return &wire.Message{ID: m.ID, Error: refused}, false
	}
	if response = r.dispatch(ctx); response == nil || ctx.Err() != nil {
		return nil, r.kept
	}
	if response.ID = m.ID; r.agent.Modern {
		modernize(m.Method, response)
	}
	return response, r.kept
}

// identify finds out who asks: from the request's _meta if it is modern, else from the session.
func (r *request) identify() *wire.Error {
	r.agent = upstream.Agent{Session: r.session.id, Peer: &r.peer}
	if r.params.Get("_meta") != nil {
		r.meta, r.params = r.params.Object("_meta"), r.params.Without("_meta")
	}
	if r.meta.Get(wire.MetaVersion) == nil && r.method != "server/discover" {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.agent.Capabilities, r.agent.LogLevel = r.capabilities, r.logLevel
		return nil
	}
	switch version := r.meta.Text(wire.MetaVersion); {
	case version == "" || r.meta.Get(wire.MetaCapabilities).Kind() != '{':
		return errMissingMeta
	case !slices.Contains(spec.ProtocolVersions, version):
		return unsupportedVersion(version)
	}
	r.peer.modern = true
	r.agent.Modern, r.agent.Capabilities, r.agent.LogLevel = true, r.meta.Object(wire.MetaCapabilities), r.meta.Text(wire.MetaLogLevel)
	r.kept = len(r.agent.Capabilities) > 0 // A request of the server may be checked against them after the call has ended.
	if r.meta = r.meta.Without(wire.MetaVersion, wire.MetaCapabilities, wire.MetaClientInfo, wire.MetaLogLevel); len(r.meta) == 0 {
		r.meta = nil
	}
	return nil
}

var errMissingMeta = &wire.Error{Code: wire.CodeInvalidParams, Message: "_meta must hold " + wire.MetaVersion + " and " + wire.MetaCapabilities}

func unsupportedVersion(requested string) *wire.Error {
	return &wire.Error{
		Code: wire.CodeUnsupportedVersion, Message: "unsupported protocol version",
		Data: wire.Object{}.With("supported", wire.Encode(spec.ProtocolVersions)).With("requested", wire.Quote(requested)).JSON(),
	}
}

func (r *request) dispatch(ctx context.Context) *wire.Message {
	modern := r.agent.Modern
	switch method := r.method; {
	case r.Search && method == "tools/call":
		return r.searchCall(ctx)
	case r.Search && method == "tools/list":
		return &wire.Message{Result: r.listResult(upstream.Tools, jsontext.Value(searchTools))}
	case method == "tools/call" || method == "resources/read" || method == "prompts/get" || method == "completion/complete":
		return r.forward(ctx)
	case method == "tools/list":
		return r.listTools(ctx)
	case method == "prompts/list":
		return r.list(ctx, upstream.Prompts)
	case method == "resources/list":
		return r.list(ctx, upstream.Resources)
	case method == "resources/templates/list":
		return r.list(ctx, upstream.Templates)
	case modern && method == "server/discover":
		return r.discover(ctx)
	case modern && method == "subscriptions/listen":
		return r.subscriptionsListen(ctx)
	case modern:
	case method == "initialize":
		return r.initialize(ctx)
	case method == "ping":
		return result(nil)
	case method == "logging/setLevel":
		return r.setLevel()
	case method == "resources/subscribe" || method == "resources/unsubscribe":
		return r.subscribe(ctx)
	}
	return wire.Failure(wire.CodeMethodNotFound, "method not found")
}

func (r *request) call() *pool.Call {
	return &pool.Call{Caller: r.Caller, Scope: r.Scope, Method: r.method, Params: r.params, Meta: r.meta, Agent: r.agent}
}

// forward sends the request down the call path.
func (r *request) forward(ctx context.Context) *wire.Message {
	if r.method == "tools/call" && (r.params.Text("name") == "" || r.params.Has("arguments") && r.params.Get("arguments").Kind() != '{') {
		return wire.Failure(wire.CodeInvalidParams, "tools/call needs a name, and arguments that are an object")
	}
	// We offer no tasks, so MCP has us run the request as a plain one. The agent could not follow a task that the server began.
	r.params = r.params.Without("task")
	if r.agent.Modern && (canBeAsked(r.agent.Capabilities) || r.params.Has("requestState")) {
		return r.forwardParking(ctx)
	}
	return r.bridge.do(ctx, r.call())
}

// do turns each way in which a call can end into a response. What kept a tool from
// running is given as the tool's own error, since that is what clients show to the model.
func (b *Bridge) do(ctx context.Context, call *pool.Call) *wire.Message {
	reply, failed := b.Pool.Do(ctx, call)
	switch {
	case failed == nil && reply.Error != nil && reply.Error.Code == wire.CodeShuttingDown:
		// From us that code invites a proxy to send the call again.
		return &wire.Message{Error: &wire.Error{Code: wire.CodeInternalError, Message: reply.Error.Message, Data: reply.Error.Data}}
	case failed == nil:
		return reply
	case failed.Outcome == pool.NotFound && call.Method == "resources/read":
		return resourceNotFound(failed.Message, call.Params)
	case failed.Outcome == pool.NotFound || failed.Outcome == pool.Invalid:
		return wire.Failure(wire.CodeInvalidParams, failed.Message)
	case call.Method == "tools/call":
		return toolError(failed.Message)
	}
	return wire.Failure(wire.CodeInternalError, failed.Message)
}

// modernize adds to a response what MCP 2026-07-28 requires and a legacy server leaves out.
func modernize(method string, response *wire.Message) {
	if e := response.Error; e != nil {
		if e.Code == wire.CodeResourceNotFound && method == "resources/read" {
			response.Error = &wire.Error{Code: wire.CodeInvalidParams, Message: e.Message, Data: e.Data}
		}
		return
	}
	if response.Fields == nil || response.Fields.Has("resultType") {
		return
	}
	missing := complete
	if method == "resources/read" && !response.Fields.Has("ttlMs") {
		missing = cacheable
	}
	response.Result = wire.Prepend(response.Result, missing)
}

// What we offer depends on the caller and can change at any moment.
var (
	complete  = wire.Object{}.With("resultType", jsontext.Value(`"complete"`))
	cacheable = complete.With("ttlMs", jsontext.Value("0")).With("cacheScope", jsontext.Value(`"private"`))
)

func result(fields wire.Object) *wire.Message {
	if fields == nil {
		fields = wire.Object{}
	}
	response := new(wire.Message)
	response.SetFields(fields)
	return response
}

func resourceNotFound(message string, params wire.Object) *wire.Message {
	response := wire.Failure(wire.CodeResourceNotFound, message)
	response.Error.Data = wire.Object{}.With("uri", wire.Quote(params.Text("uri"))).JSON()
	return response
}

func toolError(message string) *wire.Message {
	return result(wire.Object{}.With("content", wire.TextContent(message)).With("isError", jsontext.Value("true")))
}
