// Package backoff computes how long to wait before something that keeps failing is tried again.
package backoff

import (
	"math/rand/v2"
	"time"
)

// Policy is an exponential backoff: the delay starts at Min and doubles until it reaches Max.
type Policy struct {
	Min time.Duration
	Max time.Duration
}

// Delay returns the wait that follows so many failures in a row. With no failure there is no wait.
// Each wait is shortened by up to a quarter at random, so that clients which failed together do not retry together.
func (p Policy) Delay(failures int) time.Duration {
	if failures <= 0 {
		return 0
	}
	delay := p.Min
	for doubled := 1; doubled < failures && delay < p.Max; doubled++ {
		delay *= 2
	}
	delay = min(delay, p.Max)
	jitter := rand.N(delay/4 + 1)
	return delay - jitter
}
