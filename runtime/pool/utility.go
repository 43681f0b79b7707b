package pool

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// utility is a tool that we add, for agents that use only tools, to a server that has resources or prompts.
type utility struct {
	name, capability string
	// description takes the server's name.
	description, schema string
	// A utility either lists, or calls a method whose params are its arguments, of which one is required.
	listing          upstream.Listing
	method, required string
}

const noArguments = `{"type":"object","properties":{}}`

var (
	listResources = &utility{
		name: "resources_list", capability: "resources", listing: upstream.Resources,
		description: "List the resources of MCP server %q.", schema: noArguments,
	}
	readResource = &utility{
		name: "resources_read", capability: "resources", method: "resources/read", required: "uri",
		description: "Read one resource of MCP server %q.",
		schema:      `{"type":"object","properties":{"uri":{"type":"string"}},"required":["uri"]}`,
	}
	listPrompts = &utility{
		name: "prompts_list", capability: "prompts", listing: upstream.Prompts,
		description: "List the prompts of MCP server %q.", schema: noArguments,
	}
	getPrompt = &utility{
		name: "prompts_get", capability: "prompts", method: "prompts/get", required: "name",
		description: "Get one prompt of MCP server %q.",
		schema:      `{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object","additionalProperties":{"type":"string"}}},"required":["name"]}`,
	}
	allUtilities = []*utility{listResources, readResource, listPrompts, getPrompt}
)

func (u *utility) define(server string) definition {
	d, _ := parseDefinition(wire.Object{}.
		With("name", wire.Quote(u.name)).
		With("description", wire.Quote(fmt.Sprintf(u.description, server))).
		With("inputSchema", jsontext.Value(u.schema)).
		With("annotations", jsontext.Value(`{"readOnlyHint":true}`)).JSON())
	return d
}

func (f *flight) runUtility(ctx context.Context, conn *upstream.Conn) (*wire.Message, error) {
	u := f.entry.utility
	if u.method == "" {
		ctx, cancel := context.WithDeadlineCause(ctx, f.deadline, &upstream.CallError{Fate: upstream.TimedOut, Err: errors.New("no reply in time")})
		defer cancel()
		items, err := conn.List(ctx, u.listing)
		if err != nil && upstream.FateOf(err) == 0 && ctx.Err() == nil {
			err = &upstream.CallError{Fate: upstream.Unusable, Err: err}
		}
		return StructuredResult(wire.Object{}.With(u.listing.Key, wire.Array(items)).JSON()), err
	}

	arguments := f.Params.Object("arguments")
	subject := arguments.Text(u.required)
	if subject == "" {
		return &wire.Message{Error: wire.Errorf(wire.CodeInvalidParams, "%s needs the argument %q, a string", u.name, u.required)}, nil
	}
	if sec, own := f.view.resolveURI("", subject); u == readResource && sec == f.entry.section {
		subject = own
	}
	request := f.request
	request.Method, request.Params, request.Agent.Modern = u.method, wire.Object{}.With(u.required, wire.Quote(subject)), false
	if u == getPrompt && arguments.Has("arguments") {
		request.Params = request.Params.With("arguments", arguments.Get("arguments"))
	}
	reply, err := conn.Call(ctx, &request)
	if err != nil || reply.Error != nil {
		return reply, err
	}
	return StructuredResult(reply.Result), nil
}

// StructuredResult returns the response of a tool whose output is a JSON object, given also as text.
func StructuredResult(output jsontext.Value) *wire.Message {
	reply := new(wire.Message)
	reply.SetFields(wire.Object{}.With("content", wire.TextContent(output)).With("structuredContent", output))
	return reply
}
