package wire

import (
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/openclaw-go/openclaw-mcp/runtime/budget"
)

const (
	// smallestBuffer is the size of the smallest class of buffers. Each further class has twice the size.
	// It is a little more than a power of two, so that a message of MaxMessage bytes fits together with its framing.
	smallestBuffer = 65 << 10
	// sizeClasses is enough for a queue that holds several messages of MaxMessage bytes.
	sizeClasses = 16
)

// buffer is the memory of a large frame.
type buffer struct {
	bytes []byte
	// claim holds the buffer's part of the memory budget, or nil while the buffer is in the pool.
	// It is a separate object, so that it can be read when the bytes have been collected.
	claim *atomic.Pointer[budget.Claim]
	// kept means that somebody may use the bytes after their frame is released, so the buffer is not used again.
	kept atomic.Bool
}

// bufferPools holds the unused buffers of each size class.
var bufferPools [sizeClasses]sync.Pool

// sizeClass returns the smallest class whose buffers hold size bytes.
func sizeClass(size int) int { return bits.Len(uint(max(size-1, 0) / smallestBuffer)) }

// bufferSize returns the size of the buffer that getBuffer returns for size.
func bufferSize(size int) int { return smallestBuffer << sizeClass(size) }

// getBuffer returns a buffer of at least size bytes. The claim, which must cover it, is released with it.
func getBuffer(size int, claim *budget.Claim) *buffer {
	b, ok := bufferPools[sizeClass(size)].Get().(*buffer)
	if !ok {
		b = &buffer{bytes: make([]byte, bufferSize(size)), claim: new(atomic.Pointer[budget.Claim])}
		// Releasing a frame is optional, so the claim also ends when nothing refers to the bytes any more.
		runtime.AddCleanup(&b.bytes[0], releaseClaim, b.claim)
	}
	b.claim.Store(claim)
	return b
}

func releaseClaim(holder *atomic.Pointer[budget.Claim]) {
	if claim := holder.Swap(nil); claim != nil {
		claim.Release()
	}
}

// recycle gives back the buffer's claim if it still has one, and returns the buffer to its pool unless it is kept.
// used is the part of it that held a message.
func (b *buffer) recycle(used []byte) {
	releaseClaim(b.claim)
	if b.kept.Load() {
		return
	}
	if wipeOnRelease {
		clear(used)
	}
	bufferPools[sizeClass(len(b.bytes))].Put(b)
}
