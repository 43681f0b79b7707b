package pool

import (
	"context"
	"fmt"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// MaxInstances bounds the agents that have their own connection to one server.
const MaxInstances = 64

// PerSession makes the connections of a server with sharing: "session".
type PerSession struct {
	// Target is what they connect to. Those to another target are drained.
	Target *upstream.Target
	// Dial completes the options and connects.
	Dial func(ctx context.Context, options upstream.Options) (*upstream.Conn, error)
	// IdleTTL ends a connection that has had no call for so long. Zero means never.
	IdleTTL time.Duration
}

// owner is whom a connection belongs to: an MCP session or, where there is none, a caller's session key.
// The zero owner is everyone.
type owner struct {
	session                      uint64
	principal, agent, sessionKey string
}

func ownerOf(call *Call) owner {
	if call.Agent.Session != 0 {
		return owner{session: call.Agent.Session}
	}
	return owner{principal: "@" + call.Caller.Principal, agent: call.Caller.Agent, sessionKey: call.Caller.SessionKey}
}

// instance is one agent's own connection.
type instance struct {
	owner  owner
	target *upstream.Target
	// ready is closed once conn or err is set, and retire ends the instance.
	ready  chan struct{}
	conn   *upstream.Conn
	err    error
	retire context.CancelFunc

	// server.mu guards these.
	users int
	idle  *time.Timer
}

func noRelease() {}

// connection returns the connection that a call should use. If there is none, it waits for a change and returns errRebound.
func (s *server) connection(ctx context.Context, b *bound, call *Call, deadline time.Time) (*upstream.Conn, func(), error) {
	switch {
	case b.shelf == nil:
		return nil, nil, errRebound
	case b.PerSession != nil:
		return s.ownConnection(ctx, b, call, deadline)
	case b.Conn != nil && b.Conn.Err() == nil:
		return b.Conn, noRelease, nil
	}
	s.pool.options.Wake(s.name)
	return nil, nil, s.await(ctx, b, b.replaced, deadline)
}

func (s *server) await(ctx context.Context, b *bound, change <-chan struct{}, deadline time.Time) error {
	select {
	case <-change:
		return errRebound
	case <-time.After(time.Until(deadline)):
		return s.unavailable(b)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *server) unavailable(b *bound) error {
	message := fmt.Sprintf("server %q is unavailable, and the call was not sent", s.name)
	if b.Why != "" {
		message += ": " + b.Why
	}
	return &Error{Unavailable, message}
}

func (s *server) ownConnection(ctx context.Context, b *bound, call *Call, deadline time.Time) (*upstream.Conn, func(), error) {
	s.mu.Lock()
	if s.bound.Load() != b {
		s.mu.Unlock()
		return nil, nil, errRebound
	}
	i := s.instances[ownerOf(call)]
	if i == nil {
		if len(s.instances) >= MaxInstances {
			s.mu.Unlock()
			return nil, nil, &Error{Overloaded, fmt.Sprintf("%d agents already have their own connection to server %q", MaxInstances, s.name)}
		}
		i = s.startInstance(b.PerSession, call)
	}
	i.users++
	s.mu.Unlock()

	release := func() { s.releaseInstance(i, b.PerSession.IdleTTL) }
	err := s.await(ctx, b, i.ready, deadline)
	if err == errRebound { //nolint:errorlint // await returns it bare.
		if i.err == nil && i.conn.Err() == nil {
			return i.conn, func() {
				s.noteOversized(i.conn)
				release()
			}, nil
		}
		s.endInstances(func(other *instance) bool { return other == i })
		if i.err != nil {
			err = &Error{Unavailable, fmt.Sprintf("server %q could not be started for this session; see its logs", s.name)}
		}
	}
	release()
	return nil, nil, err
}

// startInstance connects in the background. The caller holds s.mu.
func (s *server) startInstance(per *PerSession, call *Call) *instance {
	life, retire := context.WithCancel(s.pool.life)
	i := &instance{owner: ownerOf(call), target: per.Target, ready: make(chan struct{}), retire: retire}
	s.instances[i.owner] = i
	agent := call.Agent
	agent.Capabilities, _ = wire.ParseObject(agent.Capabilities.JSON()) // They may lie in the request's buffer.
	s.pool.tasks.Go(func() { s.runInstance(life, i, per, &agent) })
	return i
}

// runInstance connects, and keeps the owner's lists current until life or the connection ends.
func (s *server) runInstance(life context.Context, i *instance, per *PerSession, agent *upstream.Agent) {
	changed := make(chan struct{}, 1)
	i.conn, i.err = per.Dial(life, upstream.Options{
		Owner:  agent,
		Notify: func(m *wire.Message) { s.relay(i.owner, m) },
		Changed: func() {
			select {
			case changed <- struct{}{}:
			default:
			}
		},
	})
	if close(i.ready); i.err != nil {
		return
	}
	s.rewatch(i.owner, i.conn)
	for life.Err() == nil && i.conn.Err() == nil {
		s.follow(i, i.conn.Catalog())
		select {
		case <-changed:
		case <-life.Done():
		case <-i.conn.Down():
		}
	}
	s.follow(i, nil)
	s.endInstances(func(other *instance) bool { return other == i })
	i.conn.Drain(s.pool.life)
}

// noteOversized keeps for status what an instance, which status does not see, has refused.
func (s *server) noteOversized(conn *upstream.Conn) {
	if text := conn.Oversized(); text != "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.oversized = text
	}
}

func (s *server) releaseInstance(i *instance, ttl time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i.users--; i.idle != nil {
		i.idle.Stop()
	}
	if i.users == 0 && ttl > 0 && s.instances[i.owner] == i {
		i.idle = time.AfterFunc(ttl, func() {
			s.endInstances(func(other *instance) bool { return other == i && i.users == 0 })
		})
	}
}

func (s *server) endInstances(chosen func(*instance) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, i := range s.instances {
		if chosen(i) {
			delete(s.instances, key)
			if i.retire(); i.idle != nil {
				i.idle.Stop()
			}
		}
	}
}

// liveConnection returns the connection that an owner has now, if any. It starts none.
func (s *server) liveConnection(of owner) *upstream.Conn {
	conn := s.bound.Load().Conn
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := s.instances[of]; i != nil {
		select {
		case <-i.ready:
			conn = i.conn
		default:
		}
	}
	if conn == nil || conn.Err() != nil {
		return nil
	}
	return conn
}

// EndSession stops the servers that an MCP session had to itself.
func (p *Pool) EndSession(session uint64) {
	for _, sec := range p.snapshot().sections {
		sec.server.endInstances(func(i *instance) bool { return i.owner.session == session })
	}
}

// RootsChanged tells the servers that an MCP session has to itself to ask for its roots again.
func (p *Pool) RootsChanged(session uint64) {
	for _, sec := range p.snapshot().sections {
		if conn := sec.server.liveConnection(owner{session: session}); conn != nil && conn.Target().Launch.PerSession {
			conn.RootsChanged()
		}
	}
}
