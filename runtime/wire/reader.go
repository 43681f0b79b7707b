package wire

import (
	"bytes"
	"io"

	"github.com/openclaw-go/openclaw-mcp/runtime/budget"
)

// LineReader splits a stream into lines. A long line is read straight into the buffer that its Frame keeps.
type LineReader struct {
	r     io.Reader
	limit int
	kind  budget.Kind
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

// NewRequestReader returns a reader of the lines that a caller sends.
func NewRequestReader(r io.Reader) *LineReader {
	l := NewLineReader(r, MaxMessage)
	l.kind = budget.Request
	return l
}

// Next returns the next line without its line ending. A line that is past the limit, or for which the memory budget
// has no room, is skipped and gives a *TooLargeError. Reading can go on after that.
func (l *LineReader) Next() (Frame, error) {
	var tooLarge *TooLargeError
	searched := 0
	for {
		line, size, complete := l.peekLine(searched)
		if tooLarge == nil && len(line) > l.limit {
			tooLarge = l.refuse(line, nil)
		}
		switch {
		case complete && tooLarge != nil:
			tooLarge.Tail = tailOf(line)
			l.start += size
			return Frame{}, tooLarge
		case complete:
			l.start += size
			return l.detach(line)
		case l.err != nil:
			l.reset(nil)
			return Frame{}, l.err
		case tooLarge != nil:
			// Of a line that is being skipped, only what may become its tail is kept.
			l.start += max(0, size-salvageLength)
		}
		searched = len(l.unread())
		if err := l.makeRoom(); err != nil {
			tooLarge = l.refuse(line, err)
			continue
		}
		l.err = l.buffer.fill(l.r)
	}
}

// refuse returns the error for a line that is to be skipped. noRoom is nil if the line is past the limit.
func (l *LineReader) refuse(line []byte, noRoom error) *TooLargeError {
	head := line[:min(len(line), salvageLength)]
	return &TooLargeError{Limit: l.limit, Head: bytes.Clone(head), NoRoom: noRoom}
}

func tailOf(line []byte) []byte { return bytes.Clone(line[max(0, len(line)-salvageLength):]) }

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
func (l *LineReader) detach(line []byte) (Frame, error) {
	rest := l.unread()
	detached := Frame{Bytes: line}
	switch {
	case len(line) < smallFrame:
		return Frame{Bytes: bytes.Clone(line)}, nil
	case len(line) < len(rest):
		detached.resize(len(line), l.kind)
	default:
		detached.pooled = l.buffer.pooled
		l.buffer = Frame{}
		l.reset(rest)
	}
	if err := detached.complete(l.kind); err != nil {
		skipped := l.refuse(detached.Bytes, err)
		skipped.Tail = tailOf(detached.Bytes)
		detached.Release()
		return Frame{}, skipped
	}
	return detached, nil
}

// reset gives up the reader's buffer, and goes on with a copy of unread in one that fits it.
func (l *LineReader) reset(unread []byte) {
	previous := l.buffer
	l.start = 0
	if len(unread) < initialBuffer {
		l.buffer = Frame{Bytes: append(l.small, unread...)}
	} else {
		l.buffer = Frame{Bytes: unread}
		l.buffer.resize(len(unread)+1, l.kind)
	}
	previous.Release()
}

// makeRoom leaves the unread input at the start of a buffer that has spare capacity.
// It fails if the memory budget has no room for a larger buffer.
func (l *LineReader) makeRoom() error {
	unread := l.unread()
	isOversized := cap(l.buffer.Bytes) > 2*bufferSize(len(unread))
	switch {
	case len(unread) == 0, l.start > 0 && isOversized:
		l.reset(unread)
	case l.start > 0:
		l.buffer.Bytes = append(l.buffer.Bytes[:0], unread...)
		l.start = 0
	case len(unread) == cap(unread):
		return l.buffer.grow(l.kind)
	}
	return nil
}
