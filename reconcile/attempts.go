package reconcile

import (
	"math/rand/v2"
	"time"
)

const (
	// MinBackoff is the wait before the second retry; the first is at once. Each wait is cut by up to a quarter.
	MinBackoff = 250 * time.Millisecond
	// MaxBackoff is where the doubling ends.
	MaxBackoff = 30 * time.Second
	// StableAfter is how long a connection must last to clear its failures.
	StableAfter = 10 * time.Second
	// StableInUse is the same for one that was called.
	StableInUse = time.Second
)

// Attempts is the record of something that is retried. The zero value has never failed.
type Attempts struct {
	Failures int
	RetryAt  time.Time
	// Parked means that only an edit, a login or a reload can help.
	Parked bool
}

// Failed records one more failure, and when to try again.
func (a *Attempts) Failed(now time.Time) {
	a.RetryAt = now
	if a.Failures > 0 {
		delay := min(MinBackoff<<min(a.Failures-1, 16), MaxBackoff)
		a.RetryAt = now.Add(delay - rand.N(delay/4))
	}
	a.Failures++
}

// Lost records the end of a connection that was up for so long.
func (a *Attempts) Lost(now time.Time, up time.Duration, used bool) {
	if up >= StableAfter || used && up >= StableInUse {
		a.Failures = 0
	}
	a.Failed(now)
}
