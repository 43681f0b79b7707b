package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// maxAsks bounds a server's requests that wait for an agent, and askTimeout how long each may.
	maxAsks    = 64
	askTimeout = 10 * time.Minute
	// rootsLag is the time that a server gets to adopt roots, since MCP has no way to say that it has.
	rootsLag = 200 * time.Millisecond
)

// ask is a server's request that waits for an agent.
type ask struct {
	session uint64
	cancel  context.CancelFunc
}

// deliver parses what a link has read. parent is the request on whose HTTP response it came, if any.
// It returns an error for what is no JSON-RPC, having failed the call that it was meant for where that can be told.
func (c *Conn) deliver(frame wire.Frame, parent *exchange) error {
	if wire.IsBatch(frame.Bytes) {
		items, err := wire.ParseArray(frame.Bytes)
		for _, item := range items {
			m, invalid := wire.Parse(wire.Frame{Bytes: item})
			if invalid != nil {
				return invalid
			}
			c.receive(m, parent)
		}
		return err
	}
	m, err := wire.Parse(frame)
	if err != nil {
		c.salvage(frame.Bytes, frame.Bytes, &CallError{Garbled, fmt.Errorf("the reply is malformed: %w", err)})
		return err
	}
	c.receive(m, parent)
	return nil
}

// skipOversized fails the call whose reply was too large, and reports whether err was such a reply.
func (c *Conn) skipOversized(err error) bool {
	tooLarge, ok := errors.AsType[*wire.TooLargeError](err)
	if ok {
		c.options.Output("openclaw", "skipped a message: "+err.Error())
		c.salvage(tooLarge.Head, tooLarge.Tail, oversized(err))
	}
	return ok
}

func oversized(err error) error {
	return &CallError{Unusable, fmt.Errorf("%w; ask the tool for less", err)}
}

func (c *Conn) salvage(head, tail []byte, err error) {
	if !bytes.Contains(head[:min(len(head), 64)], []byte(`"method"`)) {
		c.finish(parseID(wire.SalvageID(head, tail)), outcome{err: err})
	}
}

// parseID reads one of our request ids, which some servers echo as a string. Zero is no request's id.
func parseID(id jsontext.Value) uint64 {
	number, _ := strconv.ParseUint(string(bytes.Trim(id, `"`)), 10, 64)
	return number
}

func (c *Conn) receive(m *wire.Message, parent *exchange) {
	c.heard.Add(1)
	switch {
	case m.Method == "" && m.ID == nil && parent != nil:
		c.finish(parent.id, outcome{reply: m})
	case m.Method == "":
		c.finish(parseID(m.ID), outcome{reply: m})
	case m.ID != nil:
		c.serve(m, parent)
	default:
		c.notice(m, parent)
	}
}

func (c *Conn) notice(m *wire.Message, parent *exchange) {
	switch m.Method {
	case "notifications/tools/list_changed":
		c.refresh(Tools)
	case "notifications/prompts/list_changed":
		c.refresh(Prompts)
	case "notifications/resources/list_changed":
		c.refresh(Resources, Templates)
	case "notifications/subscriptions/acknowledged":
		c.Refresh() // Changes made before the stream opened were not announced.
	case "notifications/resources/updated":
		c.options.Notify(m)
	case "notifications/progress":
		c.mu.Lock()
		x := c.pending[parseID(m.Params.Get(wire.MetaProgressToken))]
		c.mu.Unlock()
		if x != nil && x.token != nil {
			m.Params = m.Params.With(wire.MetaProgressToken, x.token)
			x.note(m)
		}
	case "notifications/message":
		c.options.Output("log", c.printable(m.Params.JSON()))
		c.passLog(m, parent)
	case "notifications/elicitation/complete":
		c.elicitations.complete(m)
	case "notifications/cancelled":
		c.mu.Lock()
		waiting := c.asks[string(m.Params.Get("requestId"))]
		c.mu.Unlock()
		if waiting.cancel != nil {
			waiting.cancel()
		}
	}
}

// passLog gives a log to the agent that the server is working for or, if there is none, to Options.Notify.
func (c *Conn) passLog(m *wire.Message, parent *exchange) {
	switch x, idle := c.audience(parent); {
	case idle:
		c.options.Notify(m)
	case x == nil:
	case wire.Wanted(m, x.call.Agent.LogLevel):
		x.note(m)
	case x.call.Agent.LogLevel == "" && !x.call.Agent.Modern && x.call.Agent.Peer != nil && wire.Wanted(m, wire.UnaskedLevel):
		x.call.Agent.Peer.Post(m)
	}
}

// note queues a notification for the call's agent. The reader never waits for an agent.
func (x *exchange) note(m *wire.Message) {
	select {
	case x.notes <- m:
	default:
	}
}

