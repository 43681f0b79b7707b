package apps

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// codeRefused is the JSON-RPC code that MCP Apps use for what a host will not do.
const codeRefused = -32000

// Request is what an app asks of its server.
type Request struct {
	// View is the ID of the app's view.
	View   string `json:"view"`
	Method string `json:"method"`
	// Params holds the only members that are passed on.
	Params struct {
		Name      string         `json:"name"`
		Arguments jsontext.Value `json:"arguments"`
		URI       string         `json:"uri"`
	} `json:"params"`
}

// Response is the rest of a JSON-RPC response.
type Response struct {
	Result jsontext.Value `json:"result,omitzero"`
	Error  *wire.Error    `json:"error,omitzero"`
}

// Serve carries a request of a view that principal holds to the view's own server, as the caller whose run made it.
func (h *Host) Serve(ctx context.Context, principal string, request Request) Response {
	l := h.leases.held(principal, request.View)
	if l == nil {
		return refused("this view's lease has ended; run the tool again")
	}
	call := &pool.Call{Caller: l.caller, Scope: l.view.Server, Method: request.Method, FromApp: true}
	switch params := request.Params; request.Method {
	case "tools/call":
		if params.Arguments == nil {
			params.Arguments = jsontext.Value("{}")
		}
		switch {
		case l.view.ReadOnly:
			return refused("this view was rebuilt from the transcript, and is read-only; run the tool again")
		case !l.granted[params.Name]:
			return refused("tool %.200q is not available", params.Name)
		case params.Arguments.Kind() != '{':
			return Response{Error: wire.Errorf(wire.CodeInvalidParams, "arguments must be an object")}
		}
		call.Params = wire.Object{}.With("name", wire.Quote(params.Name)).With("arguments", params.Arguments)
	case "resources/read":
		call.Params = wire.Object{}.With("uri", wire.Quote(params.URI))
	case "resources/list":
		items, err := h.Pool.List(ctx, call, upstream.Resources)
		if err != nil {
			return refused("%v", err)
		}
		return Response{Result: wire.Object{}.With("resources", wire.Array(items)).JSON()}
	default:
		return Response{Error: wire.Errorf(wire.CodeMethodNotFound, "this host does not pass on %.200q", request.Method)}
	}
	reply, failed := h.Pool.Do(ctx, call)
	defer reply.Release()
	switch {
	case failed != nil:
		return refused("%s", failed.Message)
	case reply.Error != nil:
		return Response{Error: &wire.Error{Code: reply.Error.Code, Message: reply.Error.Message}}
	}
	return Response{Result: slices.Clone(reply.Result)}
}

func refused(format string, args ...any) Response {
	return Response{Error: wire.Errorf(codeRefused, format, args...)}
}
