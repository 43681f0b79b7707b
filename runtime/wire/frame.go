package wire

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/openclaw-go/openclaw-mcp/runtime/budget"
)

const (
	// MaxMessage bounds one message, from a server or from an agent.
	MaxMessage = 64 << 20
	// smallFrame is the size below which a frame is allocated, and not taken from the pool.
	smallFrame = 16 << 10
	// initialBuffer is the size of the buffer that reading starts with, when the length of the input is unknown.
	initialBuffer = 4 << 10
	// salvageLength is how much of each end of an oversized message is kept, so that its id can be found.
	salvageLength = 512
)

// Frame is the bytes of one message.
type Frame struct {
	Bytes []byte

	// pooled is the buffer that holds Bytes, if it came from the pool.
	pooled *buffer
}

// lastLargeFrame is the length of the latest frame that outgrew the smallest buffer.
// Large messages tend to come in runs, so it is a good guess at the length of the next one.
var lastLargeFrame atomic.Int64

// Release returns the buffer of a large frame to the pool. The frame's bytes must not be used afterwards.
func (f *Frame) Release() {
	if f.pooled != nil {
		f.pooled.recycle(f.Bytes)
		*f = Frame{}
	}
}

// claim returns the frame's claim on the memory budget, which is a new one if the frame has no pooled buffer.
func (f *Frame) claim(kind budget.Kind) *budget.Claim {
	if f.pooled == nil {
		return budget.Process.NewClaim(kind)
	}
	return f.pooled.claim.Load()
}

// moveTo moves the frame to a pooled buffer with room for size bytes, which takes over the frame's claim.
func (f *Frame) moveTo(size int, claim *budget.Claim) {
	pooled := getBuffer(size, claim)
	moved := append(pooled.bytes[:0], f.Bytes...)
	if f.pooled != nil {
		f.pooled.claim.Store(nil)
		f.Release()
	}
	*f = Frame{Bytes: moved, pooled: pooled}
}

// resize moves the frame to a pooled buffer with room for size bytes. It does not wait for the memory budget,
// so it is only for bytes that are in memory already.
func (f *Frame) resize(size int, kind budget.Kind) {
	claim := f.claim(kind)
	claim.Force(bufferSize(size))
	f.moveTo(size, claim)
}

// grow makes room in a full frame whose end has not been read. It waits for the memory budget.
func (f *Frame) grow(kind budget.Kind) error {
	claim := f.claim(kind)
	size := bufferSize(2 * len(f.Bytes))
	guess := bufferSize(int(lastLargeFrame.Load()))
	if f.pooled != nil && guess > size && claim.TryGrow(guess) {
		size = guess
	} else if err := claim.Grow(size); err != nil {
		return err
	}
	f.moveTo(size, claim)
	return nil
}

// complete ends the growth of a frame. If its buffer is far too large, it moves to one that fits.
// It may wait for the memory budget.
func (f *Frame) complete(kind budget.Kind) error {
	if f.pooled == nil {
		return nil
	}
	if len(f.pooled.bytes) > smallestBuffer {
		lastLargeFrame.Store(int64(len(f.Bytes)))
	}
	if len(f.pooled.bytes) > 2*bufferSize(len(f.Bytes)) {
		f.resize(len(f.Bytes), kind)
	}
	return f.claim(kind).Complete()
}

// fill reads once into the frame's spare capacity.
func (f *Frame) fill(r io.Reader) error {
	n, err := r.Read(f.Bytes[len(f.Bytes):cap(f.Bytes)])
	f.Bytes = f.Bytes[:len(f.Bytes)+n]
	return err
}

// TooLargeError reports a message that was skipped, because it is larger than its limit,
// or than the room that the memory budget had for it.
type TooLargeError struct {
	Limit int
	// Head and Tail are the two ends of the message, as far as they are known. They are meant for SalvageID.
	Head, Tail []byte
	// NoRoom is the refusal of the memory budget. It is nil if the message is past Limit.
	NoRoom error
}

func (e *TooLargeError) Error() string {
	if e.NoRoom != nil {
		return e.NoRoom.Error()
	}
	return fmt.Sprintf("the message is larger than %d MiB", e.Limit>>20)
}

func (e *TooLargeError) Unwrap() error { return e.NoRoom }

// ReadFrame reads all of r, which is an HTTP body of the given length. A length of -1 means that it is unknown.
// A body of more than limit bytes gives a *TooLargeError, and so does one for which the memory budget has no room.
func ReadFrame(r io.Reader, length int64, limit int) (Frame, error) {
	return readFrame(r, length, limit, budget.Result)
}

// ReadRequest is ReadFrame for the body of a caller's request.
func ReadRequest(r *http.Request, limit int) (Frame, error) {
	return readFrame(r.Body, r.ContentLength, limit, budget.Request)
}

func readFrame(r io.Reader, length int64, limit int, kind budget.Kind) (Frame, error) {
	if length > int64(limit) {
		return Frame{}, &TooLargeError{Limit: limit}
	}
	f, noRoom := frameForBody(int(length), kind)
	for noRoom == nil {
		err := f.fill(r)
		switch {
		case len(f.Bytes) > limit:
			f.Release()
			return Frame{}, &TooLargeError{Limit: limit}
		case errors.Is(err, io.EOF):
			if noRoom = f.complete(kind); noRoom == nil {
				return f, nil
			}
		case err != nil:
			f.Release()
			return Frame{}, err
		case len(f.Bytes) == cap(f.Bytes):
			noRoom = f.grow(kind)
		}
	}
	f.Release()
	return Frame{}, &TooLargeError{Limit: limit, NoRoom: noRoom}
}

// frameForBody returns an empty frame for a body whose length is negative if unknown.
// It has room for one byte more, so that the read which finds the end of the body needs no larger buffer.
func frameForBody(length int, kind budget.Kind) (Frame, error) {
	var f Frame
	switch {
	case length < 0:
		f.Bytes = make([]byte, 0, initialBuffer)
	case length < smallFrame:
		f.Bytes = make([]byte, 0, length+1)
	default:
		claim := f.claim(kind)
		if err := claim.Reserve(bufferSize(length + 1)); err != nil {
			return Frame{}, err
		}
		f.moveTo(length+1, claim)
	}
	return f, nil
}
