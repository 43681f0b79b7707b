package upstream

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// MaxTimeoutFactor caps how far progress and waits for input extend a call, in multiples of its timeout.
	MaxTimeoutFactor = 10
	// maxNotes bounds the notifications that wait for one call's agent. Further ones are dropped.
	maxNotes = 256
	// abandonedFor is the least time for which a request that was given up is taken to be still running.
	abandonedFor = 30 * time.Second
	maxAbandoned = 1024
	postTimeout  = 10 * time.Second
)

// exchange is one request that awaits its response.
type exchange struct {
	id uint64
	// call is nil for our own requests.
	call     *Request
	deadline time.Time
	// token is the agent's progress token, for which the server is given id. It is a copy, since a note may outlast the request's buffer.
	token jsontext.Value
	notes chan *wire.Message
	done  chan outcome
	// offset is where a stream link wrote the request, and hangUp ends an HTTP link's request.
	offset atomic.Int64
	hangUp context.CancelFunc
}

type outcome struct {
	reply *wire.Message
	err   error
}

type abandoned struct {
	// session is whose request it was, and own marks one of ours.
	session uint64
	own     bool
	// deadline is when it would have timed out, and until when it is forgotten.
	deadline, until time.Time
}

// request sends a request of our own, within ctx. A JSON-RPC error is returned as a *wire.Error.
func (c *Conn) request(ctx context.Context, method string, params wire.Object) (*wire.Message, error) {
	reply, err := c.roundTrip(ctx, method, params, nil, nil, 0)
	if err == nil && reply.Error != nil {
		return nil, reply.Error
	}
	return reply, err
}

// roundTrip sends one request and waits for its response. A timeout of zero leaves only ctx to end the wait.
func (c *Conn) roundTrip(ctx context.Context, method string, params, meta wire.Object, call *Request, timeout time.Duration) (*wire.Message, error) {
	x := &exchange{call: call, done: make(chan outcome, 1), deadline: time.Now().Add(timeout), token: meta.Get(wire.MetaProgressToken).Clone()}
	if call != nil && !call.Deadline.IsZero() {
		x.deadline = call.Deadline
	}
	if call != nil && call.Agent.Peer != nil && (x.token != nil || call.Agent.LogLevel != "") {
		x.notes = make(chan *wire.Message, maxNotes)
	}
	x.offset.Store(notWritten)
	c.mu.Lock()
	// A connection that is only draining still carries the later rounds of its calls.
	if err := c.err; err != nil && (call == nil || !c.draining) {
		c.mu.Unlock()
		return nil, &CallError{Unsent, err}
	}
	c.nextID++
	x.id = c.nextID
	c.pending[x.id] = x
	c.mu.Unlock()

	id := jsontext.Value(strconv.AppendUint(nil, x.id, 10))
	if x.token != nil {
		meta = meta.With(wire.MetaProgressToken, id)
	}
	if c.modern() {
		meta = c.withProtocolMeta(meta, call)
	}
	if meta != nil {
		params = params.With("_meta", meta.JSON())
	}
	if err := c.link.request(x, &wire.Message{ID: id, Method: method, Params: params}); err != nil {
		c.take(x.id)
		return nil, err
	}
	reply, err := c.await(ctx, x, timeout)
	if reply == nil && c.take(x.id) != nil {
		c.abandon(x, id, method, err)
	}
	return reply, err
}

func (c *Conn) await(ctx context.Context, x *exchange, timeout time.Duration) (*wire.Message, error) {
	var (
		timer   *time.Timer
		expired <-chan time.Time
	)
	if timeout > 0 {
		timer = time.NewTimer(time.Until(x.deadline))
		defer timer.Stop()
		expired = timer.C
	}
	limit := x.deadline.Add((MaxTimeoutFactor - 1) * timeout)
	extend := func() bool {
		left := min(timeout, time.Until(limit))
		if left > 0 {
			timer.Reset(left)
			c.mu.Lock()
			x.deadline = time.Now().Add(left)
			c.mu.Unlock()
		}
		return left > 0
	}
	for {
		select {
		case result := <-x.done:
			for len(x.notes) > 0 {
				x.call.Agent.Peer.Notify(<-x.notes)
			}
			return result.reply, result.err
		case note := <-x.notes:
			if note.Method == "notifications/progress" {
				extend()
			}
			x.call.Agent.Peer.Notify(note)
		case <-expired:
			if !c.isAsking(x.call) || !extend() {
				waited := MaxTimeoutFactor*timeout - limit.Sub(x.deadline)
				return nil, &CallError{TimedOut, fmt.Errorf("no reply within %s", waited.Round(time.Millisecond))}
			}
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// take removes a request from those in flight. Whoever gets it decides its outcome.
func (c *Conn) take(id uint64) *exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	x := c.pending[id]
	if x == nil {
		delete(c.abandoned, id)
	}
	delete(c.pending, id)
	return x
}

func (c *Conn) finish(id uint64, result outcome) {
	if x := c.take(id); x != nil {
		x.done <- result
	} else {
		result.reply.Release()
	}
}

// abandon tells the server to stop working on a request.
func (c *Conn) abandon(x *exchange, id jsontext.Value, method string, why error) {
	now := time.Now()
	note := abandoned{own: x.call == nil, deadline: x.deadline, until: now.Add(max(abandonedFor, x.deadline.Sub(now)))}
	if x.call != nil {
		note.session = x.call.Agent.Session
	}
	c.mu.Lock()
	c.forgetAbandoned(now)
	c.abandoned[x.id] = note
	c.mu.Unlock()

	if x.hangUp != nil {
		x.hangUp()
	}
	// On modern HTTP, hanging up is the cancellation. The handshake may not be cancelled.
	if (x.hangUp == nil || !c.modern()) && method != "initialize" && method != "server/discover" {
		reason := "the caller gave up"
		if FateOf(why) == TimedOut {
			reason = "timed out"
		}
		c.tell(&wire.Message{Method: "notifications/cancelled", Params: wire.Object{}.With("requestId", id).With("reason", wire.Quote(reason))})
	}
	if x.call != nil && FateOf(why) == TimedOut {
		c.checkHealth()
	}
}

// forgetAbandoned drops the notes that have lapsed, and the oldest past the limit. The caller holds c.mu.
func (c *Conn) forgetAbandoned(now time.Time) {
	oldest := c.nextID
	for id, note := range c.abandoned {
		if note.until.Before(now) {
			delete(c.abandoned, id)
		} else {
			oldest = min(oldest, id)
		}
	}
	if len(c.abandoned) >= maxAbandoned {
		delete(c.abandoned, oldest)
	}
}

// tell sends a notification or response, with nobody waiting for it to arrive.
func (c *Conn) tell(m *wire.Message) {
	if stream, ok := c.link.(*stdioLink); ok {
		// Queueing at once keeps it ahead of later calls, and of a stop.
		_ = stream.post(c.life, m)
		return
	}
	c.spawn(func() {
		ctx, cancel := context.WithTimeout(c.life, postTimeout)
		defer cancel()
		_ = c.link.post(ctx, m) // A dead link shows in the next request.
	})
}

// awaits reports whether a request is still unanswered.
func (c *Conn) awaits(x *exchange) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pending[x.id] != nil
}
