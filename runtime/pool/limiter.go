package pool

import (
	"cmp"
	"slices"
	"sync"

	"github.com/openclaw-go/openclaw-mcp/runtime/call"
)

// MaxQueued bounds the calls that wait for one of a server's maxConcurrentCalls.
const MaxQueued = 128

// limiter lets a limited number of calls run at once, and admits the others in the order of their arrival.
type limiter struct {
	mu sync.Mutex
	// limit is zero for no limit.
	limit   int
	running int
	// waiting is sorted by call id.
	waiting []*ticket
}

// ticket is one call's place with a limiter, whether it waits or runs.
type ticket struct {
	callID uint64
	// admitted is closed when the call may run.
	admitted chan struct{}
}

// admittedAtOnce is the ticket of every call that did not have to wait.
var admittedAtOnce = func() *ticket {
	t := &ticket{admitted: make(chan struct{})}
	close(t.admitted)
	return t
}()

// resize sets a new limit, towards which the calls that hold a ticket count.
// A call that began while there was no limit holds none, which saves a lock on each call of most servers.
func (l *limiter) resize(limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.limit = limit
	l.admit()
}

// lower is resize for a limit that is stricter than the current one. It ignores any other.
func (l *limiter) lower(limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if limit > 0 && (l.limit == 0 || limit < l.limit) {
		l.limit = limit
	}
}

// join returns a ticket, which must be given back with leave.
// The place depends on the call's id alone, so a call that leaves and joins again stays ahead of later ones.
func (l *limiter) join(callID uint64) (*ticket, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hasRoom() {
		l.running++
		return admittedAtOnce, nil
	}
	if len(l.waiting) >= MaxQueued {
		const format = "%d calls are running and %d waiting; retry later or raise maxConcurrentCalls"
		return nil, call.Errorf(call.Overloaded, format, l.running, MaxQueued)
	}
	t := &ticket{callID: callID, admitted: make(chan struct{})}
	place, _ := slices.BinarySearchFunc(l.waiting, t, func(a, b *ticket) int { return cmp.Compare(a.callID, b.callID) })
	l.waiting = slices.Insert(l.waiting, place, t)
	return t, nil
}

// leave gives back a ticket. That frees its place in the queue or, if it had been admitted, its turn.
func (l *limiter) leave(t *ticket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !t.isAdmitted() {
		l.waiting = slices.DeleteFunc(l.waiting, func(other *ticket) bool { return other == t })
		return
	}
	l.running--
	l.admit()
}

// admit lets in the calls for which there is room. The caller holds l.mu.
func (l *limiter) admit() {
	for l.hasRoom() && len(l.waiting) > 0 {
		close(l.waiting[0].admitted)
		l.waiting = slices.Delete(l.waiting, 0, 1)
		l.running++
	}
}

func (l *limiter) hasRoom() bool { return l.limit == 0 || l.running < l.limit }

func (t *ticket) isAdmitted() bool {
	select {
	case <-t.admitted:
		return true
	default:
		return false
	}
}
