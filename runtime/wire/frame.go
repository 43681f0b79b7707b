package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
)

const (
	// MaxMessage bounds one message, from a server or from an agent.
	MaxMessage = 64 << 20
	// smallFrame is the size up to which a frame is allocated rather than recycled.
	smallFrame = 16 << 10
	// homeSize is the buffer that a LineReader keeps while idle, and minBorrowed the least that it moves on to.
	homeSize    = 4 << 10
	minBorrowed = 4 * smallFrame
	// salvage is how much of each end of an oversized message is kept, to find its id.
	salvage = 512
)

// Frame is the bytes of one message.
type Frame struct {
	Bytes []byte

	recycled *[]byte
}

var buffers sync.Pool

// borrow returns a buffer of at least size bytes.
func borrow(size int) *[]byte {
	if b, ok := buffers.Get().(*[]byte); ok && len(*b) >= size {
		return b
	}
	b := make([]byte, max(size+size/8, minBorrowed))
	return &b
}

// Release recycles a large frame. Its bytes may not be used afterwards.
func (f *Frame) Release() {
	if f.recycled != nil {
		buffers.Put(f.recycled)
		*f = Frame{}
	}
}

// grow moves the frame to a buffer with room for size bytes.
func (f *Frame) grow(size int) {
	b := borrow(size)
	moved := append((*b)[:0], f.Bytes...)
	f.Release()
	*f = Frame{Bytes: moved, recycled: b}
}

// fill reads once into the frame's spare room.
func (f *Frame) fill(r io.Reader) error {
	n, err := r.Read(f.Bytes[len(f.Bytes):cap(f.Bytes)])
	f.Bytes = f.Bytes[:len(f.Bytes)+n]
	return err
}

// TooLargeError is a message past its limit.
type TooLargeError struct {
	Limit int
	// Head and Tail are the two ends of a line, for SalvageID.
	Head, Tail []byte
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the message is larger than %d MiB", e.Limit>>20)
}

// ReadFrame reads all of r, an HTTP body of the given length or -1.
func ReadFrame(r io.Reader, length int64, limit int) (Frame, error) {
	var f Frame
	switch {
	case length > int64(limit):
		return f, &TooLargeError{Limit: limit}
	case length < 0:
		f.Bytes = make([]byte, 0, 4<<10)
	case length < smallFrame:
		f.Bytes = make([]byte, 0, length+1)
	default:
		f.grow(int(length) + 1)
	}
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

// LineReader splits a stream into lines. A long line is read straight into the buffer that its Frame keeps.
type LineReader struct {
	r     io.Reader
	limit int
	home  []byte
	// held is the unread input from offset start on. It is in home, or in a recycled buffer.
	held  Frame
	start int
	err   error
}

// NewLineReader returns a reader of lines of at most limit bytes.
func NewLineReader(r io.Reader, limit int) *LineReader {
	home := make([]byte, 0, homeSize)
	return &LineReader{r: r, limit: limit, home: home, held: Frame{Bytes: home}}
}

// Next returns the next line without its end. A line past the limit is skipped
// and gives a *TooLargeError, after which reading can go on.
func (l *LineReader) Next() (Frame, error) {
	var oversized *TooLargeError
	for scanned := 0; ; {
		unread := l.held.Bytes[l.start:]
		length, next := len(unread), len(unread)
		i := bytes.IndexByte(unread[scanned:], '\n')
		if i >= 0 {
			length, next = scanned+i, scanned+i+1
		}
		line := bytes.TrimSuffix(unread[:length], []byte("\r"))
		if len(line) > l.limit && oversized == nil {
			oversized = &TooLargeError{Limit: l.limit, Head: bytes.Clone(line[:min(len(line), salvage)])}
		}
		switch ended := i >= 0 || l.err != nil && length > 0; {
		case ended && oversized != nil:
			oversized.Tail = bytes.Clone(line[max(0, len(line)-salvage):])
			l.start += next
			return Frame{}, oversized
		case ended:
			return l.take(line, next), nil
		case l.err != nil:
			return Frame{}, l.err
		case oversized != nil:
			l.start += max(0, length-salvage)
		}
		scanned = len(l.held.Bytes) - l.start
		l.makeRoom()
		l.err = l.held.fill(l.r)
	}
}

// take hands out a line and moves past it. A line that fills much of its buffer takes the buffer along.
func (l *LineReader) take(line []byte, next int) Frame {
	l.start += next
	rest := l.held.Bytes[l.start:]
	if len(line) < smallFrame || len(line) < len(rest) {
		return Frame{Bytes: bytes.Clone(line)}
	}
	taken := Frame{Bytes: line, recycled: l.held.recycled}
	l.held, l.start = Frame{Bytes: rest}, 0
	if len(rest) < homeSize {
		l.held.Bytes = append(l.home, rest...)
	} else {
		l.held.grow(2 * len(rest))
	}
	return taken
}

func (l *LineReader) makeRoom() {
	unread := l.held.Bytes[l.start:]
	switch {
	case len(unread) == 0:
		l.held.Release()
		l.held.Bytes = l.home
	case l.start > 0:
		l.held.Bytes = append(l.held.Bytes[:0], unread...)
	case len(unread) == cap(unread):
		l.held.grow(2 * len(unread))
	}
	l.start = 0
}
