package pool

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"
)

// MaxQueued bounds the calls that wait for one of a server's maxConcurrentCalls.
const MaxQueued = 128

// limiter holds calls back in order of arrival. A nil limiter holds none.
type limiter struct {
	mu             sync.Mutex
	limit, running int
	// waiting has a channel for each call in the queue, closed when its turn comes.
	waiting []chan struct{}
}

// resized returns the limiter for a new limit, towards which the calls that run and wait count.
func (l *limiter) resized(limit int) *limiter {
	if l == nil {
		l = new(limiter)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.admit()
	if l.limit = limit; limit == 0 {
		l.limit = math.MaxInt
		return nil
	}
	return l
}

func (l *limiter) acquire(ctx context.Context, deadline time.Time) error {
	if l == nil {
		return nil
	}
	turn, err := l.join()
	if turn == nil {
		return err
	}
	select {
	case <-turn:
		return nil
	case <-time.After(time.Until(deadline)):
		err = &Error{Overloaded, "the call's turn did not come within its timeout; retry later or raise maxConcurrentCalls"}
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if !l.leave(turn) {
		l.release()
	}
	return err
}

// join returns a place in the queue, or nil for a call that may run at once.
func (l *limiter) join() (turn chan struct{}, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.running < l.limit:
		l.running++
	case len(l.waiting) >= MaxQueued:
		err = &Error{Overloaded, fmt.Sprintf("%d calls are running and %d waiting; retry later or raise maxConcurrentCalls", l.running, MaxQueued)}
	default:
		turn = make(chan struct{})
		l.waiting = append(l.waiting, turn)
	}
	return turn, err
}

// leave gives up a place in the queue. It reports false if the turn had come already.
func (l *limiter) leave(turn chan struct{}) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.waiting, turn)
	if i >= 0 {
		l.waiting = slices.Delete(l.waiting, i, i+1)
	}
	return i >= 0
}

func (l *limiter) release() {
	if l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.running--
		l.admit()
	}
}

// admit lets in the calls for which there is room. The caller holds l.mu.
func (l *limiter) admit() {
	for ; l.running < l.limit && len(l.waiting) > 0; l.running++ {
		close(l.waiting[0])
		l.waiting = l.waiting[1:]
	}
}
