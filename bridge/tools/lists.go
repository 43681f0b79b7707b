package tools

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// LaterListWait bounds how long a session's later lists wait for a server that is starting.
// An agent that lists again follows changes, so it will be told when that server is there.
const LaterListWait = 2 * time.Second

// awaitLists waits for the servers whose lists are not known yet.
func (r *request) awaitLists(ctx context.Context) {
	if r.hasListed.Load() {
		r.bridge.Pool.AwaitListsFor(ctx, &r.origin, LaterListWait)
		return
	}
	r.bridge.Pool.AwaitLists(ctx, &r.origin)
	r.hasListed.Store(ctx.Err() == nil)
}

func (r *request) listTools(ctx context.Context) *wire.Message {
	if r.Search {
		return &wire.Message{Result: r.listResult(upstream.Tools, jsontext.Value(searchModeTools))}
	}
	if r.params.Text("cursor") != "" {
		return badCursor()
	}
	r.awaitLists(ctx)
	view, _, err := r.bridge.Pool.View(&r.origin)
	if err != nil {
		return wire.Failure(wire.CodeInvalidParams, err.Error())
	}
	wrap := func(tools jsontext.Value) jsontext.Value { return r.listResult(upstream.Tools, tools) }
	return &wire.Message{Result: view.EncodedTools(r.Scope, r.isModern(), wrap)}
}

func (r *request) list(ctx context.Context, listing upstream.Listing) *wire.Message {
	if r.params.Text("cursor") != "" {
		return badCursor()
	}
	r.awaitLists(ctx)
	items, err := r.bridge.Pool.List(ctx, &r.origin, listing)
	if err != nil {
		return wire.Failure(wire.CodeInvalidParams, err.Error())
	}
	return &wire.Message{Result: r.listResult(listing, wire.Array(items))}
}

// listResult wraps a whole list, which goes out as one page.
func (r *request) listResult(listing upstream.Listing, items jsontext.Value) jsontext.Value {
	var fields wire.Object
	if r.isModern() {
		fields = uncachedFields
	}
	return fields.With(listing.Key, items).JSON()
}

func badCursor() *wire.Message {
	return wire.Failure(wire.CodeInvalidParams, "unknown cursor; every list has just one page")
}
