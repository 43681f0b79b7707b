package upstream

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// envelopeLength is how much of a broken message is searched for a method, to tell it from a reply.
const envelopeLength = 64

// deliver parses and handles what a link has read. parent is the request in whose HTTP response it came, if any.
// If the frame is not JSON-RPC, deliver returns an error, and fails the call that it was meant for if that is known.
func (c *Conn) deliver(frame wire.Frame, parent *exchange) error {
	if wire.IsBatch(frame.Bytes) {
		return c.deliverBatch(frame.Bytes, parent)
	}
	m, err := wire.Parse(frame)
	if err != nil {
		failure := Garbled.because(fmt.Errorf("the reply is malformed: %w", err))
		c.failCallOfReply(frame.Bytes, frame.Bytes, failure)
		return err
	}
	c.receive(m, parent)
	return nil
}

// deliverBatch handles the messages of a JSON array, up to the first that is invalid.
func (c *Conn) deliverBatch(batch []byte, parent *exchange) error {
	items, err := wire.ParseArray(batch)
	for _, item := range items {
		m, err := wire.Parse(wire.Frame{Bytes: item})
		if err != nil {
			return err
		}
		c.receive(m, parent)
	}
	return err
}

// skipOversized reports a message that was too large to read, and fails the call that it answers.
func (c *Conn) skipOversized(tooLarge *wire.TooLargeError) {
	c.options.Output("openclaw", "skipped a message: "+tooLarge.Error())
	c.failCallOfReply(tooLarge.Head, tooLarge.Tail, oversizedError(tooLarge))
}

func oversizedError(err error) error {
	return Unusable.because(fmt.Errorf("%w; ask the tool for less", err))
}

// failCallOfReply fails the call that an unreadable reply belongs to, if the two ends of the reply show its id.
func (c *Conn) failCallOfReply(head, tail []byte, err error) {
	envelope := head[:min(len(head), envelopeLength)]
	if bytes.Contains(envelope, []byte(`"method"`)) {
		return // The message is not a reply, so its id is not one of ours.
	}
	c.finish(parseID(wire.SalvageID(head, tail)), outcome{err: err})
}

// parseID reads one of our request ids, which some servers echo as a string.
// For anything else it returns zero, which is the id of no request.
func parseID(id jsontext.Value) uint64 {
	number, _ := strconv.ParseUint(string(bytes.Trim(id, `"`)), 10, 64)
	return number
}

// receive handles one message of the server. parent is the request in whose HTTP response it came, if any.
func (c *Conn) receive(m *wire.Message, parent *exchange) {
	c.received.Add(1)
	switch {
	case m.IsRequest():
		c.handleRequest(m, parent)
	case m.Method != "":
		c.handleNotification(m, parent)
	case m.ID == nil && parent != nil:
		// A response without an id can only be meant for the request that it came back on.
		c.finish(parent.id, outcome{reply: m})
	default:
		c.finish(parseID(m.ID), outcome{reply: m})
	}
}

func (c *Conn) handleNotification(m *wire.Message, parent *exchange) {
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
		c.forwardProgress(m)
	case "notifications/message":
		c.options.Output("log", c.printable(m.Params.JSON()))
		c.forwardLog(m, parent)
	case "notifications/elicitation/complete":
		c.elicitations.complete(m)
	case "notifications/cancelled":
		c.cancelQuestion(m.Params.Get("requestId"))
	}
}

// forwardProgress passes progress to the agent that asked for it, under the agent's own token.
func (c *Conn) forwardProgress(m *wire.Message) {
	id := parseID(m.Params.Get(wire.MetaProgressToken))
	c.mu.Lock()
	x := c.pending[id]
	c.mu.Unlock()
	if x == nil || x.progressToken == nil {
		return
	}
	m.Params = m.Params.With(wire.MetaProgressToken, x.progressToken)
	x.queueNotification(m)
}

// forwardLog passes a log to the agent that the server is working for. The log of an idle server goes to
// Options.Notify. A log that could belong to any of several agents goes to none of them.
func (c *Conn) forwardLog(m *wire.Message, parent *exchange) {
	x, idle := c.currentCall(parent)
	if idle {
		c.options.Notify(m)
		return
	}
	if x == nil {
		return
	}
	agent := x.call.Agent
	if wire.Wanted(m, agent.LogLevel) {
		x.queueNotification(m)
		return
	}
	// A legacy agent gets logs even if it has not asked for them.
	getsUnaskedLogs := agent.LogLevel == "" && !agent.Modern && agent.Peer != nil
	if getsUnaskedLogs && wire.Wanted(m, wire.UnaskedLevel) {
		agent.Peer.Post(m)
	}
}

// currentCall finds the agent's call that a log or a request of the server belongs to.
//
// A message that came in the HTTP response to a call belongs to that call. Any other message names no call.
// It is attributed to the newest one, but only if all that the server may be working on comes from one agent.
// If no call is found, idle reports whether that is because the server is working on none.
func (c *Conn) currentCall(parent *exchange) (newest *exchange, idle bool) {
	if parent != nil && parent.call != nil {
		return parent, false
	}
	shared := c.owner.Load() == nil

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, x := range c.pending {
		if x.call == nil {
			continue
		}
		if shared && newest != nil && !sameAgent(x.call.Agent.Session, newest.call.Agent.Session) {
			return nil, false
		}
		if newest == nil || x.id > newest.id {
			newest = x
		}
	}
	c.pruneAbandoned(time.Now())
	for _, request := range c.abandoned {
		if !shared || !request.fromAgent {
			continue
		}
		if newest == nil || !sameAgent(request.session, newest.call.Agent.Session) {
			return nil, false
		}
	}
	return newest, newest == nil
}

// sameAgent reports whether two values of Agent.Session are known to stand for one agent.
func sameAgent(a, b uint64) bool { return a != 0 && a == b }
