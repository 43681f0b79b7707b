package wire

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Message is a JSON-RPC request, notification or response.
type Message struct {
	// ID is nil for a notification.
	ID jsontext.Value
	// Method is empty for a response.
	Method string
	Params Object
	// Result is a response's result, whole, and Fields are its members if it is an object.
	Result jsontext.Value
	Fields Object
	Error  *Error

	frame Frame
	// batch marks a Result that is an array of whole messages.
	batch bool
}

// ErrInvalid marks valid JSON that is no JSON-RPC message.
var ErrInvalid = errors.New("not a JSON-RPC message")

// Parse splits the message in frame, and takes the frame over. On an error the
// message holds what came before the fault, which may include its id.
func Parse(frame Frame) (*Message, error) {
	// One allocation holds the message and the members of most.
	parsed := &struct {
		Message
		members [4]Member
	}{Message: Message{frame: frame}}
	s := scan(frame.Bytes)
	defer s.close()
	return &parsed.Message, parsed.read(s, parsed.members[:0])
}

func (m *Message) read(s *scanner, spare Object) error {
	if kind := s.PeekKind(); kind != '{' && jsontext.Value(s.input).IsValid(Lenient) {
		return fmt.Errorf("%w: expected an object", ErrInvalid)
	}
	if err := s.open('{', "an object"); err != nil {
		return err
	}
	var room [4]Member
	envelope := Object(room[:0])
	for s.PeekKind() != '}' {
		key, err := s.value()
		if err != nil {
			return err
		}
		member := Member{Name: unquote(key)}
		if name := string(member.Name); (name == "params" || name == "result") && s.PeekKind() == '{' {
			start := int(s.InputOffset())
			members, err := s.object(spare)
			if err != nil {
				return err
			}
			spare, member.Value = nil, bytes.TrimLeft(s.input[start:s.InputOffset()], ": \t\r\n")
			if name == "params" {
				m.Params = members
			} else {
				m.Fields = members
			}
		} else if member.Value, err = s.value(); err != nil {
			return err
		} else if kind := member.Value.Kind(); name == "id" && (kind == '"' || kind == '0') {
			m.ID = member.Value
		}
		envelope = append(envelope, member)
	}
	if _, err := s.ReadToken(); err != nil {
		return err
	}
	if err := s.end(); err != nil {
		return err
	}
	if err := m.adopt(envelope); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return nil
}

func (m *Message) adopt(envelope Object) error {
	m.Method, m.Result = envelope.Text("method"), envelope.Get("result")
	if envelope.Has("error") {
		m.Error, m.Result, m.Fields = parseError(envelope.Get("error")), nil, nil
	}
	switch {
	case string(envelope.Get("jsonrpc")) != `"2.0"`:
		return errors.New(`"jsonrpc" must be "2.0"`)
	case m.Method == "" && m.Result == nil && m.Error == nil:
		return errors.New("it has no method, result or error")
	case m.Method != "" && (m.Result != nil || m.Error != nil):
		return errors.New("it is both a request and a response")
	case m.Method != "" && m.ID == nil && envelope.Get("id") != nil:
		return errors.New("an id must be a string or a number")
	case m.Params == nil && envelope.Has("params"):
		return errors.New("params must be an object")
	}
	if err := envelope.CheckUnique(); err != nil {
		return err
	}
	return m.Params.CheckUnique()
}

// IsRequest reports whether the message awaits a response.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// SetFields replaces the result with an edited one.
func (m *Message) SetFields(fields Object) { m.Fields, m.Result = fields, fields.JSON() }

// Release recycles the bytes that the message was parsed from. Nothing taken from
// it may be used afterwards. Calling it is optional; it spares the collector on large messages.
func (m *Message) Release() {
	if m != nil {
		m.frame.Release()
	}
}

// Size is about the length of the encoded message.
func (m *Message) Size() int { return 64 + len(m.ID) + len(m.Method) + m.Params.size() + len(m.Result) }

// JSON encodes the message.
func (m *Message) JSON() []byte { return m.AppendTo(make([]byte, 0, m.Size())) }

// AppendTo appends the encoded message to b.
func (m *Message) AppendTo(b []byte) []byte {
	head, payload, tail := m.Parts(b)
	return append(append(head, payload...), tail...)
}

// Parts encodes the message in three parts, the first appended to b, so that a large result can be written from where it lies.
func (m *Message) Parts(b []byte) (head, payload, tail []byte) {
	if m.batch {
		return b, m.Result, nil
	}
	return m.appendHead(b), m.Result, closeBrace
}

var closeBrace = []byte("}")

// Batch joins responses into one message, leaving out the nil ones. It is nil if none is left.
func Batch(responses []*Message) *Message {
	var items []jsontext.Value
	for _, response := range responses {
		if response != nil {
			items = append(items, response.JSON())
		}
	}
	if items == nil {
		return nil
	}
	return &Message{Result: Array(items), batch: true}
}

func (m *Message) appendHead(b []byte) []byte {
	b = append(b, `{"jsonrpc":"2.0"`...)
	if m.ID != nil {
		b = append(append(b, `,"id":`...), m.ID...)
	}
	switch {
	case m.Method != "":
		b, _ = jsontext.AppendQuote(append(b, `,"method":`...), m.Method) // Invalid UTF-8 is replaced.
		if m.Params != nil {
			b = m.Params.AppendTo(append(b, `,"params":`...))
		}
		return b
	case m.Error != nil:
		return append(append(b, `,"error":`...), m.Error.JSON()...)
	}
	return append(b, `,"result":`...)
}

// AppendLine appends the message and a newline. Line breaks between its tokens become spaces.
func (m *Message) AppendLine(b []byte) []byte {
	start := len(b)
	b = m.AppendTo(slices.Grow(b, m.Size()))
	Flatten(b[start:])
	return append(b, '\n')
}

// Flatten turns the line breaks between the tokens of a JSON text into spaces, in place.
func Flatten(text []byte) {
	for _, lineBreak := range []byte{'\n', '\r'} {
		for rest := text; ; {
			i := bytes.IndexByte(rest, lineBreak)
			if i < 0 {
				break
			}
			rest[i], rest = ' ', rest[i+1:]
		}
	}
}

// IsBatch reports whether data is a JSON array, as MCP 2025-03-26 allows for several messages.
func IsBatch(data []byte) bool { return jsontext.Value(data).Kind() == '[' }

// SalvageID finds the id of a message that is too large or too broken to parse,
// so that only its own call fails. SDKs put the id before or after the payload.
func SalvageID(head, tail []byte) jsontext.Value {
	envelope := head[:min(len(head), 64)]
	if !bytes.HasPrefix(head, []byte("{")) || !slices.ContainsFunc([]string{`"jsonrpc"`, `"result"`, `"method"`},
		func(key string) bool { return bytes.Contains(envelope, []byte(key)) }) {
		return nil
	}
	if m, _ := Parse(Frame{Bytes: head}); m.ID != nil {
		return m.ID
	}
	if i := bytes.LastIndex(tail, []byte(`"id"`)); i >= 0 {
		m, err := Parse(Frame{Bytes: append([]byte("{"), tail[i:]...)})
		if err == nil || errors.Is(err, ErrInvalid) {
			return m.ID
		}
	}
	return nil
}
