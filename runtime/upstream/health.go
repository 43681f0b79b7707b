package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/oauth"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	defaultHealthInterval = 15 * time.Second
	defaultHealthTimeout  = 10 * time.Second
)

// scheduleHealth arms the next check. All connections check at the same instants, so that an idle process wakes once for them all.
func (c *Conn) scheduleHealth() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil || c.target.server != nil {
		return
	}
	if c.health != nil {
		c.health.Stop()
	}
	interval, heard := c.options.healthInterval, c.heard.Load()
	c.health = time.AfterFunc(time.Until(time.Now().Add(interval/2).Truncate(interval).Add(interval)), func() {
		if c.heard.Load() == heard {
			c.checkHealth()
		} else {
			c.scheduleHealth()
		}
	})
}

// checkHealth starts a check, unless one is under way. A connection that is still being made has its own timeout instead.
func (c *Conn) checkHealth() {
	if !c.established.Load() {
		return
	}
	c.mu.Lock()
	running := c.checking
	c.checking = true
	c.mu.Unlock()
	if running {
		return
	}
	c.spawn(func() {
		// A connection that is down or draining sends no probe, which says nothing about the calls that it still carries.
		if err := c.probe(); err != nil && c.Err() == nil {
			err = fmt.Errorf("health check failed: %w", err)
			c.fail(err)
			if _, stdio := c.link.(*stdioLink); stdio {
				c.abort(err, allLost)
			}
		}
		c.mu.Lock()
		c.checking = false
		c.mu.Unlock()
		c.scheduleHealth()
	})
}

// probe returns an error if the server is dead. Any message is a sign of life. A server that
// does one thing at a time is excused, once, for as long as a call sent before the probe may still run.
func (c *Conn) probe() error {
	heard, patience := c.heard.Load(), c.options.healthTimeout/2
	var (
		err     error
		excused time.Duration
	)
	// The second request is for servers that ignore what they do not know.
	for _, method := range []string{c.pingMethod(), Tools.Method} {
		wait := patience
		if excused == 0 {
			excused = c.busyFor()
			wait += excused
		}
		ctx, cancel := context.WithTimeoutCause(c.life, wait, fmt.Errorf("no answer within %s", c.options.healthTimeout))
		_, err = c.request(ctx, method, wire.Object{})
		cancel()
		_, noToken := errors.AsType[*oauth.UnavailableError](err)
		if err == nil || c.heard.Load() != heard || noToken || statusOf(err) == http.StatusTooManyRequests {
			return nil
		}
	}
	return err
}

func (c *Conn) pingMethod() string {
	if c.modern() {
		return "server/discover"
	}
	return "ping"
}

// busyFor returns how long the calls sent so far may yet take.
func (c *Conn) busyFor() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	var longest time.Duration
	for _, x := range c.pending {
		longest = max(longest, time.Until(x.deadline))
	}
	for _, note := range c.abandoned {
		longest = max(longest, time.Until(note.deadline))
	}
	return longest
}
