// Package audit writes one JSON line for each tool call: who called what, and how it ended.
// Arguments and results are never written.
package audit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
)

const (
	// Stdout is the path that stands for standard output.
	Stdout = "-"

	// maxPending bounds the bytes that wait for a slow file. Past it, lines are counted and dropped, so that no call waits.
	maxPending = 16 << 20
	// gatherFor is how long lines collect before a write, so that a busy gateway makes few system calls.
	gatherFor = 10 * time.Millisecond
	// retryAfter is the pause after a failed write.
	retryAfter = time.Second
	// maxIdleBuffer is the largest buffer that is kept for reuse.
	maxIdleBuffer = 1 << 20
)

// Log is an audit log. It is a pool.Recorder, and writes only while Start runs.
type Log struct {
	path string
	log  logr.Logger
	wake chan struct{}

	// mu guards the fields below. It is never held during I/O.
	mu      sync.Mutex
	pending []byte
	dropped int

	// fileMu guards the fields below.
	fileMu sync.Mutex
	// file is nil once Start has returned.
	file *os.File
	// batch holds what was taken from pending and is not yet written.
	batch []byte
}

// Open opens a log for appending. A new file is readable only by its owner.
func Open(path string, log logr.Logger) (*Log, error) {
	file, err := openFile(path)
	if err != nil {
		return nil, err
	}
	return &Log{path: path, log: log, wake: make(chan struct{}, 1), file: file}, nil
}

func openFile(path string) (*os.File, error) {
	if path == Stdout {
		return os.Stdout, nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("audit log: %w", err)
	}
	return file, nil
}

// Record queues the line of a call. It does no I/O.
func (l *Log) Record(call pool.Invocation, done pool.Completion) {
	var scratch [512]byte
	line := appendLine(scratch[:0], time.Now(), call, done)

	l.mu.Lock()
	first := len(l.pending) == 0
	if len(l.pending)+len(line) > maxPending {
		l.dropped++
	} else {
		l.pending = append(l.pending, line...)
	}
	l.mu.Unlock()
	if first {
		l.signal()
	}
}

func (l *Log) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Start writes lines until ctx ends, and then writes the rest and closes the file.
func (l *Log) Start(ctx context.Context) error {
	for pause := gatherFor; ; {
		select {
		case <-ctx.Done():
			return l.close()
		case <-l.wake:
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		l.fileMu.Lock()
		err := l.flush()
		l.fileMu.Unlock()
		if err == nil {
			pause = gatherFor
			continue
		}
		if pause != retryAfter {
			l.log.Error(err, "cannot write the audit log; holding its lines and trying again")
		}
		pause = retryAfter
		l.signal()
	}
}

// Reopen opens the path anew, after the file has been moved away. On an error the old file stays in use.
func (l *Log) Reopen() error {
	l.fileMu.Lock()
	defer l.fileMu.Unlock()
	if l.path == Stdout || l.file == nil {
		return nil
	}
	file, err := openFile(l.path)
	if err != nil {
		return err
	}
	old := l.file
	l.file = file
	return old.Close()
}

func (l *Log) close() error {
	l.fileMu.Lock()
	defer l.fileMu.Unlock()
	err := l.flush()
	if l.path != Stdout {
		err = errors.Join(err, l.file.Close())
	}
	l.file = nil
	return err
}

// flush writes what a failed write left over, and then what is pending. The caller holds fileMu.
func (l *Log) flush() error {
	if err := l.writeBatch(); err != nil {
		return err
	}
	l.mu.Lock()
	l.batch, l.pending = l.pending, l.batch
	dropped := l.dropped
	l.dropped = 0
	l.mu.Unlock()
	if dropped > 0 {
		l.log.Error(nil, "the audit log fell behind and lost lines", "dropped", dropped)
		l.batch = appendGap(l.batch, time.Now(), dropped)
	}
	return l.writeBatch()
}

func (l *Log) writeBatch() error {
	if len(l.batch) == 0 {
		return nil
	}
	n, err := l.file.Write(l.batch)
	l.batch = l.batch[:copy(l.batch, l.batch[n:])]
	if err == nil && cap(l.batch) > maxIdleBuffer {
		l.batch = nil
	}
	return err
}
