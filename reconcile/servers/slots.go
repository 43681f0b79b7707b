package servers

import (
	"context"
	"sync"
	"time"
)

const (
	// MaxStarts is how many instances start at once. Those that keep failing have as many slots again to themselves.
	MaxStarts = 32
	// startLease is how long a start keeps its slot, so that hanging servers cannot block the others.
	startLease = time.Second
)

// startSlots limits the starts that run at once. Each channel holds one value for each slot that is taken.
type startSlots struct {
	fresh   chan struct{}
	retries chan struct{}
}

func newStartSlots() startSlots {
	return startSlots{
		fresh:   make(chan struct{}, MaxStarts),
		retries: make(chan struct{}, MaxStarts),
	}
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
