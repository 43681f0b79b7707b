package proxy

import (
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/tools"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// batch gathers the replies to a JSON-RPC batch.
// Its requests are sent one by one, since a restart of the controller can affect each in a different way.
type batch struct {
	mu sync.Mutex
	// missing counts the requests that have been neither answered nor cancelled.
	missing int
	replies []jsontext.Value
}

// handleAgentBatch passes on the messages of a batch.
// A batch that is not valid is passed on whole, and the controller says what is wrong with it.
func (r *relay) handleAgentBatch(frame wire.Frame) {
	items, err := wire.ParseArray(frame.Bytes)
	if err != nil || len(items) == 0 || len(items) > tools.MaxBatch {
		r.handleAgentMessage(invalidMessage(frame), nil)
		return
	}
	// All the requests are counted before any is sent, so that an early reply cannot complete the batch.
	b := new(batch)
	members := make([]*message, len(items))
	for i, item := range items {
		if wire.IsBatch(item) {
			// A nested array is an invalid request, but on a line of its own it would be taken for a batch.
			item = jsontext.Value("null")
		}
		members[i] = parseMessage(wire.Frame{Bytes: item})
		if members[i].expectsReply() {
			b.missing++
		}
	}
	for _, m := range members {
		r.handleAgentMessage(m, b)
	}
}

// add takes one reply, or nil for a cancelled request.
// The last call returns all the replies as one message, if there are any. Every other call returns nil.
func (b *batch) add(reply *message) *message {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.missing--
	if reply != nil {
		b.replies = append(b.replies, reply.frame.Bytes)
	}
	if b.missing > 0 || b.replies == nil {
		return nil
	}
	return &message{frame: wire.Frame{Bytes: wire.Array(b.replies)}}
}
