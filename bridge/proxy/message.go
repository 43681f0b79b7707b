package proxy

import (
	"bytes"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// skimAbove is the size past which a call or a result is known by its two ends, and skimLength how much of each is read.
	skimAbove  = 4 << 10
	skimLength = 512
)

// message is one line, which is passed on as it came, and what the relay knows of it.
type message struct {
	// Message has no Method and no ID if the line is invalid. If it was skimmed, it has nothing else.
	*wire.Message
	frame          wire.Frame
	valid, skimmed bool
	// spent is set once a link has no more use for the frame.
	spent atomic.Bool
}

// read takes a frame over. Whoever uses a large payload validates it, so the relay does not scan it.
func read(frame wire.Frame) *message {
	if data := frame.Bytes; len(data) > skimAbove {
		head, tail := data[:skimLength], data[len(data)-skimLength:]
		if method, plain := skim(head); plain {
			if id := wire.SalvageID(head, tail); id != nil {
				return &message{Message: &wire.Message{ID: id, Method: method}, frame: frame, valid: true, skimmed: true}
			}
		}
	}
	parsed, err := wire.Parse(wire.Frame{Bytes: frame.Bytes})
	if err != nil {
		parsed = new(wire.Message)
	}
	return &message{Message: parsed, frame: frame, valid: err == nil}
}

// skim reports whether a message begins as a tool call or as a result, and returns its method.
func skim(head []byte) (method string, plain bool) {
	members := jsontext.NewDecoder(bytes.NewBuffer(head[:len(head):len(head)]), wire.Lenient)
	if open, err := members.ReadToken(); err != nil || open.Kind() != '{' {
		return "", false
	}
	for {
		key, err := members.ReadValue()
		name := wire.Unquote(key)
		if err != nil || name == "result" {
			return "", err == nil
		}
		if value, err := members.ReadValue(); err != nil || name == "method" {
			method = wire.Unquote(value)
			return method, method == "tools/call"
		}
	}
}

func compose(m *wire.Message) *message {
	line := m.AppendLine(nil)
	return &message{Message: m, frame: wire.Frame{Bytes: line[:len(line)-1]}, valid: true}
}

func failure(id jsontext.Value, code int64, text string) *message {
	if id == nil {
		id = jsontext.Value("null")
	}
	return compose(&wire.Message{ID: id, Error: &wire.Error{Code: code, Message: text}})
}

// whole returns the message with its params or result.
func (m *message) whole() *wire.Message {
	if !m.skimmed {
		return m.Message
	}
	parsed, _ := wire.Parse(wire.Frame{Bytes: m.frame.Bytes}) // Of a broken message, what precedes the fault will do.
	return parsed
}

// line returns the message and a newline. A large frame has room for it, and is not copied.
func (m *message) line() []byte { return append(m.frame.Bytes, '\n') }

func (m *message) isResponse() bool { return m.valid && m.Method == "" }

// unreadable answers a line that was too large to take in.
func unreadable(tooLarge *wire.TooLargeError) *message {
	return failure(wire.SalvageID(tooLarge.Head, tooLarge.Tail), wire.CodeInvalidRequest, tooLarge.Error())
}
