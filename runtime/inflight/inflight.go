// Package inflight counts the requests that a controller must finish before it stops.
package inflight

import (
	"context"
	"sync/atomic"
)

// draining is the bit of the count that refuses further requests.
const draining = 1 << 62

// Counter counts requests. It is safe for concurrent use.
type Counter struct {
	count atomic.Int64
	idle  chan struct{}
}

// New returns a Counter that admits requests.
func New() *Counter { return &Counter{idle: make(chan struct{}, 1)} }

// Enter admits a request, unless draining has begun. Each admitted request must Leave.
func (c *Counter) Enter() bool {
	if c.count.Add(1) < draining {
		return true
	}
	c.Leave()
	return false
}

// Leave ends a request.
func (c *Counter) Leave() {
	if c.count.Add(-1) == draining {
		select {
		case c.idle <- struct{}{}:
		default:
		}
	}
}

// Drain admits no more requests, and waits for those in flight or for ctx.
func (c *Counter) Drain(ctx context.Context) {
	if c.count.Or(draining) == 0 {
		return
	}
	select {
	case <-c.idle:
	case <-ctx.Done():
	}
}
