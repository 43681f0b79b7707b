package upstream

import (
	"slices"
	"sync"

	"github.com/openclaw-go/openclaw-mcp/runtime/bounded"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxElicitations bounds the URL elicitations of one connection that await their completion.
	// The oldest is forgotten first.
	MaxElicitations = 256
	// codeElicitationRequired is the error by which a server of 2025-11-25 sends the user to a URL.
	codeElicitationRequired = -32042
)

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

// addFromError remembers the elicitations in an error whose code is codeElicitationRequired.
func (e *elicitations) addFromError(failure *wire.Error, peer Peer) {
	data, _ := wire.ParseObject(failure.Data)
	for _, raw := range data.Array("elicitations") {
		params, _ := wire.ParseObject(raw)
		e.add(params, peer)
	}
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
