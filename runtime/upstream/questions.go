package upstream

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// maxQuestions bounds a server's requests that wait for an agent.
	maxQuestions = 64
	// questionTimeout bounds the wait of each.
	questionTimeout = 10 * time.Minute
	// rootsAdoptionDelay is the time that a server gets to adopt roots, since MCP has no way to say that it has.
	rootsAdoptionDelay = 200 * time.Millisecond

	// unclearAgent is the answer to a request that cannot be attributed to one agent.
	unclearAgent = "several agents have just used this server, or a call that was given up may still be running, " +
		`so it is unclear which to ask; set sharing: "session" in its entry`
)

// question is a server's request that waits for an agent's answer.
type question struct {
	// session identifies the agent that was asked.
	session uint64
	cancel  context.CancelFunc
}

// handleRequest answers a server's request, or forwards it to the agent that the server is working for.
func (c *Conn) handleRequest(request *wire.Message, parent *exchange) {
	x, idle := c.currentCall(cmp.Or(c.relatedTask(request), parent))
	owner := c.owner.Load()
	switch {
	case request.Method == "ping":
		c.respond(request, &wire.Message{Result: jsontext.Value("{}")})
	case x != nil:
		c.forwardQuestion(request, x.call.Agent)
	case owner != nil:
		c.forwardQuestion(request, *owner)
	case request.Method == "roots/list":
		c.respond(request, &wire.Message{Result: jsontext.Value(`{"roots":[]}`)})
	case idle:
		c.respond(request, wire.Failure(wire.CodeInvalidRequest, "no agent has a call in progress"))
	default:
		c.respond(request, wire.Failure(wire.CodeInvalidRequest, unclearAgent))
	}
}

// respond sends the server the result or the error of response, under the id of its request.
func (c *Conn) respond(request, response *wire.Message) {
	c.sendAsync(&wire.Message{
		ID:     request.ID,
		Result: response.Result,
		Error:  response.Error,
	})
}

// forwardQuestion asks an agent in the background, and sends the server the answer.
func (c *Conn) forwardQuestion(request *wire.Message, agent Agent) {
	ctx, cancel := context.WithTimeout(c.lifetime, questionTimeout)
	added := c.addQuestion(request.ID, question{session: agent.Session, cancel: cancel})
	if request.Method == "roots/list" {
		c.rootsAnswered.Store(new(ctx.Done()))
	}
	ask := func() {
		defer cancel()
		response := c.askAgent(ctx, agent, request.Method, request.Params)
		c.removeQuestion(request.ID, agent.Session)
		// A request that the server has cancelled gets no response.
		if !errors.Is(ctx.Err(), context.Canceled) {
			c.respond(request, response)
		}
	}
	started := added && c.spawn(ask)
	if !started {
		cancel()
		c.respond(request, wire.Failure(wire.CodeInternalError, "too many requests are waiting for an agent"))
	}
}

// addQuestion records a question, and reports whether there was room for it.
func (c *Conn) addQuestion(id jsontext.Value, q question) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.questions) >= maxQuestions {
		return false
	}
	c.questions[string(id)] = q
	return true
}

// removeQuestion forgets a question that has ended, and notes that in the calls of the agent that was asked.
func (c *Conn) removeQuestion(id jsontext.Value, session uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.questions, string(id))
	for _, x := range c.pending {
		if x.call != nil && x.call.Agent.Session == session {
			x.answered.Store(true)
		}
	}
}

// cancelQuestion stops waiting for the answer to a request that the server has cancelled.
func (c *Conn) cancelQuestion(id jsontext.Value) {
	c.mu.Lock()
	q, found := c.questions[string(id)]
	c.mu.Unlock()
	if found {
		q.cancel()
	}
}

// askAgent sends an agent a server's request for input, and returns the response.
// If the agent may not or cannot answer, the response is an error of ours.
func (c *Conn) askAgent(ctx context.Context, agent Agent, method string, params wire.Object) *wire.Message {
	capability := capabilityFor(method)
	switch {
	case capability == "":
		return wire.Failure(wire.CodeMethodNotFound, "method not found")
	case capability == "roots" && !c.options.PassRoots:
		return wire.Failure(wire.CodeMethodNotFound, rootsWithheld)
	case agent.Peer == nil || !agent.Capabilities.Has(capability):
		return wire.Failure(wire.CodeMethodNotFound, "the caller does not support "+capability)
	case params.Text("mode") == "url" && !agent.OpensURLs():
		return wire.Failure(wire.CodeInvalidParams, "the caller does not support URL elicitation")
	}
	c.elicitations.add(params, agent.Peer)
	response, err := agent.Peer.Ask(ctx, method, params)
	if err != nil {
		return wire.Failure(wire.CodeInternalError, "the caller did not answer: "+err.Error())
	}
	return response
}

// capabilityFor returns the capability that an agent needs to answer a method.
// It is empty for a method that is not passed on to agents.
func capabilityFor(method string) string {
	switch method {
	case "elicitation/create":
		return "elicitation"
	case "sampling/createMessage":
		return "sampling"
	case "roots/list":
		return "roots"
	default:
		return ""
	}
}

// hasQuestions reports whether the server waits for an answer from any agent.
func (c *Conn) hasQuestions() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.questions) > 0
}

// waitsForAgent reports whether the server waits for an answer from the agent of a call, which may be nil.
func (c *Conn) waitsForAgent(call *Request) bool {
	if call == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, q := range c.questions {
		if q.session == call.Agent.Session {
			return true
		}
	}
	return false
}

// awaitRoots waits until a server that asked for roots as it started has them.
// Otherwise the call that caused the start could reach the server first.
func (c *Conn) awaitRoots() {
	answered := c.rootsAnswered.Load()
	if answered == nil {
		return
	}
	select {
	case <-*answered:
		c.pause(rootsAdoptionDelay)
	case <-time.After(optionalWait):
	}
}

// RootsChanged tells a legacy server that the roots of the agent that owns it have changed.
func (c *Conn) RootsChanged() {
	if !c.modern() {
		c.sendAsync(&wire.Message{Method: "notifications/roots/list_changed"})
	}
}
