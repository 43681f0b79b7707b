package tools

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/budget"
	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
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
func (r *request) modernize(response *wire.Message) {
	switch {
	case response.Error != nil:
		response.Error = r.modernError(response.Error)
	case response.Fields == nil:
	case r.method == "resources/read" && !upstream.NeedsInput(response):
		completeRead(response)
	case !response.Fields.Has("resultType"):
		response.Result = wire.Prepend(response.Result, completeFields)
	}
}

// completeRead gives the result of a read the fields of a cacheable one. Whatever the server says, its scope is
// private: what may be read through us depends on the caller, so no shared cache may keep it.
func completeRead(response *wire.Message) {
	if scope := response.Fields.Get("cacheScope"); scope != nil && wire.Unquote(scope) != "private" {
		response.Result = wire.Replace(response.Result, "cacheScope", wire.Quote("private"))
	}
	missing := slices.DeleteFunc(slices.Clone(uncachedFields), func(field wire.Member) bool {
		return response.Fields.Get(string(field.Name)) != nil
	})
	if len(missing) > 0 {
		response.Result = wire.Prepend(response.Result, missing)
	}
}

// modernError replaces the error codes that only the legacy revisions have.
func (r *request) modernError(err *wire.Error) *wire.Error {
	switch {
	case err.Code == wire.CodeResourceNotFound && r.method == "resources/read":
		return &wire.Error{Code: wire.CodeInvalidParams, Message: err.Message, Data: err.Data}
	case err.Code == upstream.CodeElicitationRequired:
		return r.unaskedVisitError(err)
	default:
		return err
	}
}

// unaskedVisitError names the URLs to which a server sends the user, where the agent could not be asked to open them.
func (r *request) unaskedVisitError(err *wire.Error) *wire.Error {
	parts := []string{err.Message}
	for _, params := range upstream.RequiredElicitations(err) {
		parts = append(parts, "the user must first open "+params.Text("url"))
	}
	message := strings.Join(parts, "; ")
	if r.origin.Agent.OpensURLs() {
		return &wire.Error{Code: wire.CodeInternalError, Message: message, Data: err.Data}
	}
	data := jsontext.Value(`{"requiredCapabilities":{"elicitation":{"url":{}}}}`)
	return &wire.Error{Code: wire.CodeMissingCapability, Message: message, Data: data}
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

// unreadable returns the response to a request that could not be read.
func unreadable(id jsontext.Value, err error) *wire.Message {
	if _, noRoom := errors.AsType[*budget.ExhaustedError](err); noRoom {
		return errorResponse(id, wire.CodeInternalError, err.Error()+"; the request did not run")
	}
	return errorResponse(id, wire.CodeInvalidRequest, "cannot read the request: "+err.Error())
}

// errorResponse returns an error for a request whose id may be unknown.
func errorResponse(id jsontext.Value, code int64, message string) *wire.Message {
	if id == nil {
		id = jsontext.Value("null")
	}
	return &wire.Message{ID: id, Error: &wire.Error{Code: code, Message: message}}
}
