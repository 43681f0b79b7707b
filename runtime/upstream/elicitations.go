package upstream

import (
	"slices"
	"sync"

	"github.com/openclaw-go/openclaw-mcp/runtime/bounded"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// MaxElicitations bounds the URL elicitations of one connection that await their completion.
// The oldest is forgotten first.
const MaxElicitations = 256

// elicitations remembers which agent each URL elicitation went to.
// The user finishes at the URL long after the call has ended, and only that agent may be told of it.
type elicitations struct {
	mu      sync.Mutex
	waiting []elicitation
}

type elicitation struct {
	id   string
	peer Peer
}

// add remembers the elicitation with these params, if it has an id.
func (e *elicitations) add(params wire.Object, peer Peer) {
	id := params.Text("elicitationId")
	if id == "" || peer == nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.waiting = bounded.Append(e.waiting, elicitation{id: id, peer: peer}, MaxElicitations)
}

// complete passes a notifications/elicitation/complete to the agents that wait for it, and forgets them.
func (e *elicitations) complete(m *wire.Message) {
	id := m.Params.Text("elicitationId")
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, waiting := range e.waiting {
		if waiting.id == id {
			waiting.peer.Post(m)
		}
	}
	e.waiting = slices.DeleteFunc(e.waiting, func(waiting elicitation) bool { return waiting.id == id })
}
