// Package tools is the pool as an MCP server, of any protocol revision, over streamable HTTP or a stream of lines.
package tools

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/inflight"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

const (
	// announceDelay gathers the changes of one edit into one notification.
	announceDelay = 10 * time.Millisecond
	sweepInterval = time.Minute
)

// errDrained ends the sessions once every request that was admitted has been answered.
var errDrained = errors.New("the controller has shut down; no request that is still unanswered has run")

// Access says who an agent is and what it is shown.
type Access struct {
	Caller policy.Caller
	// Scope is empty for the pool, or names the one server that is shown under its own names.
	Scope string
	// Search offers a tool search and a generic call in place of the tools.
	Search bool
	// Revoked, if set, ends the agent's session and streams when it is closed.
	Revoked <-chan struct{}
}

// Options configure a Bridge.
type Options struct {
	Pool    *pool.Pool
	Version string
	// Overdue ends when a shutdown has waited long enough for the calls in flight.
	Overdue context.Context // It is the process's deadline, not a request's.
}

// Bridge is the controller that serves agents.
type Bridge struct {
	Options
	requests *inflight.Counter
	sessions sessionTable
	parked   parkingLot
	// lastSession numbers the sessions, and streams counts those on a stream of lines.
	lastSession atomic.Uint64
	streams     atomic.Int64
	// life ends once the calls have drained, and with it every session.
	life context.Context // It is the bridge's lifetime, not a request's.
	end  context.CancelCauseFunc
	// flushing counts the streams of lines, whose last replies a shutdown waits for.
	flushing *inflight.Counter

	mu        sync.Mutex
	listeners map[*listener]struct{}
}

// New returns a Bridge, which serves at once.
func New(options Options) *Bridge {
	b := &Bridge{Options: options, requests: inflight.New(), flushing: inflight.New(), listeners: map[*listener]struct{}{}}
	b.life, b.end = context.WithCancelCause(context.Background())
	return b
}

// Start tells agents of changes until ctx ends. It then finishes the calls in flight and ends every session.
func (b *Bridge) Start(ctx context.Context) error {
	for changed, sweep := b.Pool.Changed(), time.Tick(sweepInterval); ; {
		select {
		case <-changed:
			time.Sleep(announceDelay)
			changed = b.Pool.Changed()
			b.announce()
		case now := <-sweep:
			b.sessions.expire(now.Add(-SessionIdleTTL))
		case <-ctx.Done():
			b.requests.Drain(b.Overdue)
			b.end(cmp.Or(b.Overdue.Err(), errDrained))
			b.flushing.Drain(b.Overdue)
			return nil
		}
	}
}

// Clients counts the agents that have a session, over HTTP and over streams.
func (b *Bridge) Clients() (http, streams int) { return b.sessions.len(), int(b.streams.Load()) }

func (b *Bridge) announce() {
	b.mu.Lock()
	listeners := slices.Collect(maps.Keys(b.listeners))
	b.mu.Unlock()
	for _, l := range listeners {
		l.compare(b.fingerprint(l.Call))
	}
}

func (b *Bridge) fingerprint(who pool.Call) pool.Fingerprint {
	view, _, err := b.Pool.ViewOf(&who)
	if err != nil {
		return pool.Fingerprint{}
	}
	return view.Fingerprint(who.Scope)
}
