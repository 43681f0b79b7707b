package tools

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// MaxInFlight bounds the unanswered requests of one session.
const MaxInFlight = 1024

var errSessionEnded = errors.New("the agent's session has ended")

// sink carries messages to an agent, and reports whether it could.
type sink interface {
	send(m *wire.Message) bool
}

// session is one agent. An HTTP request that belongs to no session has one to itself, whose id is zero.
type session struct {
	Access
	bridge *Bridge
	id     uint64
	// standalone carries what belongs to no request, and life ends with the session. Both are nil when id is zero.
	standalone sink
	life       context.Context // It is the session's lifetime, not a request's.
	end        context.CancelFunc

	mu sync.Mutex
	// These are what a legacy agent has said of itself.
	capabilities wire.Object
	logLevel     string
	listener     *listener
	// running cancels each request in progress, by its id.
	running map[string]context.CancelFunc
	// asked holds our requests to the agent.
	asked     map[string]chan *wire.Message
	lastAsked uint64
}

// newSession starts a session that lasts until its end is called, its access is revoked or the bridge stops.
func (b *Bridge) newSession(access Access, standalone sink) *session {
	s := &session{
		Access: access, bridge: b, id: b.lastSession.Add(1), standalone: standalone,
		running: map[string]context.CancelFunc{}, asked: map[string]chan *wire.Message{},
	}
	s.life, s.end = context.WithCancel(b.life)
	go func() {
		select {
		case <-s.life.Done():
		case <-s.Revoked:
			s.end()
		}
		s.mu.Lock()
		for _, cancel := range s.running {
			cancel()
		}
		s.mu.Unlock()
		b.Pool.EndSession(s.id)
	}()
	return s
}

// begin makes a request cancellable by its id. The returned function must be called when it is answered.
func (s *session) begin(ctx context.Context, id jsontext.Value) (context.Context, func(), *wire.Error) {
	if s.id == 0 {
		return ctx, func() {}, nil
	}
	key := string(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.running) >= MaxInFlight {
		return nil, nil, wire.Errorf(wire.CodeInternalError, "%d requests of this session are unanswered; wait for some", MaxInFlight)
	}
	if s.running[key] != nil {
		return ctx, func() {}, nil // A repeated id is served, but cannot be told apart to cancel it.
	}
	ctx, cancel := context.WithCancel(ctx)
	s.running[key] = cancel
	return ctx, func() {
		s.mu.Lock()
		delete(s.running, key)
		s.mu.Unlock()
		cancel()
	}, nil
}

// hear takes in a notification or a response from the agent.
func (s *session) hear(m *wire.Message) {
	if m.Method == "notifications/roots/list_changed" && s.id != 0 {
		s.bridge.Pool.RootsChanged(s.id)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.running[string(m.Params.Get("requestId"))]; cancel != nil && m.Method == "notifications/cancelled" {
		cancel()
	}
	if answer := s.asked[string(m.ID)]; answer != nil && m.Method == "" {
		delete(s.asked, string(m.ID))
		answer <- m
	}
}

// peer reaches the agent along the stream of one of its requests, and on the session's own once that has closed.
type peer struct {
	session *session
	out     sink
	modern  bool
}

var _ upstream.Peer = (*peer)(nil)

func (p *peer) Notify(m *wire.Message) { p.deliver(m) }

func (p *peer) Post(m *wire.Message) {
	if p.session.id != 0 && !p.modern {
		p.session.standalone.send(m)
	}
}

func (p *peer) deliver(m *wire.Message) bool {
	return p.out.send(m) || p.session.id != 0 && p.session.standalone.send(m)
}

// Ask sends a request to a legacy agent.
func (p *peer) Ask(ctx context.Context, method string, params wire.Object) (*wire.Message, error) {
	s, answer := p.session, make(chan *wire.Message, 1)
	if s.id == 0 {
		return nil, errSessionEnded
	}
	if params.Text("mode") == "url" && !params.Has("elicitationId") {
		params = params.With("elicitationId", wire.Quote(rand.Text())) // Only 2025-11-25 has it, and requires it.
	}
	s.mu.Lock()
	s.lastAsked++
	id := jsontext.Value(strconv.AppendUint(nil, s.lastAsked, 10))
	s.asked[string(id)] = answer
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.asked, string(id))
	}()

	if !p.deliver(&wire.Message{ID: id, Method: method, Params: params}) {
		return nil, errSessionEnded
	}
	select {
	case response := <-answer:
		return response, nil
	case <-s.life.Done():
		return nil, errSessionEnded
	case <-ctx.Done():
		p.deliver(&wire.Message{Method: "notifications/cancelled", Params: wire.Object{}.With("requestId", id)})
		return nil, context.Cause(ctx)
	}
}
