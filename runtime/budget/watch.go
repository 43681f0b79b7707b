package budget

import (
	"sync"
	"time"
)

const (
	// StuckAfter is how long a caller may read nothing while other messages wait for room, before it is cut off.
	// It is less than Patience, so that those messages are still waiting when its memory is freed.
	StuckAfter = 10 * time.Second
	// WriteChunk is how much should be written under one Watch, and so the least that counts as reading.
	WriteChunk = 512 << 10
)

// watch is a write to a caller that has not returned yet.
type watch struct {
	mu    sync.Mutex
	timer *time.Timer
	ended bool
}

// Watch calls cutOff if stop is not called within StuckAfter, as soon as any message is waiting for room.
// A caller who has stopped reading can thus keep its results for as long as nobody else needs their memory.
// cutOff is not running, and will not run, once stop has returned.
func (b *Budget) Watch(cutOff func()) (stop func()) {
	w := new(watch)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(StuckAfter, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		switch {
		case w.ended:
		case b.hasWaiters():
			cutOff()
		default:
			w.timer.Reset(recheckInterval)
		}
	})
	return w.stop
}

func (w *watch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended = true
	w.timer.Stop()
}

func (b *Budget) hasWaiters() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.waiters > 0
}
