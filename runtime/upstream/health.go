package upstream

import (
	"context"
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

// scheduleHealthCheck sets the timer for the next check, which is skipped if a sign of life comes first.
// A server that runs in this process is never checked.
func (c *Conn) scheduleHealthCheck() {
	c.mu.Lock()
	defer c.mu.Unlock()
	inProcess := c.target.server != nil
	if c.err != nil || inProcess {
		return
	}
	if c.healthTimer != nil {
		c.healthTimer.Stop()
	}
	signsBefore := c.signsOfLife.Load()
	c.healthTimer = time.AfterFunc(untilNextCheck(c.options.healthInterval), func() {
		if c.signsOfLife.Load() == signsBefore {
			c.checkHealth()
		} else {
			c.scheduleHealthCheck()
		}
	})
}

// untilNextCheck returns the time until the first multiple of interval that is more than half an interval away.
// All connections therefore check at the same instants, and an idle process wakes once for them all.
func untilNextCheck(interval time.Duration) time.Duration {
	nearest := time.Now().Add(interval / 2).Truncate(interval)
	return time.Until(nearest.Add(interval))
}

// checkHealth starts a check, unless one is under way.
// A connection that is still being made is not checked, since it has a timeout of its own.
func (c *Conn) checkHealth() {
	if !c.established.Load() {
		return
	}
	c.mu.Lock()
	alreadyChecking := c.checkingHealth
	c.checkingHealth = true
	c.mu.Unlock()
	if !alreadyChecking {
		c.spawn(c.runHealthCheck)
	}
}

// runHealthCheck takes the connection down if the server is dead, and schedules the next check.
func (c *Conn) runHealthCheck() {
	// On a connection that is down or draining, the probe fails without being sent.
	// That says nothing about the calls that the connection still carries.
	if err := c.probe(); err != nil && c.Err() == nil {
		err = fmt.Errorf("health check failed: %w", err)
		c.markDown(err)
		if _, stdio := c.link.(*stdioLink); stdio {
			c.failPending(err, allLost)
		}
	}
	c.mu.Lock()
	c.checkingHealth = false
	c.mu.Unlock()
	c.scheduleHealthCheck()
}

// probe returns an error if the server or its session is dead.
// Some servers do one thing at a time, so the wait is extended, once, by the time that earlier calls may still take.
func (c *Conn) probe() error {
	if c.holdOffLeft() > 0 {
		return nil
	}
	signsBefore := c.signsOfLife.Load()
	// A server that does one thing at a time answers nothing while it waits for a person.
	wasWaiting := c.hasQuestions()
	var (
		err       error
		extension time.Duration
	)
	// The second request is for servers that mishandle methods they do not know. Each gets half of the timeout.
	for _, method := range []string{c.pingMethod(), c.Catalog().firstListing().Method} {
		wait := c.options.healthTimeout / 2
		if extension == 0 {
			extension = c.busyFor()
			wait += extension
		}
		ctx, cancel := context.WithTimeoutCause(c.lifetime, wait, noAnswerError(c.options.healthTimeout))
		_, err = c.request(ctx, method, wire.Object{})
		silent := ctx.Err() != nil
		cancel()

		alive := err == nil || isMethodNotFound(err) || c.signsOfLife.Load() != signsBefore
		// A token that cannot be had just now, or a rate limit, does not mean that the server is dead.
		inconclusive := hasType[*oauth.UnavailableError](err) || statusOf(err) == http.StatusTooManyRequests
		if alive || inconclusive || (silent && wasWaiting) {
			return nil
		}
	}
	return err
}

// isSignOfLife reports whether a message shows that the connection works.
// An error from a remote legacy server does not, since one that has lost our session may answer all requests so.
func (c *Conn) isSignOfLife(m *wire.Message) bool {
	return m.Error == nil || c.target.transport == nil || c.modern()
}

func noAnswerError(timeout time.Duration) error {
	return fmt.Errorf("no answer within %s", timeout)
}

func (c *Conn) pingMethod() string {
	if c.modern() {
		return "server/discover"
	}
	return "ping"
}

// busyFor returns how long the requests sent so far may still take.
func (c *Conn) busyFor() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	var longest time.Duration
	for _, x := range c.pending {
		longest = max(longest, time.Until(x.deadline))
	}
	for _, request := range c.abandoned {
		longest = max(longest, time.Until(request.deadline))
	}
	return longest
}
