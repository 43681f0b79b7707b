package wire

import (
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// The error codes of JSON-RPC and MCP.
const (
	CodeParseError     = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternalError  = -32603
	// CodeResourceNotFound belongs to the legacy revisions. The modern one uses CodeInvalidParams.
	CodeResourceNotFound   = -32002
	CodeHeaderMismatch     = -32020
	CodeMissingCapability  = -32021
	CodeUnsupportedVersion = -32022
	// CodeShuttingDown is our own code. The controller refused the request while stopping, so it may be sent again.
	CodeShuttingDown = -31503
)

// Error is a JSON-RPC error object. One that was parsed is encoded again byte for byte.
type Error struct {
	Code    int64          `json:"code"`
	Message string         `json:"message"`
	Data    jsontext.Value `json:"data,omitzero"`

	// raw is the text that the error was parsed from, if any.
	raw jsontext.Value
}

// Errorf makes an Error.
func Errorf(code int64, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Failure makes an error response that has no id yet.
func Failure(code int64, message string) *Message {
	return &Message{Error: &Error{Code: code, Message: message}}
}

func (e *Error) Error() string { return fmt.Sprintf("%s (code %d)", e.Message, e.Code) }

// JSON encodes the error.
func (e *Error) JSON() jsontext.Value {
	if e.raw != nil {
		return e.raw
	}
	return Encode(e)
}

// parseError reads the error of a response. One that is malformed becomes the data of an internal error.
func parseError(raw jsontext.Value) *Error {
	raw = raw.Clone() // Errors outlive their frame.
	object, _ := ParseObject(raw)
	code, err := strconv.ParseInt(string(object.Get("code")), 10, 64)
	if err != nil || object.Get("message").Kind() != kindString {
		return &Error{
			Code:    CodeInternalError,
			Message: "malformed error",
			Data:    raw,
		}
	}
	return &Error{
		Code:    code,
		Message: object.Text("message"),
		Data:    object.Get("data"),
		raw:     raw,
	}
}
