package wire

import (
	"bytes"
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

// EventReader reads a text/event-stream.
type EventReader struct {
	// LastID and Retry are the latest values of those fields, which a reconnect needs.
	LastID string
	Retry  time.Duration

	lines *LineReader
}

// Attach makes the reader go on with a new stream.
func (r *EventReader) Attach(stream io.Reader) {
	r.lines = NewLineReader(stream, MaxMessage+len("data: "))
}

// Next returns the next event that has data. After a *TooLargeError reading can go on.
func (r *EventReader) Next() (Event, error) {
	var event Event
	for id := r.LastID; ; {
		line, err := r.lines.Next()
		if tooLarge, ok := err.(*TooLargeError); ok { //nolint:errorlint // LineReader returns it bare.
			tooLarge.Head = bytes.TrimSpace(bytes.TrimPrefix(tooLarge.Head, []byte("data:")))
		}
		if err != nil {
			return Event{}, err
		}
		if len(line.Bytes) == 0 {
			if r.LastID = id; len(event.Data.Bytes) > 0 {
				return event, nil
			}
			event = Event{}
			continue
		}
		field, value, _ := bytes.Cut(line.Bytes, []byte(":"))
		line.Bytes = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			event.Type = string(line.Bytes)
		case "id":
			id = string(line.Bytes)
		case "retry":
			if ms, err := strconv.ParseUint(string(line.Bytes), 10, 31); err == nil {
				r.Retry = time.Duration(ms) * time.Millisecond
			}
		case "data":
			if event.Data.Bytes == nil {
				event.Data = line
			} else if event.Data.Bytes = append(append(event.Data.Bytes, '\n'), line.Bytes...); len(event.Data.Bytes) > MaxMessage {
				return Event{}, &TooLargeError{Limit: MaxMessage, Head: event.Data.Bytes[:salvage]}
			}
		}
	}
}

// AppendEvent appends a message as one server-sent event.
func AppendEvent(b []byte, m *Message) []byte {
	return append(m.AppendLine(append(b, "event: message\ndata: "...)), '\n')
}
