package tools

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

var (
	// completeFields mark a modern result as final.
	completeFields = wire.Object{}.With("resultType", jsontext.Value(`"complete"`))
	// uncachedFields also forbid caching it, since what we offer depends on the caller and can change at any moment.
	uncachedFields = completeFields.With("ttlMs", jsontext.Value("0")).With("cacheScope", jsontext.Value(`"private"`))

	errMissingMeta = &wire.Error{
		Code:    wire.CodeInvalidParams,
		Message: "_meta must hold " + wire.MetaVersion + " and " + wire.MetaCapabilities,
	}
)

// modernize adds to a response what MCP 2026-07-28 requires and a legacy server leaves out.
func modernize(method string, response *wire.Message) {
	isRead := method == "resources/read"
	if err := response.Error; err != nil {
		if isRead && err.Code == wire.CodeResourceNotFound {
			response.Error = &wire.Error{Code: wire.CodeInvalidParams, Message: err.Message, Data: err.Data}
		}
		return
	}
	if response.Fields == nil || response.Fields.Has("resultType") {
		return
	}
	missing := completeFields
	if isRead && !response.Fields.Has("ttlMs") {
		missing = uncachedFields
	}
	response.Result = wire.Prepend(response.Result, missing)
}

func result(fields wire.Object) *wire.Message {
	if fields == nil {
		fields = wire.Object{}
	}
	response := new(wire.Message)
	response.SetFields(fields)
	return response
}

func toolError(message string) *wire.Message {
	return result(wire.Object{}.With("content", wire.TextContent(message)).With("isError", jsontext.Value("true")))
}

func resourceNotFound(message string, params wire.Object) *wire.Message {
	response := wire.Failure(wire.CodeResourceNotFound, message)
	response.Error.Data = wire.Object{}.With("uri", wire.Quote(params.Text("uri"))).JSON()
	return response
}

func unsupportedVersion(requested string) *wire.Error {
	data := wire.Object{}.
		With("supported", wire.Encode(spec.ProtocolVersions)).
		With("requested", wire.Quote(requested))
	return &wire.Error{Code: wire.CodeUnsupportedVersion, Message: "unsupported protocol version", Data: data.JSON()}
}

// malformed returns the response to a message that could not be parsed.
func malformed(m *wire.Message, err error) *wire.Message {
	if errors.Is(err, wire.ErrInvalid) {
		return errorResponse(m.ID, wire.CodeInvalidRequest, err.Error())
	}
	return errorResponse(m.ID, wire.CodeParseError, err.Error())
}

// errorResponse returns an error for a request whose id may be unknown.
func errorResponse(id jsontext.Value, code int64, message string) *wire.Message {
	if id == nil {
		id = jsontext.Value("null")
	}
	return &wire.Message{ID: id, Error: &wire.Error{Code: code, Message: message}}
}
