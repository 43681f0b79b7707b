package upstream

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// minAbandonedTime is the least time for which a request that was given up is assumed to be still running.
	minAbandonedTime = 30 * time.Second
	// maxAbandoned bounds the abandoned requests that a connection remembers.
	maxAbandoned = 1024
)

// abandonedRequest is a request that timed out or was cancelled. The server may still be working on it.
type abandonedRequest struct {
	// fromAgent is false for a request of our own.
	fromAgent bool
	// agent identifies the agent that made the request.
	agent agentKey
	// deadline is when the request would have timed out.
	deadline time.Time
	// forgetAt is when the server is assumed to be done with it.
	forgetAt time.Time
}

// abandon gives up on a request, and tells the server to stop working on it.
func (c *Conn) abandon(x *exchange, id jsontext.Value, method string, cause error) {
	c.rememberAbandoned(x)

	overHTTP := x.cancelHTTP != nil
	if overHTTP {
		x.cancelHTTP()
	}
	// On modern HTTP, ending the HTTP request is the cancellation. MCP does not allow cancelling the handshake.
	alreadyCancelled := overHTTP && c.modern()
	isHandshake := method == "initialize" || method == "server/discover"
	timedOut := FateOf(cause) == TimedOut
	if !alreadyCancelled && !isHandshake {
		c.sendAsync(cancellation(id, timedOut))
	}
	if timedOut && x.call != nil {
		c.checkHealth()
	}
}

func cancellation(id jsontext.Value, timedOut bool) *wire.Message {
	reason := "the caller gave up"
	if timedOut {
		reason = "timed out"
	}
	return &wire.Message{
		Method: "notifications/cancelled",
		Params: wire.Object{}.With("requestId", id).With("reason", wire.Quote(reason)),
	}
}

func (c *Conn) rememberAbandoned(x *exchange) {
	now := time.Now()
	request := abandonedRequest{
		deadline: x.deadline,
		forgetAt: now.Add(max(minAbandonedTime, x.deadline.Sub(now))),
	}
	if x.call != nil {
		request.fromAgent = true
		request.agent = x.call.agentKey()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pruneAbandoned(now)
	c.abandoned[x.id] = request
}

// pruneAbandoned forgets the abandoned requests whose time is up, and the oldest if there is no room for another.
// The caller holds c.mu.
func (c *Conn) pruneAbandoned(now time.Time) {
	oldest := c.lastID
	for id, request := range c.abandoned {
		if request.forgetAt.Before(now) {
			delete(c.abandoned, id)
		} else {
			oldest = min(oldest, id)
		}
	}
	if len(c.abandoned) >= maxAbandoned {
		delete(c.abandoned, oldest)
	}
}
