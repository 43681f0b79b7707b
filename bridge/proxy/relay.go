// Package proxy relays an agent's stdio to a controller,
// and keeps the agent's session across the controller's restarts.
package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// DefaultWait is how long a request waits for a controller that is away.
	DefaultWait = 45 * time.Second
	// MaxWaiting bounds the requests that wait for a controller.
	MaxWaiting = 1024
	// MaxWaitingBytes bounds the total size of those requests.
	MaxWaitingBytes = 2 * wire.MaxMessage
	// lastRepliesTimeout is how long requests are still answered after the agent's input has ended.
	lastRepliesTimeout = 2 * time.Second
)

// Options configure Run. All but Wait and Log are required.
type Options struct {
	Controller Controller
	// In carries the agent's messages, one on each line.
	In io.Reader
	// Out receives the messages for the agent, one on each line.
	Out io.Writer
	Log logr.Logger
	// Wait is how long a request waits for a controller that is away. Zero means DefaultWait.
	Wait time.Duration
}

// relay is one agent's session. The goroutine that reads a message also writes it on, with no queue in between.
type relay struct {
	Options
	// stop makes Run return.
	stop context.CancelFunc
	// requestQueued is signalled when a request begins to wait for a controller.
	requestQueued chan struct{}
	// requestSettled is signalled when unanswered has gone down.
	requestSettled chan struct{}

	// outMu guards Out.
	outMu sync.Mutex

	// mu guards the fields below.
	mu sync.Mutex
	// current is nil while no controller is attached.
	current *attachment
	// pending holds the unanswered requests, by their key.
	pending map[string]*request
	// waiting holds those pending requests that are yet to be sent, oldest first.
	waiting      []*request
	waitingBytes int
	// unanswered counts the requests whose replies are still awaited when the agent's input ends.
	// Listens are not among them, since they stay open.
	unanswered int
	// questions holds the controller's open requests, by the id that the agent was given.
	questions map[string]question
	// lastSerial is the number of the latest request or question.
	lastSerial uint64
	session    sessionState
	// usedServers is set once a request of the current session may have left state in a server.
	usedServers bool
}

// Run relays until In or ctx ends, or Out fails. A read of In may still be waiting when it returns.
// If the controller cannot be reached at first, Run returns an error and has read nothing. Later it only reconnects.
func Run(ctx context.Context, options Options) error {
	options.Wait = cmp.Or(options.Wait, DefaultWait)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := &relay{
		Options:        options,
		stop:           stop,
		requestQueued:  make(chan struct{}, 1),
		requestSettled: make(chan struct{}, 1),
		pending:        map[string]*request{},
		questions:      map[string]question{},
	}
	first, err := r.attach(ctx)
	if err != nil {
		return err
	}
	defer r.Controller.leave()
	first.ready = true
	go func() {
		defer stop()
		r.readAgent()
		r.awaitLastReplies()
	}()
	r.stayAttached(ctx, first)
	return nil
}

// readAgent handles the agent's lines until its input ends.
func (r *relay) readAgent() {
	lines := wire.NewLineReader(r.In, wire.MaxMessage)
	for {
		frame, err := lines.Next()
		tooLarge, isTooLarge := errors.AsType[*wire.TooLargeError](err)
		switch {
		case isTooLarge:
			r.write(tooLargeResponse(tooLarge))
		case err != nil:
			return
		case wire.IsBatch(frame.Bytes):
			r.handleAgentBatch(frame)
		case len(bytes.TrimSpace(frame.Bytes)) > 0:
			r.handleAgentMessage(parseMessage(frame), nil)
		}
	}
}

// handleAgentMessage passes on one message of the agent. b is the batch that it came in, if any.
func (r *relay) handleAgentMessage(m *message, b *batch) {
	switch {
	case m.expectsReply():
		r.submit(&request{message: m, batch: b})
	case m.isResponse():
		r.answerQuestion(m)
	case m.Method == methodCancelled:
		r.cancel(m)
	default:
		r.forwardNotification(m)
	}
}

// forwardNotification sends a notification to the controller.
// If none is attached, the notification is dropped, since it would mean nothing to the next one.
func (r *relay) forwardNotification(m *message) {
	r.mu.Lock()
	a := r.current
	r.mu.Unlock()
	if a != nil {
		a.link.send(m)
	}
}

// awaitLastReplies gives the requests that are still unanswered a moment to finish.
func (r *relay) awaitLastReplies() {
	timeout := time.After(lastRepliesTimeout)
	for r.hasUnanswered() {
		select {
		case <-r.requestSettled:
		case <-timeout:
			return
		}
	}
}

func (r *relay) hasUnanswered() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unanswered > 0
}

// write sends the agent a message, and releases its frame.
// It waits for an agent that is behind, which in turn holds the controller back.
func (r *relay) write(m *message) {
	r.outMu.Lock()
	defer r.outMu.Unlock()
	if _, err := r.Out.Write(m.line()); err != nil {
		r.stop()
	}
	m.frame.Release()
}

// signal fills a channel that has one slot. It never blocks.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// clearSignal empties a channel that has one slot. It never blocks.
func clearSignal(c <-chan struct{}) {
	select {
	case <-c:
	default:
	}
}
