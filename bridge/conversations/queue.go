package conversations

import (
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxEvents bounds the events in the queue.
	MaxEvents = 1000
	// MaxQueueBytes bounds their size, though the newest is always kept.
	MaxQueueBytes = 32 << 20
	// MaxPollBytes bounds the events of one poll, beyond the first.
	MaxPollBytes = 4 << 20
)

type event struct {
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

// page is one reading of the queue.
type page struct {
	Events []jsontext.Value `json:"events"`
	Next   int64            `json:"next_cursor"`
	Gap    *gap             `json:"gap,omitzero"`
	// newest is the last cursor given out, and changed closes at the next.
	newest  int64
	changed <-chan struct{}
}

// queue holds the latest events. Reading consumes nothing.
type queue struct {
	mu      sync.Mutex // guards the fields below
	events  []event
	bytes   int
	newest  int64
	changed chan struct{}
}

func newQueue() *queue { return &queue{changed: make(chan struct{})} }

// push adds an event, whose fields are a struct.
func push[Fields any](q *queue, kind, sessionKey string, fields Fields) {
	members, _ := wire.ParseObject(wire.Encode(fields))
	q.mu.Lock()
	defer q.mu.Unlock()
	q.newest++
	encoded := slices.Concat(wire.Object{}.With("cursor", wire.Encode(q.newest)).With("type", wire.Quote(kind)), members).JSON()
	q.events, q.bytes = append(q.events, event{q.newest, sessionKey, encoded}), q.bytes+len(encoded)
	for len(q.events) > MaxEvents || q.bytes > MaxQueueBytes && len(q.events) > 1 {
		q.bytes -= len(q.events[0].encoded)
		q.events[0], q.events = event{}, q.events[1:]
	}
	close(q.changed)
	q.changed = make(chan struct{})
}

// read returns the events after a cursor: with a session key, only that session's messages.
// A cursor that was not yet given out, such as one from an earlier run of the bridge, gets only a gap.
func (q *queue) read(after int64, sessionKey string, limit int) page {
	q.mu.Lock()
	defer q.mu.Unlock()
	result := page{Next: after, newest: q.newest, changed: q.changed}
	oldest := q.newest - int64(len(q.events)) + 1
	if after < oldest-1 || after > q.newest {
		result.Gap, result.Next = &gap{after, oldest}, oldest-1
	}
	if after > q.newest {
		return result
	}
	size := 0
	for _, e := range q.events[result.Next+1-oldest:] {
		if sessionKey != "" && !strings.EqualFold(sessionKey, e.sessionKey) {
			continue
		}
		if size += len(e.encoded); len(result.Events) == limit || size > MaxPollBytes && len(result.Events) > 0 {
			break
		}
		result.Events, result.Next = append(result.Events, e.encoded), e.cursor
	}
	return result
}
