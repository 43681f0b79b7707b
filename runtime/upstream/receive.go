package upstream

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/budget"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// envelopeLength is how much of a broken message is searched for a method, to tell it from a reply.
const envelopeLength = 64

// deliver parses and handles what a link has read. parent is the request in whose HTTP response it came, if any.
// If the frame is not JSON-RPC, deliver returns an error, and fails the call that it was meant for if that is known.
func (c *Conn) deliver(frame wire.Frame, parent *exchange) error {
	frame.Bytes = bytes.TrimPrefix(frame.Bytes, []byte(wire.ByteOrderMark))
	if wire.IsBatch(frame.Bytes) {
		return c.deliverBatch(frame.Bytes, parent)
	}
	m, err := wire.Parse(frame)
	if err != nil && !isSloppyReply(m, frame.Bytes, err) {
		failure := Garbled.because(fmt.Errorf("the reply is malformed: %w", err))
		c.failCallOfReply(frame.Bytes, frame.Bytes, failure)
		return err
	}
	c.receive(m, parent)
	return nil
}

// isSloppyReply reports whether a message that broke a rule of the envelope, as by repeating a key, is still
// clearly a reply. We write a new envelope for the agent, so the flaw goes no further.
func isSloppyReply(m *wire.Message, text []byte, parseErr error) bool {
	isReply := m.Method == "" && m.ID != nil && (m.Result != nil || m.Error != nil)
	return errors.Is(parseErr, wire.ErrInvalid) && isReply && bytes.Contains(text, []byte(`"jsonrpc"`))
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
	if hasType[*budget.ExhaustedError](err) {
		return Unusable.because(fmt.Errorf("%w; the call ran, but its result was dropped", err))
	}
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
	if c.isSignOfLife(m) {
		c.signsOfLife.Add(1)
	}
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
		c.handleCancellation(m.Params.Get("requestId"))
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

// forwardLog passes a log to the agent that the server is working for, or has last worked for.
// A log that could belong to any of several agents goes to none of them.
func (c *Conn) forwardLog(m *wire.Message, parent *exchange) {
	x, idle := c.currentCall(cmp.Or(c.relatedTask(m), parent))
	switch {
	case idle:
		c.forwardIdleLog(m)
	case x == nil:
	case wire.Wanted(m, x.call.Agent.LogLevel):
		x.queueNotification(m)
	default:
		postLog(m, x.call.Agent)
	}
}

// forwardIdleLog passes on a log that came while no call was in progress. It may still tell of the last one,
// so it goes to Options.Notify only if the connection has an owner or has never carried a call.
func (c *Conn) forwardIdleLog(m *wire.Message) {
	c.mu.Lock()
	recent := c.recent
	c.mu.Unlock()
	switch {
	case c.owner.Load() != nil || recent.lastEnd.IsZero():
		c.options.Notify(m)
	case recent.onlyBy(recent.lastKey, recent.lastEnd):
		postLog(m, recent.last)
	}
}

// postLog queues a log on a legacy agent's session. Such an agent gets logs even if it has not asked for them.
func postLog(m *wire.Message, agent Agent) {
	if agent.Peer != nil && !agent.Modern && wire.Wanted(m, cmp.Or(agent.LogLevel, wire.UnaskedLevel)) {
		agent.Peer.Post(m)
	}
}
