package servers

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
)

// MaxLogLines is how many lines of each server are kept.
const MaxLogLines = 500

// logbook keeps a server's recent output across its restarts. A writer never waits for a reader.
type logbook struct {
	mu    sync.Mutex
	lines []status.LogLine
	// total counts every line ever added.
	total  int
	closed bool
	// grew, if someone waits, is closed by the next line.
	grew chan struct{}
}

func (l *logbook) add(stream, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines[max(0, len(l.lines)-MaxLogLines+1):], status.LogLine{Time: time.Now(), Stream: stream, Text: text})
	l.total++
	l.wake()
}

func (l *logbook) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.wake()
}

func (l *logbook) wake() {
	if l.grew != nil {
		close(l.grew)
		l.grew = nil
	}
}

// since returns the kept lines after the first seen, the new count, and a channel for the next, or nil if none will come.
func (l *logbook) since(seen int) ([]status.LogLine, int, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.grew == nil && !l.closed {
		l.grew = make(chan struct{})
	}
	return slices.Clone(l.lines[max(0, len(l.lines)-(l.total-seen)):]), l.total, l.grew
}

// Logs passes a server's recent output to emit and, with follow, all that comes until
// ctx ends or the server is removed. It reports whether there is such a server.
func (r *Reconciler) Logs(ctx context.Context, name string, follow bool, emit func([]status.LogLine)) bool {
	r.mu.Lock()
	s := r.servers[name]
	r.mu.Unlock()
	if s == nil {
		return false
	}
	for seen := 0; ; {
		lines, total, grew := s.logs.since(seen)
		seen = total
		if emit(lines); !follow || grew == nil {
			return true
		}
		select {
		case <-grew:
		case <-ctx.Done():
			return true
		}
	}
}
