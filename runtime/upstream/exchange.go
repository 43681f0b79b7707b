package upstream

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxTimeoutFactor caps how far progress and waits for input extend a call, in multiples of its timeout.
	MaxTimeoutFactor = 10
	// maxNotifications bounds the notifications that wait for one call's agent. Further ones are dropped.
	maxNotifications = 256
	// postTimeout bounds the sending of a notification or a response.
	postTimeout = 10 * time.Second
)

// The special values of exchange.offset.
const (
	// offsetUnsent lies past all that a link can have written, so the request counts as not sent.
	offsetUnsent = math.MaxInt64
	// offsetSent lies before all that a link can have written, so the request counts as sent.
	offsetSent = -1
)

// exchange is one request that awaits its response.
type exchange struct {
	id uint64
	// call is the agent's request. It is nil for a request of our own.
	call   *Request
	sentAt time.Time
	// deadline is when the request times out. Once the request is pending, it changes only under Conn.mu.
	deadline time.Time
	// progressToken is the agent's token. The server is given id in its place.
	// It is a copy, since a notification may outlast the request's buffer.
	progressToken jsontext.Value
	// notifications queues progress and logs for the agent. It is nil if the agent wants neither.
	notifications chan *wire.Message
	// done receives the one outcome.
	done chan outcome
	// offset is where the request starts in a stdio server's input, or else offsetUnsent or offsetSent.
	// When a stdio or SSE link breaks, it tells whether the request may have run.
	offset atomic.Int64
	// answered is set when the agent has answered a question of the server, which then needs time to go on.
	answered atomic.Bool
	// cancelHTTP ends the HTTP request that carries this one. It is nil on other links.
	cancelHTTP context.CancelFunc
}

// outcome is how an exchange ends: with a reply or with an error.
type outcome struct {
	reply *wire.Message
	err   error
}

func newExchange(call *Request, timeout time.Duration) *exchange {
	now := time.Now()
	x := &exchange{
		call:     call,
		sentAt:   now,
		deadline: now.Add(timeout),
		done:     make(chan outcome, 1),
	}
	x.offset.Store(offsetUnsent)
	if call == nil {
		return x
	}
	if !call.Deadline.IsZero() {
		x.deadline = call.Deadline
	}
	x.progressToken = call.Meta.Get(wire.MetaProgressToken).Clone()
	wantsNotifications := x.progressToken != nil || call.Agent.LogLevel != ""
	if wantsNotifications && call.Agent.Peer != nil {
		x.notifications = make(chan *wire.Message, maxNotifications)
	}
	return x
}

// queueNotification queues a notification for the call's agent.
// It drops the notification if the queue is full, since the link's reader must never wait for an agent.
func (x *exchange) queueNotification(m *wire.Message) {
	select {
	case x.notifications <- m:
	default:
	}
}

// request sends a request of our own, and waits until ctx ends. A JSON-RPC error is returned as a *wire.Error.
func (c *Conn) request(ctx context.Context, method string, params wire.Object) (*wire.Message, error) {
	reply, err := c.roundTrip(ctx, method, params, nil, 0)
	if err == nil && reply.Error != nil {
		return nil, reply.Error
	}
	return reply, err
}

// roundTrip sends one request and waits for its response. call is nil for a request of our own.
// With a timeout of zero, only ctx ends the wait.
func (c *Conn) roundTrip(
	ctx context.Context, method string, params wire.Object, call *Request, timeout time.Duration,
) (*wire.Message, error) {
	x := newExchange(call, timeout)
	if err := c.addPending(x); err != nil {
		return nil, err
	}
	id := jsontext.Value(strconv.AppendUint(nil, x.id, 10))
	request := &wire.Message{
		ID:     id,
		Method: method,
		Params: c.withMeta(params, x, id),
	}
	if err := c.link.request(ctx, x, request); err != nil {
		c.takePending(x.id)
		return nil, err
	}

	reply, err := c.awaitOutcome(ctx, x, timeout)
	if reply == nil {
		stillPending := c.takePending(x.id) != nil
		if stillPending {
			c.abandon(x, id, method, err)
		}
	}
	return reply, err
}

// withMeta returns the params of a request with the _meta that the server is to see, if there is any.
func (c *Conn) withMeta(params wire.Object, x *exchange, id jsontext.Value) wire.Object {
	var meta wire.Object
	if x.call != nil {
		meta = x.call.Meta
	}
	if x.progressToken != nil {
		meta = meta.With(wire.MetaProgressToken, id)
	}
	if c.modern() {
		meta = c.withProtocolMeta(meta, x.call)
	}
	if meta == nil {
		return params
	}
	return params.With("_meta", meta.JSON())
}

