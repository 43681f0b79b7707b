package upstream

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// sendRound sends one round of a call. A server that has changed a tool's schema may expect other headers than
// those that we know. If it turns the call away for that, the tools are listed again and the call is sent once more.
func (c *Conn) sendRound(ctx context.Context, r *Request, params wire.Object) (*wire.Message, error) {
	reply, err := c.roundTrip(ctx, r.Method, params, r, r.Timeout)
	if err == nil || !c.refusedForHeaders(r, err) {
		return reply, err
	}
	headers, found := c.currentHeaders(ctx, r)
	c.refresh(Tools)
	if found {
		r.Headers = headers
		reply, err = c.roundTrip(ctx, r.Method, params, r, r.Timeout)
	}
	if status, ok := errors.AsType[*StatusError](err); ok && c.refusedForHeaders(r, status) {
		// The fault lies in the request after all, so the caller gets the server's own error.
		return &wire.Message{Error: status.reply}, nil
	}
	return reply, err
}

// refusedForHeaders reports whether err shows that a tool call failed the check of its headers, and so did not run.
// The code alone is no proof, since a tool that has run may pass it on from elsewhere. The status 400 must come too.
func (c *Conn) refusedForHeaders(call *Request, err error) bool {
	status, ok := errors.AsType[*StatusError](err)
	if !ok || call == nil || call.Method != "tools/call" || !c.modern() {
		return false
	}
	return status.Code == http.StatusBadRequest && status.reply != nil && status.reply.Code == wire.CodeHeaderMismatch
}

// currentHeaders asks the server which headers a call's tool takes now, and reports whether it could tell.
func (c *Conn) currentHeaders(ctx context.Context, r *Request) ([]wire.ParamHeader, bool) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	tools, _ := c.List(ctx, Tools) // Even a list that breaks off may hold the tool.
	name := r.Params.Text("name")
	i := slices.IndexFunc(tools, func(tool jsontext.Value) bool { return itemKey(tool) == name })
	if i < 0 {
		return nil, false
	}
	tool, _ := wire.ParseObject(tools[i])
	headers, err := wire.ParamHeaders(tool.Get("inputSchema"))
	return headers, err == nil
}
