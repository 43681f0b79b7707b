package upstream

import (
	"errors"
	"net/http"
	"time"
)

const (
	// maxRetryAfter bounds the wait that a server can ask for.
	maxRetryAfter = 15 * time.Minute
	// blockedRetryDelay is the wait after a 403 that is no credential's fault.
	blockedRetryDelay = 30 * time.Second
)

// RetryAfter returns how long to wait before what failed with err is tried again. That is the server's Retry-After,
// up to 15 minutes, or 30 s for a 403 that is no credential's fault. For any other error it is zero.
func RetryAfter(err error) time.Duration {
	status, ok := errors.AsType[*StatusError](err)
	switch {
	case !ok:
		return 0
	case status.RetryAfter > 0:
		return min(status.RetryAfter, maxRetryAfter)
	case status.Blocked:
		return blockedRetryDelay
	default:
		return 0
	}
}

// isThrottled reports whether err is an HTTP error that tells us to come back later.
func isThrottled(err error) bool {
	return RetryAfter(err) > 0 || statusOf(err) == http.StatusTooManyRequests
}

// isTransient reports whether err is an HTTP failure that may pass by itself.
func isTransient(err error) bool {
	status := statusOf(err)
	return isThrottled(err) ||
		status == http.StatusRequestTimeout ||
		status >= http.StatusInternalServerError ||
		FateOf(err) == Lost
}

// holdOff suspends the requests that we make of our own accord: health checks, expired lists and reopened streams.
func (c *Conn) holdOff(d time.Duration) { c.holdOffUntil.Store(new(time.Now().Add(d))) }

// holdOffLeft returns what is left of the wait that the server has asked for.
func (c *Conn) holdOffLeft() time.Duration {
	until := c.holdOffUntil.Load()
	if until == nil {
		return 0
	}
	return max(0, time.Until(*until))
}