// awaitOutcome waits for the end of an exchange, and meanwhile passes its notifications to the agent.
// The timeout starts again with each progress notification, and while the server waits for the agent.
func (c *Conn) awaitOutcome(ctx context.Context, x *exchange, timeout time.Duration) (*wire.Message, error) {
	timer := replyTimer{
		timeout: timeout,
		latest:  x.deadline.Add((MaxTimeoutFactor - 1) * timeout),
	}
	var expired <-chan time.Time
	if timeout > 0 {
		timer.Timer = time.NewTimer(time.Until(x.deadline))
		defer timer.Stop()
		expired = timer.C
	}
	for {
		select {
		case result := <-x.done:
			for len(x.notifications) > 0 {
				x.call.Agent.Peer.Notify(<-x.notifications)
			}
			return result.reply, result.err

		case notification := <-x.notifications:
			if notification.Method == "notifications/progress" {
				c.extendDeadline(x, timer)
			}
			x.call.Agent.Peer.Notify(notification)

		case <-expired:
			waitedForAgent := c.waitsForAgent(x.call) || x.answered.Swap(false)
			if waitedForAgent && c.extendDeadline(x, timer) {
				continue
			}
			waited := MaxTimeoutFactor*timeout - timer.latest.Sub(x.deadline)
			return nil, TimedOut.because(fmt.Errorf("no reply within %s", waited.Round(time.Millisecond)))

		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// replyTimer times the wait for one reply.
type replyTimer struct {
	// Timer is nil if timeout is zero.
	*time.Timer
	timeout time.Duration
	// latest is the time past which the deadline is not extended.
	latest time.Time
}

// extendDeadline starts the timeout of an exchange again, and reports whether any time was left to grant.
func (c *Conn) extendDeadline(x *exchange, timer replyTimer) bool {
	extension := min(timer.timeout, time.Until(timer.latest))
	if extension <= 0 {
		return false
	}
	timer.Reset(extension)
	c.mu.Lock()
	defer c.mu.Unlock()
	x.deadline = time.Now().Add(extension)
	return true
}

// addPending gives an exchange its id and adds it to those in flight, unless the connection is down.
func (c *Conn) addPending(x *exchange) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A connection that is only draining still carries the later rounds of its calls.
	continuesCall := c.draining && x.call != nil
	if c.err != nil && !continuesCall {
		return Unsent.because(c.err)
	}
	c.lastID++
	x.id = c.lastID
	c.pending[x.id] = x
	return nil
}

// newID returns an id for a request whose response nobody awaits.
func (c *Conn) newID() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	return c.lastID
}

// takePending removes a request from those in flight, and returns it. Whoever gets it decides its outcome.
// If the request is not in flight, it returns nil, and no longer counts the request as abandoned.
func (c *Conn) takePending(id uint64) *exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	x := c.pending[id]
	if x == nil {
		if request := c.abandoned[id]; request.fromAgent {
			c.recordCallEnd(request.agent, Agent{})
		}
		delete(c.abandoned, id)
		return nil
	}
	delete(c.pending, id)
	if x.call != nil {
		c.recordCallEnd(x.call.agentKey(), x.call.Agent)
	}
	return x
}

// isPending reports whether a request is still unanswered.
func (c *Conn) isPending(x *exchange) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending[x.id] != nil
}

// finish ends a request with its outcome. The outcome is dropped if nobody waits for it any more.
func (c *Conn) finish(id uint64, result outcome) {
	x := c.takePending(id)
	if x == nil {
		c.cancelUnwantedTask(result.reply)
		result.reply.Release()
		return
	}
	x.done <- result
}

// sendAsync sends a notification or a response, and does not wait for it to arrive.
// A failure is ignored, since a dead link shows in the next request.
func (c *Conn) sendAsync(m *wire.Message) {
	if stdio, ok := c.link.(*stdioLink); ok {
		// This link only queues. Doing so at once keeps the message ahead of later calls, and of a stop.
		_ = stdio.post(c.lifetime, m)
		return
	}
	c.spawn(func() {
		ctx, cancel := context.WithTimeout(c.lifetime, postTimeout)
		defer cancel()
		_ = c.link.post(ctx, m)
	})
}
