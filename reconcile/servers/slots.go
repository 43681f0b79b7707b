package servers

import (
	"context"
	"sync"
	"time"
)

const (
	// MaxStarts bounds the servers that start at once. Those that keep failing have a second set of slots to themselves.
	MaxStarts = 32
	// startLease is how long a start keeps its slot, so that servers which hang cannot hold them all.
	startLease = time.Second
)

type startSlots struct{ fresh, retries chan struct{} }

func newStartSlots() startSlots {
	return startSlots{make(chan struct{}, MaxStarts), make(chan struct{}, MaxStarts)}
}

func (s startSlots) acquire(ctx context.Context, retrying bool) (release func(), err error) {
	slots := s.fresh
	if retrying {
		slots = s.retries
	}
	select {
	case slots <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	free := sync.OnceFunc(func() { <-slots })
	lease := time.AfterFunc(startLease, free)
	return func() {
		lease.Stop()
		free()
	}, nil
}
