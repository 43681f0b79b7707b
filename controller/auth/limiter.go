package auth

import (
	"maps"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

const (
	// maxClients bounds the limiter's memory. While that many have recent failures, all others
	// share one allowance: evicting instead would let a crowd of addresses clear a lockout.
	maxClients = 10_000
	// sweepEvery keeps a flood of failures from making each one scan the table.
	sweepEvery = time.Second
)

// limiter counts wrong secrets by client. A right one clears
// nothing, or an agent's token would buy guesses at the operator's.
type limiter struct {
	// lastLockout is when the last lockout ends, or nil. It spares ordinary requests the mutex.
	lastLockout atomic.Pointer[time.Time]

	// mu guards the fields below.
	mu       sync.Mutex
	clients  map[netip.Prefix]*failures
	overflow failures
	swept    time.Time
}

type failures struct {
	count                  int
	windowEnd, lockedUntil time.Time
}

func (f *failures) spent(now time.Time) bool {
	return !now.Before(f.windowEnd) && !now.Before(f.lockedUntil)
}

func newLimiter() *limiter { return &limiter{clients: map[netip.Prefix]*failures{}} }

func (l *limiter) anyLocked() bool {
	end := l.lastLockout.Load()
	if end != nil && time.Until(*end) <= 0 {
		return !l.lastLockout.CompareAndSwap(end, nil)
	}
	return end != nil
}

// lockedFor returns how long a client must still wait, if that is positive.
func (l *limiter) lockedFor(client netip.Prefix) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	record := l.clients[client]
	if record == nil {
		record = &l.overflow
	}
	return time.Until(record.lockedUntil)
}

// fail counts a wrong secret, and reports whether it began a lockout.
func (l *limiter) fail(client netip.Prefix, limit spec.RateLimit) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	record := l.record(client, now)
	if !now.Before(record.windowEnd) {
		record.count, record.windowEnd = 0, now.Add(limit.Window)
	}
	if record.count++; record.count < limit.MaxAttempts {
		return false
	}
	end := now.Add(limit.Lockout)
	*record = failures{lockedUntil: end}
	if last := l.lastLockout.Load(); last == nil || end.After(*last) {
		l.lastLockout.Store(&end)
	}
	return true
}

func (l *limiter) record(client netip.Prefix, now time.Time) *failures {
	if record := l.clients[client]; record != nil {
		return record
	}
	if now.Sub(l.swept) >= sweepEvery {
		l.swept = now
		maps.DeleteFunc(l.clients, func(_ netip.Prefix, f *failures) bool { return f.spent(now) })
	}
	if len(l.clients) >= maxClients {
		return &l.overflow
	}
	l.clients[client] = new(failures)
	return l.clients[client]
}

func rateLimited(wait time.Duration) *httperr.Error {
	return &httperr.Error{
		Status: http.StatusTooManyRequests, Type: "rate_limited", RetryAfter: wait,
		Message: "too many failed attempts to authenticate; try again later",
	}
}
