package conversations

import (
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/broadcast"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxEvents bounds the events in the queue.
	MaxEvents = 1000
	// MaxQueueBytes bounds their total size, but the newest event is kept whatever its size.
	MaxQueueBytes = 32 << 20
	// MaxPollBytes bounds the total size of the events of one poll, but the first is returned whatever its size.
	MaxPollBytes = 4 << 20
)

// event is one entry of the queue.
type event struct {
	// cursor numbers the events from 1, with no gaps.
	cursor int64
	// sessionKey is set for messages only.
	sessionKey string
	encoded    jsontext.Value
}

// gap tells a reader that events after its cursor are gone.
type gap struct {
	Requested int64 `json:"requested_after_cursor"`
	Oldest    int64 `json:"oldest_available_cursor"`
}

// page is the result of one read of the queue.
type page struct {
	Events []jsontext.Value `json:"events"`
	// Next is the cursor after which to read next time.
	Next int64 `json:"next_cursor"`
	Gap  *gap  `json:"gap,omitzero"`
	// newest is the cursor of the newest event in the queue at the time of the read.
	newest int64
}

// queue holds the latest events. Reading does not remove them. The zero value is an empty queue.
type queue struct {
	// pushed announces each new event.
	pushed broadcast.Signal

	mu     sync.Mutex // guards the fields below
	events []event
	// bytes is the total size of the events.
	bytes int
	// newest is the cursor that was assigned last.
	newest int64
}

// push adds an event, which is a JSON object of a cursor, a type and the fields of a struct.
func push[Fields any](q *queue, eventType, sessionKey string, fields Fields) {
	members, _ := wire.ParseObject(wire.Encode(fields))
	q.mu.Lock()
	defer q.mu.Unlock()
	q.newest++
	header := wire.Object{}.With("cursor", wire.Encode(q.newest)).With("type", wire.Quote(eventType))
	encoded := slices.Concat(header, members).JSON()
	q.events = append(q.events, event{
		cursor:     q.newest,
		sessionKey: sessionKey,
		encoded:    encoded,
	})
	q.bytes += len(encoded)
	q.trim()
	q.pushed.Notify()
}

// trim drops the oldest events until the queue is within its limits or has one event left. The caller holds mu.
func (q *queue) trim() {
	for len(q.events) > 1 && (len(q.events) > MaxEvents || q.bytes > MaxQueueBytes) {
		q.bytes -= len(q.events[0].encoded)
		// The slot stays in the backing array, where it must not keep the event's bytes alive.
		q.events[0] = event{}
		q.events = q.events[1:]
	}
}

// read returns at most limit events that follow a cursor. With a session key, it returns only that session's messages.
// A cursor that has not been assigned yet, such as one from an earlier run of the bridge, gets a gap and no events.
func (q *queue) read(after int64, sessionKey string, limit int) page {
	q.mu.Lock()
	defer q.mu.Unlock()
	result := page{Next: after, newest: q.newest}
	oldest := q.newest - int64(len(q.events)) + 1
	missedEvents := after < oldest-1
	unknownCursor := after > q.newest
	if missedEvents || unknownCursor {
		result.Gap = &gap{Requested: after, Oldest: oldest}
		result.Next = oldest - 1
	}
	if unknownCursor {
		return result
	}

	first := result.Next + 1 - oldest
	size := 0
	for _, e := range q.events[first:] {
		if sessionKey != "" && !strings.EqualFold(sessionKey, e.sessionKey) {
			continue
		}
		size += len(e.encoded)
		tooLarge := size > MaxPollBytes && len(result.Events) > 0
		if tooLarge || len(result.Events) == limit {
			break
		}
		result.Events = append(result.Events, e.encoded)
		result.Next = e.cursor
	}
	return result
}
