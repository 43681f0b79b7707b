package budget

import (
	"context"
	"fmt"
	"time"
)

const (
	// LargeResult is the size past which a result counts against the share of its caller.
	LargeResult = 1 << 20
	// shareGrace is how long a caller may take over one result while further ones wait and room is short.
	shareGrace = 2 * time.Second
)

// reader is a caller to whom large results are being written.
type reader struct {
	// unread is the size of those results.
	unread int
	// lastRead is when the caller last finished reading one, or was given its first.
	lastRead time.Time
}

// Deliver waits until a result of size bytes may be written to a caller. done must be called once it has been.
//
// The results that one caller is reading may hold half of the budget, so that a slow reader cannot stall the others.
// A further result waits for as long as that hurts nobody. After that Deliver fails, and the result must be dropped.
// isAlone reports whether no other caller has a call in progress. It is nil if that cannot be told.
func (b *Budget) Deliver(ctx context.Context, caller string, size int, isAlone func() bool) (done func(), err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.exceedsShare(caller, size) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		r := b.readers[caller]
		roomIsShort := b.waiters > 0 || b.used > b.limit-b.limit/4
		hurtsOthers := roomIsShort && (isAlone == nil || !isAlone())
		if hurtsOthers && time.Since(r.lastRead) >= shareGrace {
			const format = "overloaded: the call ran, but its result was dropped, " +
				"because the caller has yet to read %d MiB of earlier results"
			return nil, fmt.Errorf(format, r.unread>>20)
		}
		b.waitForChange()
	}
	if b.readers == nil {
		b.readers = map[string]*reader{}
	}
	if b.readers[caller] == nil {
		b.readers[caller] = &reader{lastRead: time.Now()}
	}
	b.readers[caller].unread += size
	return func() { b.finishDelivery(caller, size) }, nil
}

func (b *Budget) exceedsShare(caller string, size int) bool {
	r := b.readers[caller]
	return b.limit > 0 && r != nil && r.unread+size > b.limit/2
}

func (b *Budget) finishDelivery(caller string, size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.readers[caller]
	r.unread -= size
	r.lastRead = time.Now()
	if r.unread == 0 {
		delete(b.readers, caller)
	}
	b.changed.Notify()
}
