package wire

import (
	"errors"
	"fmt"
	"io"
	"sync"
)

const (
	// MaxMessage bounds one message, from a server or from an agent.
	MaxMessage = 64 << 20
	// smallFrame is the size below which a frame is allocated, and not taken from the pool.
	smallFrame = 16 << 10
	// minPooledBuffer is the size of the smallest buffer in the pool.
	minPooledBuffer = 4 * smallFrame
	// initialBuffer is the size of the buffer that reading starts with, when the length of the input is unknown.
	initialBuffer = 4 << 10
	// salvageLength is how much of each end of an oversized message is kept, so that its id can be found.
	salvageLength = 512
)

// Frame is the bytes of one message.
type Frame struct {
	Bytes []byte

	// pooled is the buffer that holds Bytes, if it came from the pool.
	pooled *[]byte
}

// bufferPool holds the buffers of large frames, as *[]byte.
var bufferPool sync.Pool

// getBuffer returns a buffer of at least size bytes, from the pool if it has one.
func getBuffer(size int) *[]byte {
	if buffer, ok := bufferPool.Get().(*[]byte); ok && len(*buffer) >= size {
		return buffer
	}
	// The extra room lets the buffer be used again for a slightly larger message.
	buffer := make([]byte, max(size+size/8, minPooledBuffer))
	return &buffer
}

// Release returns the buffer of a large frame to the pool. The frame's bytes must not be used afterwards.
func (f *Frame) Release() {
	if f.pooled != nil {
		if wipeOnRelease {
			clear(f.Bytes)
		}
		bufferPool.Put(f.pooled)
		*f = Frame{}
	}
}

// grow moves the frame to a pooled buffer with room for size bytes.
func (f *Frame) grow(size int) {
	buffer := getBuffer(size)
	moved := append((*buffer)[:0], f.Bytes...)
	f.Release()
	*f = Frame{Bytes: moved, pooled: buffer}
}

// fill reads once into the frame's spare capacity.
func (f *Frame) fill(r io.Reader) error {
	n, err := r.Read(f.Bytes[len(f.Bytes):cap(f.Bytes)])
	f.Bytes = f.Bytes[:len(f.Bytes)+n]
	return err
}

// TooLargeError reports a message that is larger than its limit.
type TooLargeError struct {
	Limit int
	// Head and Tail are the two ends of the message, as far as they are known. They are meant for SalvageID.
	Head, Tail []byte
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the message is larger than %d MiB", e.Limit>>20)
}

// ReadFrame reads all of r, which is an HTTP body of the given length. A length of -1 means that it is unknown.
// A body of more than limit bytes gives a *TooLargeError.
func ReadFrame(r io.Reader, length int64, limit int) (Frame, error) {
	if length > int64(limit) {
		return Frame{}, &TooLargeError{Limit: limit}
	}
	f := frameForBody(int(length))
	for {
		if len(f.Bytes) == cap(f.Bytes) {
			f.grow(2 * len(f.Bytes))
		}
		err := f.fill(r)
		switch {
		case len(f.Bytes) > limit:
			return Frame{}, &TooLargeError{Limit: limit}
		case errors.Is(err, io.EOF):
			return f, nil
		case err != nil:
			return Frame{}, err
		}
	}
}

// frameForBody returns an empty frame for a body whose length is negative if unknown.
// It has room for one byte more, so that the read which finds the end of the body needs no larger buffer.
func frameForBody(length int) Frame {
	var f Frame
	switch {
	case length < 0:
		f.Bytes = make([]byte, 0, initialBuffer)
	case length < smallFrame:
		f.Bytes = make([]byte, 0, length+1)
	default:
		f.grow(length + 1)
	}
	return f
}
