package wire

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// MaxBacklog bounds the bytes that wait for a peer that is not reading.
	MaxBacklog = 32 << 20
	// MaxHeld bounds the responses that wait for room in the backlog.
	MaxHeld = 2 * MaxMessage
	// keptBuffer is the largest write buffer that an idle LineWriter holds on to.
	keptBuffer = 8 << 10
	// After lonelyRun messages in a row that had no company, senders write for themselves. One in
	// lonelyProbe still takes the slower way, to find out whether there is company again.
	lonelyRun, lonelyProbe = 8, 16
)

// ErrBacklog means that a message was not queued, since the peer is MaxBacklog bytes behind.
var ErrBacklog = errors.New("the peer is not reading its input")

// LineWriter writes messages as lines. Senders only queue, so a peer that stops
// reading blocks none of them, and messages that queue together share one write.
type LineWriter struct {
	w io.Writer
	// raw is w, if it can be written without blocking.
	raw syscall.RawConn
	// failed is told of the first write error.
	failed func(error)
	// held counts the bytes that wait in Reply.
	held atomic.Int64

	mu           sync.Mutex
	queue, spare Frame
	flushing     bool
	// lonely counts the messages since two last queued together.
	lonely int
	// queued and written count bytes since the start.
	queued, written int64
	err             error
	// progress, if someone waits, is closed after the next write.
	progress chan struct{}
}

// NewLineWriter returns a writer to w. It calls failed, once, if a write fails.
func NewLineWriter(w io.Writer, failed func(error)) *LineWriter {
	lines := &LineWriter{w: w, failed: failed}
	// Only a file in non-blocking mode takes a deadline.
	if file, ok := w.(pollable); ok && file.SetWriteDeadline(time.Time{}) == nil {
		lines.raw, _ = file.SyscallConn()
	}
	return lines
}

type pollable interface {
	syscall.Conn
	SetWriteDeadline(time.Time) error
}

// Send queues a message and returns the offset at which it starts, for Reached.
func (w *LineWriter) Send(m *Message) (int64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return 0, w.err
	}
	offset, before := w.queued, len(w.queue.Bytes)
	if before > MaxBacklog {
		return 0, ErrBacklog
	}
	if need := before + m.Size(); need > keptBuffer && need > cap(w.queue.Bytes) {
		w.queue.grow(need + before)
	}
	w.queue.Bytes = m.AppendLine(w.queue.Bytes)
	w.queued += int64(len(w.queue.Bytes) - before)
	if w.lonely++; w.flushing {
		w.lonely = 0
	} else if w.raw == nil || w.lonely < lonelyRun || w.lonely%lonelyProbe == 0 || !w.writeNow() {
		w.flushing = true
		go w.flush()
	}
	return offset, nil
}

// writeNow writes as much of a small queue as needs no waiting, which spares waking another thread,
// and reports whether that was all. The caller holds w.mu. An error is left for flush to meet again.
func (w *LineWriter) writeNow() bool {
	if w.queue.recycled != nil {
		return false
	}
	_ = w.raw.Write(func(fd uintptr) bool {
		if n, _ := syscall.Write(int(fd), w.queue.Bytes); n > 0 {
			w.written += int64(n)
			w.queue.Bytes = append(w.queue.Bytes[:0], w.queue.Bytes[n:]...)
		}
		return true
	})
	return len(w.queue.Bytes) == 0
}

// SendWait is Send, but waits for a peer that is behind.
func (w *LineWriter) SendWait(ctx context.Context, m *Message) error {
	for {
		if _, err := w.Send(m); !errors.Is(err, ErrBacklog) {
			return err
		}
		if err := w.await(ctx, func() bool { return len(w.queue.Bytes) <= MaxBacklog }); err != nil {
			return err
		}
	}
}

// Reply is SendWait for a response, of which a peer can ask for any number.
// Past MaxHeld or WriteTimeout it gives ErrBacklog, and the session should end.
func (w *LineWriter) Reply(ctx context.Context, m *Message) error {
	if _, err := w.Send(m); !errors.Is(err, ErrBacklog) {
		return err
	}
	size := int64(m.Size())
	defer w.held.Add(-size)
	if w.held.Add(size) > MaxHeld {
		return ErrBacklog
	}
	ctx, cancel := context.WithTimeoutCause(ctx, WriteTimeout, ErrBacklog)
	defer cancel()
	return w.SendWait(ctx, m)
}

// Flush waits until all that was queued is written.
func (w *LineWriter) Flush(ctx context.Context) error {
	return w.await(ctx, func() bool { return !w.flushing })
}

// Reached reports whether any of the message at offset was written. It is final once Flush has returned.
func (w *LineWriter) Reached(offset int64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return offset < w.written
}

func (w *LineWriter) await(ctx context.Context, done func() bool) error {
	for {
		w.mu.Lock()
		if w.err != nil || done() {
			defer w.mu.Unlock()
			return w.err
		}
		if w.progress == nil {
			w.progress = make(chan struct{})
		}
		progress := w.progress
		w.mu.Unlock()
		select {
		case <-progress:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (w *LineWriter) flush() {
	// Yielding lets every runnable sender queue first, which saves both sides a system call for each.
	runtime.Gosched()
	w.mu.Lock()
	for w.flushing {
		batch := w.queue
		w.queue, w.spare = w.spare, Frame{}
		w.mu.Unlock()
		n, err := w.w.Write(batch.Bytes)
		batch.Release()
		w.mu.Lock()
		w.spare.Bytes = batch.Bytes[:0]
		w.written += int64(n)
		w.err, w.flushing = err, err == nil && len(w.queue.Bytes) > 0
		if w.progress != nil {
			close(w.progress)
			w.progress = nil
		}
	}
	err := w.err
	w.mu.Unlock()
	if err != nil {
		w.failed(err)
	}
}
