package pool

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
)

const (
	// PauseAfter is how many protocol failures in a row pause a server.
	PauseAfter = 5
	// PauseFor is how long it then gets no calls.
	PauseFor = 5 * time.Second
)

// server is what lasts across the bindings of one name.
type server struct {
	pool  *Pool
	name  string
	bound atomic.Pointer[bound]

	// active counts the calls that are waiting or in flight. The times are in Unix nanoseconds.
	active      atomic.Int32
	lastUsed    atomic.Int64
	failures    atomic.Int32
	pausedUntil atomic.Int64

	mu        sync.Mutex
	instances map[owner]*instance
	oversized string
	watchers  map[watchKey]map[*Watcher]struct{}
}

// bound is a Binding with what is derived from it. A removed server's has no shelf.
type bound struct {
	Binding
	shelf    *shelf
	limiter  *limiter
	replaced chan struct{}
}

func newServer(p *Pool, name string) *server {
	s := &server{pool: p, name: name, instances: map[owner]*instance{}, watchers: map[watchKey]map[*Watcher]struct{}{}}
	s.bound.Store(&bound{replaced: make(chan struct{})})
	return s
}

func (s *server) rebound(old, next *bound) {
	if next.Conn != nil && next.Conn != old.Conn {
		s.failures.Store(0)
		s.pausedUntil.Store(0)
		s.rewatch(owner{}, next.Conn)
	}
	s.endInstances(func(i *instance) bool { return next.PerSession == nil || i.target != next.PerSession.Target })
	close(old.replaced)
}

// Usage is what the reconciler needs to know of a server's callers.
type Usage struct {
	// Busy means that a call is waiting or in flight, or that an agent watches a resource.
	Busy     bool
	LastUsed time.Time
	// PausedUntil is in the past unless repeated protocol failures have paused the server.
	PausedUntil time.Time
	// Oversized describes the last reply that an agent's own connection refused for its size, if any.
	Oversized string
}

// Usage reports on one server.
func (p *Pool) Usage(name string) Usage {
	s := p.server(name)
	if s == nil {
		return Usage{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return Usage{
		Busy: s.active.Load() > 0 || len(s.watchers) > 0, Oversized: s.oversized,
		LastUsed: time.Unix(0, s.lastUsed.Load()), PausedUntil: time.Unix(0, s.pausedUntil.Load()),
	}
}

// judge counts protocol failures. A tool's own error, a timeout and a cancellation say nothing about the server.
func (s *server) judge(err error) {
	if err == nil && s.failures.Load() != 0 {
		s.failures.Store(0)
	} else if err != nil && upstream.FateOf(err) == upstream.Garbled && s.failures.Add(1) >= PauseAfter {
		s.pausedUntil.Store(time.Now().Add(PauseFor).UnixNano())
		s.pool.options.Wake(s.name)
	}
}