// audience finds the call on whose behalf a server speaks. Without a parent the
// message names none, so there is one only if all that the server may be working
// on comes from one agent. idle reports that it is working on nothing.
func (c *Conn) audience(parent *exchange) (found *exchange, idle bool) {
	if parent != nil && parent.call != nil {
		return parent, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	owned := c.options.Owner != nil
	other := func(session uint64) bool { return !owned && (session == 0 || session != found.call.Agent.Session) }
	for _, x := range c.pending {
		switch {
		case x.call == nil:
		case found != nil && other(x.call.Agent.Session):
			return nil, false
		case found == nil || x.id > found.id:
			found = x
		}
	}
	c.forgetAbandoned(time.Now())
	for _, note := range c.abandoned {
		if !note.own && !owned && (found == nil || other(note.session)) {
			return nil, false
		}
	}
	return found, found == nil
}

// serve answers a server's request.
func (c *Conn) serve(m *wire.Message, parent *exchange) {
	respond := func(response *wire.Message) {
		c.tell(&wire.Message{ID: m.ID, Result: response.Result, Error: response.Error})
	}
	var agent Agent
	switch x, idle := c.audience(parent); {
	case m.Method == "ping":
		respond(&wire.Message{Result: jsontext.Value("{}")})
		return
	case x != nil:
		agent = x.call.Agent
	case c.options.Owner != nil:
		agent = *c.options.Owner
	case m.Method == "roots/list":
		respond(&wire.Message{Result: jsontext.Value(`{"roots":[]}`)})
		return
	case idle:
		respond(wire.Failure(wire.CodeInvalidRequest, "no agent has a call in progress"))
		return
	default:
		respond(wire.Failure(wire.CodeInvalidRequest, `several agents are using this server, or a call that was given up may still be running, so it is unclear which to ask; set sharing: "session" in its entry`))
		return
	}

	ctx, cancel := context.WithTimeout(c.life, askTimeout)
	c.mu.Lock()
	full := len(c.asks) >= maxAsks
	if !full {
		c.asks[string(m.ID)] = ask{agent.Session, cancel}
	}
	c.mu.Unlock()
	if m.Method == "roots/list" {
		c.rootsAnswered.Store(new(ctx.Done()))
	}
	if full || !c.spawn(func() {
		defer cancel()
		response := c.askAgent(ctx, agent, m.Method, m.Params)
		c.mu.Lock()
		delete(c.asks, string(m.ID))
		c.mu.Unlock()
		if !errors.Is(ctx.Err(), context.Canceled) {
			respond(response)
		}
	}) {
		cancel()
		respond(wire.Failure(wire.CodeInternalError, "too many requests are waiting for an agent"))
	}
}

// askAgent forwards a server's request for input, if the agent can answer it.
func (c *Conn) askAgent(ctx context.Context, agent Agent, method string, params wire.Object) *wire.Message {
	capability := map[string]string{"elicitation/create": "elicitation", "sampling/createMessage": "sampling", "roots/list": "roots"}[method]
	switch {
	case capability == "":
		return wire.Failure(wire.CodeMethodNotFound, "method not found")
	case capability == "roots" && !c.target.Launch.PerSession:
		return wire.Failure(wire.CodeMethodNotFound, rootsWithheld)
	case agent.Peer == nil || !agent.Capabilities.Has(capability):
		return wire.Failure(wire.CodeMethodNotFound, "the caller does not support "+capability)
	case params.Text("mode") == "url" && !agent.Capabilities.Object(capability).Has("url"):
		return wire.Failure(wire.CodeInvalidParams, "the caller does not support URL elicitation")
	}
	c.elicitations.open(params, agent.Peer)
	response, err := agent.Peer.Ask(ctx, method, params)
	if err != nil {
		return wire.Failure(wire.CodeInternalError, "the caller did not answer: "+err.Error())
	}
	return response
}

// isAsking reports whether the server waits for the agent of a call.
func (c *Conn) isAsking(call *Request) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, waiting := range c.asks {
		if call != nil && waiting.session == call.Agent.Session {
			return true
		}
	}
	return false
}

// awaitRoots keeps the call that started a server from overtaking the roots that the server asked for as it started.
func (c *Conn) awaitRoots() {
	if answered := c.rootsAnswered.Load(); answered != nil {
		select {
		case <-*answered:
			c.pause(rootsLag)
		case <-time.After(optionalWait):
		}
	}
}

// RootsChanged passes an agent's notice on to its own legacy server.
func (c *Conn) RootsChanged() {
	if !c.modern() {
		c.tell(&wire.Message{Method: "notifications/roots/list_changed"})
	}
}
