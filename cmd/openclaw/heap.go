package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// busyHeadroom is how far the heap may grow between two collections under load.
	busyHeadroom = 32 << 20
	// A process that allocates busyBytes within one paceInterval is under load, and one that stays under idleBytes for quietTicks of them is idle.
	paceInterval = 250 * time.Millisecond
	busyBytes    = 8 << 20
	idleBytes    = 1 << 20
	quietTicks   = 8
)

// paceHeap trades memory for speed only while there is load. Our live heap is a few MiB, so by default the collector
// would run a hundred times a second; a fixed larger heap would stay resident when idle. GOGC turns this off.
func paceHeap(ctx context.Context, ready func() bool) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var allocated, released uint64
	for tick, quiet := time.Tick(paceInterval), 0; ; {
		wasReady := ready() // Starting is no load.
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		metrics.Read(samples)
		before, live := allocated, max(samples[1].Value.Uint64(), 4<<20)
		switch allocated = samples[0].Value.Uint64(); {
		case allocated-before >= busyBytes && wasReady:
			quiet = 0
			debug.SetGCPercent(max(100, int(100*busyHeadroom/live)))
		case allocated-before >= idleBytes:
			quiet = 0
		case quiet < quietTicks:
			quiet++
		case allocated-released >= busyBytes+live:
			released = allocated
			debug.SetGCPercent(100)
			debug.FreeOSMemory()
			debug.FreeOSMemory() // Recycled buffers outlast one collection.
		}
	}
}
