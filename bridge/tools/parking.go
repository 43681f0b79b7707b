package tools

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

const (
	// MaxParked bounds the calls that wait for a modern agent's input.
	MaxParked = 1024
	// ParkedTTL bounds how long each may.
	ParkedTTL = 10 * time.Minute
	// statePrefix marks a requestState as ours. Any other belongs to a modern server, and is passed on.
	statePrefix = "openclaw."
)

var errCallEnded = errors.New("the agent's call has ended")

func canBeAsked(capabilities wire.Object) bool {
	return capabilities.Has("elicitation") || capabilities.Has("sampling") || capabilities.Has("roots")
}

// parkedCall lets a legacy server ask a modern agent for input. The call runs on by itself; when
// the server asks, the agent's request ends with input_required, and its retry takes the call up again.
type parkedCall struct {
	// owner is what a retry must match.
	owner     parkedOwner
	questions chan question
	done      chan *wire.Message
	life      context.Context // It is the call's lifetime, which spans requests.
	cancel    context.CancelFunc

	// These belong to the request that is attached, or to the lot in between.
	open   question
	asked  int
	expiry *time.Timer

	mu sync.Mutex
	// out and token are those of the attached request. out is nil in between.
	out   sink
	token jsontext.Value
}

type parkedOwner struct {
	caller              policy.Caller
	scope, method, name string
}

type question struct {
	method string
	params wire.Object
	answer chan jsontext.Value
}

func (r *request) forwardParking(ctx context.Context) *wire.Message {
	name, _ := wire.NameOf(&wire.Message{Method: r.method, Params: r.params})
	owner, state := parkedOwner{r.Caller, r.Scope, r.method, name}, r.params.Text("requestState")
	r.kept = true
	if !strings.HasPrefix(state, statePrefix) {
		p := &parkedCall{owner: owner, questions: make(chan question), done: make(chan *wire.Message, 1)}
		p.life, p.cancel = context.WithCancel(r.bridge.life)
		p.attach(r.out, r.meta.Get(wire.MetaProgressToken))
		call := r.call()
		call.Agent.Peer = p
		go func() { p.done <- r.bridge.do(p.life, call) }()
		return p.await(ctx, &r.bridge.parked)
	}

	p := r.bridge.parked.take(state, owner)
	if p == nil {
		return wire.Failure(wire.CodeInvalidParams, "the requestState is unknown, used or expired; make the call anew")
	}
	answer := r.params.Object("inputResponses").Get(p.key())
	if answer.Kind() != '{' {
		return r.bridge.parked.park(p)
	}
	p.attach(r.out, r.meta.Get(wire.MetaProgressToken))
	p.open.answer <- answer
	return p.await(ctx, &r.bridge.parked)
}

func (p *parkedCall) key() string { return "input-" + strconv.Itoa(p.asked) }

func (p *parkedCall) attach(out sink, token jsontext.Value) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.out, p.token = out, token
}

func (p *parkedCall) await(ctx context.Context, lot *parkingLot) *wire.Message {
	select {
	case response := <-p.done:
		p.attach(nil, nil)
		p.cancel()
		return response
	case p.open = <-p.questions:
		p.attach(nil, nil)
		p.asked++
		return lot.park(p)
	case <-ctx.Done():
		p.attach(nil, nil)
		p.cancel()
		return nil
	}
}

// Notify reaches the agent only while one of its requests is attached.
func (p *parkedCall) Notify(m *wire.Message) {
	p.mu.Lock()
	defer p.mu.Unlock()
	progress := m.Method == "notifications/progress"
	if p.out == nil || progress && p.token == nil {
		return
	}
	if progress {
		m.Params = m.Params.With(wire.MetaProgressToken, p.token)
	}
	p.out.send(m)
}

// Post drops the notification, since a modern agent has no session.
func (p *parkedCall) Post(*wire.Message) {}

// Ask waits for the agent to come back with an answer.
func (p *parkedCall) Ask(ctx context.Context, method string, params wire.Object) (*wire.Message, error) {
	q := question{method, params.Without("elicitationId"), make(chan jsontext.Value, 1)}
	for questions := p.questions; ; questions = nil {
		select {
		case questions <- q:
		case answer := <-q.answer:
			return &wire.Message{Result: answer}, nil
		case <-p.life.Done():
			return nil, errCallEnded
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// parkingLot holds the calls that wait for a retry, by their requestState.
type parkingLot struct {
	mu    sync.Mutex
	calls map[string]*parkedCall
}

// park keeps a call, and returns the response that puts its question to the agent.
func (l *parkingLot) park(p *parkedCall) *wire.Message {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.calls) >= MaxParked {
		p.cancel()
		return wire.Failure(wire.CodeInternalError, "too many calls are waiting for input")
	}
	if l.calls == nil {
		l.calls = map[string]*parkedCall{}
	}
	state := statePrefix + rand.Text()
	l.calls[state] = p
	p.expiry = time.AfterFunc(ParkedTTL, func() {
		if l.take(state, p.owner) != nil {
			p.cancel()
		}
	})
	asking := wire.Object{}.With("method", wire.Quote(p.open.method)).With("params", p.open.params.JSON())
	return result(wire.Object{}.
		With("resultType", wire.Quote("input_required")).
		With("inputRequests", wire.Object{}.With(p.key(), asking.JSON()).JSON()).
		With("requestState", wire.Quote(state)))
}

// take hands a call over once, and only to the caller and request that it was parked for.
func (l *parkingLot) take(state string, owner parkedOwner) *parkedCall {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.calls[state]
	if p == nil || p.owner != owner {
		return nil
	}
	delete(l.calls, state)
	p.expiry.Stop()
	return p
}
