package tools

import (
	"slices"
	"sync"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxOutbox bounds the bytes of the messages that wait for an agent that has a stream open.
	MaxOutbox = 4 << 20
	// MaxUnattendedOutbox bounds them while it has none. Many agents never open one.
	MaxUnattendedOutbox = 256 << 10
)

// outbox holds the messages that belong to no request, until a stream takes them.
type outbox struct {
	// filled holds a token while there may be messages to take.
	filled chan struct{}

	// mu guards the fields below.
	mu       sync.Mutex
	messages []*wire.Message
	size     int
	readers  int
}

func newOutbox() *outbox { return &outbox{filled: make(chan struct{}, 1)} }

// attachReader raises the outbox's bound until detach is called.
func (o *outbox) attachReader() (detach func()) {
	o.countReaders(1)
	return func() { o.countReaders(-1) }
}

func (o *outbox) countReaders(change int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.readers += change
}

// put adds a message without ever waiting.
func (o *outbox) put(m *wire.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	limit := MaxUnattendedOutbox
	if o.readers > 0 {
		limit = MaxOutbox
	}
	if o.size+m.Size() > limit {
		// Making more room than is needed now keeps the cost for each message constant.
		o.shrinkTo(limit/2 - m.Size())
	}
	o.messages = append(o.messages, m)
	o.size += m.Size()
	select {
	case o.filled <- struct{}{}:
	default:
	}
}

// shrinkTo drops what the agent can best do without: first repeated notifications, then logs, and then anything.
// Within each kind the oldest go first. The caller holds o.mu.
func (o *outbox) shrinkTo(target int) {
	copies := map[string]int{}
	for _, m := range o.messages {
		copies[string(m.JSON())]++
	}
	o.drop(target, func(m *wire.Message) bool {
		text := string(m.JSON())
		copies[text]--
		return copies[text] > 0
	})
	o.drop(target, func(m *wire.Message) bool { return m.Method == "notifications/message" })
	o.drop(target, func(*wire.Message) bool { return true })
}

// drop removes expendable messages, from the oldest on, until the outbox is no larger than target.
func (o *outbox) drop(target int, expendable func(*wire.Message) bool) {
	o.messages = slices.DeleteFunc(o.messages, func(m *wire.Message) bool {
		if o.size <= target || !expendable(m) {
			return false
		}
		o.size -= m.Size()
		return true
	})
}

func (o *outbox) send(m *wire.Message) bool {
	o.put(m)
	return true
}

// take empties the outbox.
func (o *outbox) take() []*wire.Message {
	o.mu.Lock()
	defer o.mu.Unlock()
	messages := o.messages
	o.messages = nil
	o.size = 0
	return messages
}
