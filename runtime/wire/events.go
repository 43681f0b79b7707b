package wire

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"
)

// Event is one server-sent event.
type Event struct {
	// Type is empty or "message" for a JSON-RPC message.
	Type string
	Data Frame
}

// EventReader reads a text/event-stream. Attach must be called before Next.
type EventReader struct {
	// LastID is the id of the last complete event that had one. A client resumes the stream from it.
	LastID string
	// Retry is how long the server wants a client to wait before it reconnects, or zero.
	Retry time.Duration

	lines *LineReader
}

// Attach makes the reader go on with a new stream. LastID and Retry are kept.
func (r *EventReader) Attach(stream io.Reader) {
	r.lines = NewLineReader(stream, MaxMessage+len("data: "))
}

// Next returns the next event that has data. After a *TooLargeError reading can go on.
func (r *EventReader) Next() (Event, error) {
	for {
		event, err := r.readEvent()
		if err != nil || len(event.Data.Bytes) > 0 {
			return event, err
		}
	}
}

// readEvent reads fields up to the blank line that ends an event.
func (r *EventReader) readEvent() (Event, error) {
	var event Event
	id := r.LastID
	for {
		line, err := r.lines.Next()
		if err != nil {
			if tooLarge, ok := errors.AsType[*TooLargeError](err); ok {
				// Head must begin with the message, and not with the name of its field.
				tooLarge.Head = bytes.TrimSpace(bytes.TrimPrefix(tooLarge.Head, []byte("data:")))
			}
			return Event{}, err
		}
		if len(line.Bytes) == 0 {
			r.LastID = id
			return event, nil
		}

		field, value, _ := bytes.Cut(line.Bytes, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			event.Type = string(value)
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				r.Retry = time.Duration(ms) * time.Millisecond
			}
		case "data":
			if err := event.addData(Frame{Bytes: value, pooled: line.pooled}); err != nil {
				return Event{}, err
			}
		}
	}
}

// addData adds the value of a data field. The first is taken over without a copy, and further ones join it as lines.
func (e *Event) addData(value Frame) error {
	if e.Data.Bytes == nil {
		e.Data = value
		return nil
	}
	e.Data.Bytes = append(e.Data.Bytes, '\n')
	e.Data.Bytes = append(e.Data.Bytes, value.Bytes...)
	if len(e.Data.Bytes) > MaxMessage {
		return &TooLargeError{Limit: MaxMessage, Head: e.Data.Bytes[:salvageLength]}
	}
	return nil
}

// AppendEvent appends a message as one server-sent event.
func AppendEvent(b []byte, m *Message) []byte {
	b = append(b, "event: message\ndata: "...)
	b = m.AppendLine(b)
	return append(b, '\n')
}
