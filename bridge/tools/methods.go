package tools

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// instructionsWait is how long the pool's handshake waits for starting servers, whose instructions it carries.
const instructionsWait = time.Second

// description is how we present ourselves: as the pool, or as the one server in scope.
type description struct {
	info         jsontext.Value
	capabilities wire.Object
	instructions string
}

const everyCapability = `{"tools":{"listChanged":true},"prompts":{"listChanged":true},"resources":{"subscribe":true,"listChanged":true},"logging":{},"completions":{}}`

func (r *request) describe() description {
	d := description{info: wire.Object{}.With("name", wire.Quote("openclaw-mcp")).With("version", wire.Quote(r.bridge.Version)).JSON()}
	d.capabilities, _ = wire.ParseObject([]byte(everyCapability))
	view, _, err := r.bridge.Pool.View(r.Caller)
	if r.Search || err != nil {
		d.capabilities = wire.Object{}.With("tools", jsontext.Value("{}")).With("logging", jsontext.Value("{}"))
		return d
	}
	var sections []string
	for _, offer := range view.Offers(r.Scope) {
		switch catalog := offer.Catalog; {
		case catalog == nil:
		case r.Scope != "":
			d.adopt(catalog)
			return d
		case catalog.Instructions != "":
			sections = append(sections, "## "+offer.Prefix+" (tools named "+offer.Prefix+pool.Separator+"*)\n\n"+catalog.Instructions)
		}
	}
	d.instructions = strings.Join(sections, "\n\n")
	return d
}

// adopt takes on one server's description. Its lists can always change, since an edit can change them.
func (d *description) adopt(catalog *upstream.Catalog) {
	if d.instructions = catalog.Instructions; catalog.Info.Kind() == '{' {
		d.info = catalog.Info
	}
	own, _ := wire.ParseObject(catalog.Capabilities)
	// Tasks and extensions bring methods that the call path does not carry.
	d.capabilities = own.Without("tasks", "extensions")
	for _, list := range []string{"tools", "prompts", "resources"} {
		if own.Has(list) || list == "tools" {
			d.capabilities = d.capabilities.With(list, own.Object(list).With("listChanged", jsontext.Value("true")).JSON())
		}
	}
}

func (d description) complete(fields wire.Object) *wire.Message {
	if fields = fields.With("capabilities", d.capabilities.JSON()); d.instructions != "" {
		fields = fields.With("instructions", wire.Quote(d.instructions))
	}
	return result(fields)
}

func (r *request) describeWhenStarted(ctx context.Context) description {
	if r.Scope == "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, instructionsWait)
		defer cancel()
	}
	r.bridge.Pool.AwaitStart(ctx, r.Scope)
	return r.describe()
}

func (r *request) discover(ctx context.Context) *wire.Message {
	d := r.describeWhenStarted(ctx)
	return d.complete(cacheable.With("supportedVersions", wire.Encode(spec.ProtocolVersions)).With("_meta", wire.Object{}.With(wire.MetaServerInfo, d.info).JSON()))
}

func (r *request) initialize(ctx context.Context) *wire.Message {
	version := r.params.Text("protocolVersion")
	if version == "" {
		return wire.Failure(wire.CodeInvalidParams, "initialize needs a protocolVersion")
	} else if wire.IsModern(version) || !slices.Contains(spec.ProtocolVersions, version) {
		version = wire.LastLegacy
	}
	d := r.describeWhenStarted(ctx)
	capabilities, _ := wire.ParseObject(r.params.Get("capabilities").Clone())
	r.agent.Capabilities = capabilities

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.capabilities = capabilities; r.listener == nil && r.session.id != 0 {
		who := pool.Call{Caller: r.Caller, Scope: r.Scope, Agent: r.agent}
		s := r.session
		s.listener = &listener{Watcher: pool.Watcher{Call: who, Notify: func(m *wire.Message) { s.standalone.send(m) }}, wants: r.offered(d)}
		r.bridge.Pool.HearLogs(&s.listener.Watcher, s.logLevel)
		context.AfterFunc(s.life, r.bridge.listen(s.listener))
	}
	return d.complete(wire.Object{}.With("protocolVersion", wire.Quote(version)).With("serverInfo", d.info))
}

// watcher returns where the session's notifications go, or nil if it has not been initialized.
func (r *request) watcher() *pool.Watcher {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.listener == nil {
		return nil
	}
	return &r.listener.Watcher
}

func (r *request) setLevel() *wire.Message {
	level := r.params.Text("level")
	if wire.Severity(level) == 0 {
		return wire.Failure(wire.CodeInvalidParams, "level must be one of debug, info, notice, warning, error, critical, alert and emergency")
	}
	r.mu.Lock()
	r.logLevel = level
	r.mu.Unlock()
	if w := r.watcher(); w != nil {
		r.bridge.Pool.HearLogs(w, level)
	}
	return result(nil)
}

func (r *request) subscribe(ctx context.Context) *wire.Message {
	w, uri := r.watcher(), r.params.Text("uri")
	if w == nil {
		return wire.Failure(wire.CodeInvalidRequest, "a subscription needs a session; send initialize first")
	}
	if r.method == "resources/unsubscribe" {
		r.bridge.Pool.Unsubscribe(w, uri)
		return result(nil)
	}
	err := r.bridge.Pool.Subscribe(ctx, w, uri)
	if refused, ok := errors.AsType[*wire.Error](err); ok {
		return &wire.Message{Error: refused}
	} else if failed, ok := errors.AsType[*pool.Error](err); ok && failed.Outcome == pool.NotFound {
		return resourceNotFound(failed.Message, r.params)
	} else if err != nil {
		return wire.Failure(wire.CodeInternalError, err.Error())
	}
	return result(nil)
}

// listResult wraps a whole list, which goes out as one page.
func (r *request) listResult(listing upstream.Listing, items jsontext.Value) jsontext.Value {
	var fields wire.Object
	if r.agent.Modern {
		fields = cacheable
	}
	return fields.With(listing.Key, items).JSON()
}

func (r *request) listTools(ctx context.Context) *wire.Message {
	if r.params.Text("cursor") != "" {
		return badCursor()
	}
	r.bridge.Pool.AwaitStart(ctx, r.Scope)
	view, _, err := r.bridge.Pool.ViewOf(r.call())
	if err != nil {
		return wire.Failure(wire.CodeInvalidParams, err.Error())
	}
	return &wire.Message{Result: view.EncodedTools(r.Scope, r.agent.Modern, func(tools jsontext.Value) jsontext.Value {
		return r.listResult(upstream.Tools, tools)
	})}
}

func (r *request) list(ctx context.Context, listing upstream.Listing) *wire.Message {
	if r.params.Text("cursor") != "" {
		return badCursor()
	}
	r.bridge.Pool.AwaitStart(ctx, r.Scope)
	items, err := r.bridge.Pool.List(ctx, r.call(), listing)
	if err != nil {
		return wire.Failure(wire.CodeInvalidParams, err.Error())
	}
	return &wire.Message{Result: r.listResult(listing, wire.Array(items))}
}

func badCursor() *wire.Message {
	return wire.Failure(wire.CodeInvalidParams, "unknown cursor; every list has just one page")
}
