package wire

import (
	"bytes"
	"io"
)

// LineReader splits a stream into lines. A long line is read straight into the buffer that its Frame keeps.
type LineReader struct {
	r     io.Reader
	limit int
	// small is the reader's own buffer, and all that it holds on to while idle. It always has length zero.
	small []byte
	// buffer holds the input that has been read from r. Its bytes are in small, or in a pooled buffer.
	buffer Frame
	// start is the offset in buffer of the first byte that has not been returned.
	start int
	// err is the error of the last read from r.
	err error
}

// NewLineReader returns a reader of lines of at most limit bytes.
func NewLineReader(r io.Reader, limit int) *LineReader {
	small := make([]byte, 0, initialBuffer)
	return &LineReader{
		r:      r,
		limit:  limit,
		small:  small,
		buffer: Frame{Bytes: small},
	}
}

// Next returns the next line without its line ending.
// A line past the limit is skipped and gives a *TooLargeError, after which reading can go on.
func (l *LineReader) Next() (Frame, error) {
	var tooLarge *TooLargeError
	searched := 0
	for {
		line, size, complete := l.peekLine(searched)
		if tooLarge == nil && len(line) > l.limit {
			head := line[:min(len(line), salvageLength)]
			tooLarge = &TooLargeError{Limit: l.limit, Head: bytes.Clone(head)}
		}
		switch {
		case complete && tooLarge != nil:
			tooLarge.Tail = bytes.Clone(line[max(0, len(line)-salvageLength):])
			l.start += size
			return Frame{}, tooLarge
		case complete:
			l.start += size
			return l.detach(line), nil
		case l.err != nil:
			return Frame{}, l.err
		case tooLarge != nil:
			// Of a line that is being skipped, only what may become its tail is kept.
			l.start += max(0, size-salvageLength)
		}
		searched = len(l.unread())
		l.makeRoom()
		l.err = l.buffer.fill(l.r)
	}
}

func (l *LineReader) unread() []byte { return l.buffer.Bytes[l.start:] }

// peekLine returns as much of the next line as has been read, and its size with the line ending.
// The first searched bytes are known to hold no newline. The last line of the input is complete without one.
func (l *LineReader) peekLine(searched int) (line []byte, size int, complete bool) {
	line = l.unread()
	if i := bytes.IndexByte(line[searched:], '\n'); i >= 0 {
		line = line[:searched+i]
		size = len(line) + 1
		complete = true
	} else {
		size = len(line)
		complete = l.err != nil && size > 0
	}
	return bytes.TrimSuffix(line, []byte("\r")), size, complete
}

// detach returns the line that was just consumed as a frame that the reader no longer uses.
// A small line is copied. A large one keeps the buffer, and what follows it is copied instead, if that is less work.
func (l *LineReader) detach(line []byte) Frame {
	rest := l.unread()
	if len(line) < smallFrame || len(line) < len(rest) {
		return Frame{Bytes: bytes.Clone(line)}
	}
	detached := Frame{Bytes: line, pooled: l.buffer.pooled}
	l.start = 0
	if len(rest) < initialBuffer {
		l.buffer = Frame{Bytes: append(l.small, rest...)}
	} else {
		l.buffer = Frame{Bytes: rest}
		l.buffer.grow(2 * len(rest))
	}
	return detached
}

// makeRoom leaves the unread input at the start of a buffer that has spare capacity.
func (l *LineReader) makeRoom() {
	unread := l.unread()
	switch {
	case len(unread) == 0:
		l.buffer.Release()
		l.buffer.Bytes = l.small
	case l.start > 0:
		l.buffer.Bytes = append(l.buffer.Bytes[:0], unread...)
	case len(unread) == cap(unread):
		l.buffer.grow(2 * len(unread))
	}
	l.start = 0
}
