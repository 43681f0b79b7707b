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

// toolSpec describes a tool to the agent.
type toolSpec struct {
	name        string
	description string
	readOnly    bool
	inputs      properties
	// required names the inputs that a call must give.
	required []string
}

// properties holds the schema of each input, by name.
type properties = map[string]*jsonschema.Schema

// toolHandler runs one call of a tool.
type toolHandler[Input any] func(context.Context, Input) (*mcp.CallToolResult, error)

// addTool registers a tool. The SDK validates the input, fills in its defaults,
// and turns an error from the handler into a result with isError.
func addTool[Input any](server *mcp.Server, handler toolHandler[Input], spec toolSpec) {
	tool := &mcp.Tool{
		Name:        spec.name,
		Description: spec.description,
		InputSchema: &jsonschema.Schema{
			Type:       "object",
			Properties: spec.inputs,
			Required:   spec.required,
		},
	}
	if spec.readOnly {
		tool.Annotations = &mcp.ToolAnnotations{ReadOnlyHint: true}
	}
	sdkHandler := func(ctx context.Context, _ *mcp.CallToolRequest, input Input) (*mcp.CallToolResult, any, error) {
		result, err := handler(ctx, input)
		return result, nil, err
	}
	mcp.AddTool(server, tool, sdkHandler)
}

func stringInput(description string) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Description: description}
}

func nonEmptyInput(description string) *jsonschema.Schema {
	return &jsonschema.Schema{
		Type:        "string",
		Description: description,
		MinLength:   new(1),
	}
}

func trueByDefaultInput(description string) *jsonschema.Schema {
	return &jsonschema.Schema{
		Type:        "boolean",
		Description: description,
		Default:     stdjson.RawMessage("true"),
	}
}

// intRange holds the inclusive bounds of an integer input, and its value when a call leaves it out.
type intRange struct {
	min       int64
	max       int64
	byDefault int64
}

func integerInput(description string, values intRange) *jsonschema.Schema {
	return &jsonschema.Schema{
		Type:        "integer",
		Description: description,
		Minimum:     new(float64(values.min)),
		Maximum:     new(float64(values.max)),
		Default:     stdjson.RawMessage(strconv.FormatInt(values.byDefault, 10)),
	}
}

// dropNullArguments is middleware that makes null count as absent in a call's arguments.
// Models send null for the inputs that they leave out, and the SDK panics when it fills defaults into null.
func dropNullArguments(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, ok := request.(*mcp.CallToolRequest); ok && call.Params != nil {
			call.Params.Arguments = stdjson.RawMessage(withoutNulls(jsontext.Value(call.Params.Arguments)))
		}
		return next(ctx, method, request)
	}
}

// withoutNulls removes the null members of an object, and turns null itself into an empty object.
// It leaves any other value for the SDK to refuse.
func withoutNulls(arguments jsontext.Value) jsontext.Value {
	members, err := wire.ParseObject(arguments)
	if err != nil && arguments.Kind() != jsontext.KindNull {
		return arguments
	}
	isNull := func(member wire.Member) bool { return member.Value.Kind() == jsontext.KindNull }
	return slices.DeleteFunc(members, isNull).JSON()
}

// gatewayResult passes on a Gateway's response.
type gatewayResult struct {
	Result jsontext.Value `json:"result"`
}

// toolResult returns structured content with a summary.
// A second text block repeats the content, for clients that show only text.
func toolResult[Content any](summary string, content Content) *mcp.CallToolResult {
	encoded := wire.Encode(content)
	return &mcp.CallToolResult{
		Content:           []mcp.Content{&mcp.TextContent{Text: summary}, &mcp.TextContent{Text: string(encoded)}},
		StructuredContent: stdjson.RawMessage(encoded),
	}
}

// indentedToolResult is like toolResult, but puts the summary and the indented content in one text block.
// OpenClaw does so for the tools that list conversations and messages.
func indentedToolResult[Content any](summary string, content Content) *mcp.CallToolResult {
	encoded := wire.Encode(content)
	indented := encoded.Clone()
	// Indent fails only on invalid JSON, and this was just encoded.
	_ = indented.Indent(jsontext.WithIndent("  "))
	return &mcp.CallToolResult{
		Content:           []mcp.Content{&mcp.TextContent{Text: summary + "\n\n" + string(indented)}},
		StructuredContent: stdjson.RawMessage(encoded),
	}
}

// countSummary returns a summary such as "events: 3".
func countSummary[T any](name string, items []T) string {
	return name + ": " + strconv.Itoa(len(items))
}
