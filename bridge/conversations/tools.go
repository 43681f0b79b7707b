package conversations

import (
	"context"
	stdjson "encoding/json"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// The limits of the tools' inputs.
const (
	MaxConversations = 500
	MaxMessages      = 200
	MaxPollEvents    = 200
	MaxWaitMs        = 300_000
	// maxCursor is the largest integer that every JSON parser keeps exact.
	maxCursor = 1<<53 - 1
)

type properties = map[string]*jsonschema.Schema

func (b *Bridge) addTools(server *mcp.Server) {
	const (
		keyHelp    = "A sessionKey from conversations_list or an event."
		cursorHelp = "Only events after this cursor. Pass the last one seen."
		filterHelp = "Only the messages of this session."
	)
	server.AddReceivingMiddleware(dropNulls)
	add(server, reads("conversations_list", "List the conversations that can be replied to, last updated first.", properties{
		"limit":                integer("At most this many.", 1, MaxConversations, 50),
		"search":               text("Text to find in a key or name."),
		"channel":              text("Only this channel, such as telegram."),
		"includeDerivedTitles": flag("Add a title taken from the transcript."),
		"includeLastMessage":   flag("Add the start of the last message."),
	}), b.listConversations)
	add(server, reads("conversation_get", "Describe one conversation and its route.", properties{
		"session_key": filled(keyHelp),
	}, "session_key"), b.getConversation)
	add(server, reads("messages_read", "Read the last messages of a conversation, oldest first.", properties{
		"session_key": filled(keyHelp),
		"limit":       integer("At most this many.", 1, MaxMessages, 20),
	}, "session_key"), b.readMessages)
	add(server, reads("attachments_fetch", "List what a message holds other than text.", properties{
		"session_key": filled(keyHelp),
		"message_id":  filled("An event's messageId, or a message's __openclaw.id."),
		"limit":       integer("How many recent messages to search, on a Gateway that cannot look one up.", 1, MaxMessages, 100),
	}, "session_key", "message_id"), b.fetchAttachments)
	add(server, reads("events_poll", "Read the queued messages and approval events, without waiting or consuming them.", properties{
		"after_cursor": integer(cursorHelp, 0, maxCursor, 0),
		"session_key":  text(filterHelp),
		"limit":        integer("At most this many.", 1, MaxPollEvents, 20),
	}), b.pollEvents)
	add(server, reads("events_wait", "Wait for the next message or approval event.", properties{
		"after_cursor": integer(cursorHelp, 0, maxCursor, 0),
		"session_key":  text(filterHelp),
		"timeout_ms":   integer("How long to wait.", 1, MaxWaitMs, 30_000),
	}), b.waitForEvent)
	add(server, acts("messages_send", "Reply to a conversation along its stored route.", properties{
		"session_key": filled(keyHelp),
		"text":        filled("The reply."),
	}, "session_key", "text"), b.sendMessage)
	add(server, reads("permissions_list_open", "List the approvals that wait for an answer, oldest first.", properties{}), b.listApprovals)
	add(server, acts("permissions_respond", "Allow or deny an open approval.", properties{
		"kind":     {Type: "string", Enum: []any{"exec", "plugin"}},
		"id":       filled("An id from permissions_list_open."),
		"decision": {Type: "string", Enum: []any{"allow-once", "allow-always", "deny"}},
	}, "kind", "id", "decision"), b.respond)
}

// dropNulls makes null count as absent in a call's arguments.
// Models send it for the inputs that they leave out, and the SDK panics when it fills defaults into it.
func dropNulls(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, ok := request.(*mcp.CallToolRequest); ok && call.Params != nil {
			arguments := jsontext.Value(call.Params.Arguments)
			if inputs, err := wire.ParseObject(arguments); err == nil || arguments.Kind() == jsontext.KindNull {
				given := slices.DeleteFunc(inputs, func(m wire.Member) bool { return m.Value.Kind() == jsontext.KindNull })
				call.Params.Arguments = stdjson.RawMessage(given.JSON())
			}
		}
		return next(ctx, method, request)
	}
}

// add registers a tool. The SDK checks its input, fills in the defaults, and turns an error into an isError result.
func add[Input any](server *mcp.Server, tool *mcp.Tool, run func(context.Context, Input) (*mcp.CallToolResult, error)) {
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, input Input) (*mcp.CallToolResult, any, error) {
		result, err := run(ctx, input)
		return result, nil, err
	})
}

func acts(name, description string, inputs properties, required ...string) *mcp.Tool {
	return &mcp.Tool{Name: name, Description: description, InputSchema: &jsonschema.Schema{Type: "object", Properties: inputs, Required: required}}
}

func reads(name, description string, inputs properties, required ...string) *mcp.Tool {
	tool := acts(name, description, inputs, required...)
	tool.Annotations = &mcp.ToolAnnotations{ReadOnlyHint: true}
	return tool
}

func text(help string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Description: help}
}

func filled(help string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Description: help, MinLength: new(1)}
}

func flag(help string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "boolean", Description: help, Default: stdjson.RawMessage("true")}
}

func integer(help string, least, most float64, usual int) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "integer", Description: help, Minimum: &least, Maximum: &most, Default: stdjson.RawMessage(strconv.Itoa(usual))}
}

// answer returns structured content with a summary. A second block repeats the content for clients that show only text.
func answer[Content any](summary string, content Content) *mcp.CallToolResult {
	encoded := wire.Encode(content)
	return &mcp.CallToolResult{
		Content:           []mcp.Content{&mcp.TextContent{Text: summary}, &mcp.TextContent{Text: string(encoded)}},
		StructuredContent: stdjson.RawMessage(encoded),
	}
}

// listing is answer for the tools whose summary and indented content OpenClaw puts in one block.
func listing[Content any](summary string, content Content) *mcp.CallToolResult {
	encoded := wire.Encode(content)
	indented := encoded.Clone()
	_ = indented.Indent(jsontext.WithIndent("  ")) // It was just encoded, so it is valid.
	return &mcp.CallToolResult{
		Content:           []mcp.Content{&mcp.TextContent{Text: summary + "\n\n" + string(indented)}},
		StructuredContent: stdjson.RawMessage(encoded),
	}
}

func count[T any](name string, items []T) string { return name + ": " + strconv.Itoa(len(items)) }
