package proxy

import (
	"bytes"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	methodCancelled = "notifications/cancelled"
	methodListen    = "subscriptions/listen"

	// maxReply bounds a message of the controller, which adds an envelope to a server's largest result.
	maxReply = wire.MaxMessage + 1<<20
	// skimAbove is the size past which a tool call or a result is skimmed: only its two ends are parsed.
	skimAbove = 4 << 10
	// skimLength is how much of each end is parsed.
	skimLength = 512
)

// message is one line, which is passed on as it came, and what the relay knows about it.
type message struct {
	// Message is empty if the line is invalid. If the line was skimmed, it has only the id and the method.
	*wire.Message
	// frame is the line without its newline.
	frame wire.Frame
	// valid is false if the line is not a JSON-RPC message.
	valid bool
	// skimmed is set if only the two ends of the line were parsed.
	skimmed bool
	// written is set once a link has sent the frame and has no more use for it.
	written atomic.Bool
}

// parseMessage parses a line, and takes its frame over.
// A large payload is only skimmed, since whoever uses the payload will validate it.
func parseMessage(frame wire.Frame) *message {
	if len(frame.Bytes) > skimAbove {
		if m := skim(frame); m != nil {
			return m
		}
	}
	// The frame stays with the relay's message, so Parse gets only its bytes.
	parsed, err := wire.Parse(wire.Frame{Bytes: frame.Bytes})
	if err != nil {
		return invalidMessage(frame)
	}
	return &message{
		Message: parsed,
		frame:   frame,
		valid:   true,
	}
}

// parseHTTPMessage is parseMessage for a body or an event, whose JSON may be spread over several lines.
func parseHTTPMessage(frame wire.Frame) *message {
	wire.Flatten(frame.Bytes)
	return parseMessage(frame)
}

func invalidMessage(frame wire.Frame) *message {
	return &message{Message: new(wire.Message), frame: frame}
}

// skim recognizes a large tool call or result by its two ends. It returns nil if the line must be parsed in full.
func skim(frame wire.Frame) *message {
	head := frame.Bytes[:skimLength]
	tail := frame.Bytes[len(frame.Bytes)-skimLength:]
	method, ok := skimMethod(head)
	if !ok {
		return nil
	}
	id := wire.SalvageID(head, tail)
	if id == nil {
		return nil
	}
	return &message{
		Message: &wire.Message{ID: id, Method: method},
		frame:   frame,
		valid:   true,
		skimmed: true,
	}
}

// skimMethod reports whether a message begins as a tool call or as a result. The method of a result is empty.
func skimMethod(head []byte) (method string, ok bool) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(slices.Clip(head)), wire.Lenient)
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return "", false
	}
	for {
		key, err := decoder.ReadValue()
		if err != nil {
			return "", false
		}
		name := wire.Unquote(key)
		if name == "result" {
			return "", true
		}
		value, err := decoder.ReadValue()
		if err != nil {
			return "", false
		}
		if name == "method" {
			method = wire.Unquote(value)
			return method, method == "tools/call"
		}
	}
}

// encodeMessage makes a line of the relay's own.
func encodeMessage(m *wire.Message) *message {
	line := m.AppendLine(nil)
	return &message{
		Message: m,
		frame:   wire.Frame{Bytes: line[:len(line)-1]},
		valid:   true,
	}
}

// errorResponse makes an error of the relay's own. id is nil if the request's id is unknown.
func errorResponse(id jsontext.Value, code int64, text string) *message {
	response := wire.Failure(code, text)
	response.ID = id
	if id == nil {
		response.ID = jsontext.Value("null")
	}
	return encodeMessage(response)
}

// tooLargeResponse makes the error for a line that was too large to read, with that line's id.
func tooLargeResponse(tooLarge *wire.TooLargeError) *message {
	id := wire.SalvageID(tooLarge.Head, tooLarge.Tail)
	return errorResponse(id, wire.CodeInvalidRequest, tooLarge.Error())
}

// parseFully returns the message with its params or result, even if it was skimmed.
func (m *message) parseFully() *wire.Message {
	if !m.skimmed {
		return m.Message
	}
	// If the message is broken, what precedes the fault will do.
	parsed, _ := wire.Parse(wire.Frame{Bytes: m.frame.Bytes})
	return parsed
}

// line returns the message and a newline. A large frame has room for the newline, and is not copied.
func (m *message) line() []byte { return append(m.frame.Bytes, '\n') }

func (m *message) isResponse() bool { return m.valid && m.Method == "" }

// expectsReply reports whether the controller answers the message.
// That includes an invalid line, of which the controller says what is wrong.
func (m *message) expectsReply() bool { return m.IsRequest() || !m.valid }

// isSuccess reports whether a reply, which may be nil, holds a result.
func (m *message) isSuccess() bool { return m != nil && m.Error == nil }

// hasErrorCode reports whether a reply, which may be nil, holds an error with this code.
func (m *message) hasErrorCode(code int64) bool {
	return m != nil && m.Error != nil && m.Error.Code == code
}
