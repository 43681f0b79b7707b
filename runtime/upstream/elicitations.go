package upstream

import (
	"slices"
	"sync"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxElicitations bounds the URL elicitations of one connection that await their completion. The oldest is forgotten first.
	MaxElicitations = 256
	// codeElicitationRequired is the error by which a server of 2025-11-25 sends the user to a URL.
	codeElicitationRequired = -32042
)

// elicitations remembers who was sent to each URL. The user is done there long after the call, and only that agent may be told.
type elicitations struct {
	mu      sync.Mutex
	waiting []elicitation
}

type elicitation struct {
	id   string
	peer Peer
}

// open notes the params of an elicitation, if they have an id.
func (e *elicitations) open(params wire.Object, peer Peer) {
	if id := params.Text("elicitationId"); id != "" && peer != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.waiting = append(e.waiting[max(0, len(e.waiting)+1-MaxElicitations):], elicitation{id, peer})
	}
}

// complete passes on notifications/elicitation/complete.
func (e *elicitations) complete(m *wire.Message) {
	id := m.Params.Text("elicitationId")
	e.mu.Lock()
	defer e.mu.Unlock()
	e.waiting = slices.DeleteFunc(e.waiting, func(w elicitation) bool {
		if w.id == id {
			w.peer.Post(m)
		}
		return w.id == id
	})
}
