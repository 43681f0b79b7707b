package reconcile

import (
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/backoff"
)

const (
	// MinBackoff is the wait before the second retry. The first retry is made at once.
	MinBackoff = 250 * time.Millisecond
	// MaxBackoff is where the doubling of that wait ends.
	MaxBackoff = 30 * time.Second
	// StableAfter is how long a connection must last to clear its failures.
	StableAfter = 10 * time.Second
	// StableInUse is the same for a connection that was called.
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
	a.RetryAt = now.Add(backoff.Policy{Min: MinBackoff, Max: MaxBackoff}.Delay(a.Failures))
	a.Failures++
}

// Rejected is Failed for an attempt that would fail again if it were repeated at once, such as a start.
func (a *Attempts) Rejected(now time.Time) {
	a.Failures = max(a.Failures, 1)
	a.Failed(now)
}

// WaitUntil puts the next attempt off, if it is due before a time that the server has asked for.
func (a *Attempts) WaitUntil(at time.Time) {
	if at.After(a.RetryAt) {
		a.RetryAt = at
	}
}

// Lost records the end of a connection that was up for so long.
func (a *Attempts) Lost(now time.Time, up time.Duration, used bool) {
	wasStable := up >= StableAfter || used && up >= StableInUse
	if wasStable {
		a.Failures = 0
	}
	a.Failed(now)
}

// KeepsFailing reports whether something has gone wrong beyond the loss of one connection.
func (a Attempts) KeepsFailing() bool { return a.Failures > 1 }
