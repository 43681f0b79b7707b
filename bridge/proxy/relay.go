// Package proxy relays an agent's stdio to a controller, and keeps the agent's session across the controller's restarts.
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
	// MaxWaiting bounds the requests that wait for it.
	MaxWaiting = 1024
	// MaxWaitingBytes bounds their size in all.
	MaxWaitingBytes = 2 * wire.MaxMessage
	// lastReplies is how long requests are still answered after the agent's input has ended.
	lastReplies = 2 * time.Second
)

// Options configure Run. All but Wait and Log are required.
type Options struct {
	Controller Controller
	// In and Out are the agent's stream of lines.
	In  io.Reader
	Out io.Writer
	Log logr.Logger
	// Wait is zero for DefaultWait.
	Wait time.Duration
}

// relay is one agent's session. Each direction is read and written by one goroutine, with no queue in between.
type relay struct {
	Options
	stop context.CancelFunc
	// asked is signalled when a request begins to wait, and settled when one has ended.
	asked, settled chan struct{}

	// writing guards Out.
	writing sync.Mutex

	mu sync.Mutex
	// current is nil while no controller is attached.
	current *attachment
	// pending holds the unanswered requests by id, and waiting those of them that are yet to be sent, oldest first.
	pending      map[string]*request
	waiting      []*request
	waitingBytes int
	// owed counts the requests whose replies are awaited once the agent's input has ended.
	owed int
	// questions holds the controller's requests, by the id that the agent was given.
	questions map[string]question
	// serial numbers requests and questions.
	serial uint64
	state  state
}

// Run relays until In or ctx ends, or Out fails. It returns an error, having read nothing, if the controller
// cannot be reached at first; from then on it only reconnects. A read of In may still be waiting when it returns.
func Run(ctx context.Context, options Options) error {
	options.Wait = cmp.Or(options.Wait, DefaultWait)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := &relay{
		Options: options, stop: stop, asked: make(chan struct{}, 1), settled: make(chan struct{}, 1),
		pending: map[string]*request{}, questions: map[string]question{},
	}
	first, err := r.attach(ctx)
	if err != nil {
		return err
	}
	first.ready = true
	go func() {
		defer stop()
		r.readAgent()
		r.awaitReplies()
	}()
	r.stayAttached(ctx, first)
	return nil
}

func (r *relay) readAgent() {
	for lines := wire.NewLineReader(r.In, wire.MaxMessage); ; {
		frame, err := lines.Next()
		tooLarge, _ := errors.AsType[*wire.TooLargeError](err)
		switch {
		case tooLarge != nil:
			r.write(unreadable(tooLarge))
		case err != nil:
			return
		case wire.IsBatch(frame.Bytes):
			r.fromAgentBatch(frame)
		case len(bytes.TrimSpace(frame.Bytes)) > 0:
			r.fromAgent(read(frame), nil)
		}
	}
}

func (r *relay) fromAgent(m *message, in *batch) {
	switch {
	case m.IsRequest() || !m.valid: // The controller says what is wrong with an invalid line.
		r.submit(&request{message: m, batch: in})
	case m.isResponse():
		r.answerQuestion(m)
	case m.Method == "notifications/cancelled":
		r.cancel(m)
	default:
		r.mu.Lock()
		a := r.current
		r.mu.Unlock()
		if a != nil { // What a notification says of the past is nothing to the next controller.
			a.link.send(m)
		}
	}
}

func (r *relay) awaitReplies() {
	for overdue := time.After(lastReplies); r.owesReplies(); {
		select {
		case <-r.settled:
		case <-overdue:
			return
		}
	}
}

func (r *relay) owesReplies() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.owed > 0
}

// write sends the agent a message. It waits for an agent that is behind, and so holds the controller back.
func (r *relay) write(m *message) {
	r.writing.Lock()
	defer r.writing.Unlock()
	if _, err := r.Out.Write(m.line()); err != nil {
		r.stop()
	}
	m.frame.Release()
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
