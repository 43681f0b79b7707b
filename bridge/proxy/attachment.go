package proxy

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/control"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	attachTimeout = 10 * time.Second
	// The delay between attempts to reconnect doubles from minRetry to maxRetry.
	minRetry = 10 * time.Millisecond
	maxRetry = 500 * time.Millisecond
	// refusedRetry follows a refusal, unless the agent asks sooner. Quick attempts with a bad token would lock its address out.
	refusedRetry = 30 * time.Second
)

// Controller is where Run connects to: Local or Remote.
type Controller interface {
	// open starts a session. ctx bounds only the opening. A *control.Error is a refusal that waiting does not mend.
	open(ctx context.Context, a *attachment) (link, error)
}

// link is one session with a controller. It reports what happens to its attachment.
type link interface {
	send(m *message)
	// serve returns once the session or ctx has ended, and nothing more will be received.
	serve(ctx context.Context)
}

// attachment is the relay's side of a link.
type attachment struct {
	relay *relay
	link  link
	// sending counts the requests that are being handed to the link.
	sending sync.WaitGroup
	// ready is set while it takes the agent's requests, and leaving once it never will again. The relay's lock guards both.
	ready, leaving bool
	// drained is set if the controller has said that what it left unanswered did not run.
	drained bool
}

// question is a request of a controller to the agent. Each controller counts from 1, so the agent is given ids of the relay's.
type question struct {
	from *attachment
	id   jsontext.Value
}

func (r *relay) attach(ctx context.Context) (a *attachment, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, attachTimeout, errors.New("the controller does not answer"))
	defer cancel()
	a = &attachment{relay: r}
	if a.link, err = r.Controller.open(ctx, a); err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.current = a
	return a, nil
}

func (r *relay) stayAttached(ctx context.Context, first *attachment) {
	first.link.serve(ctx)
	for a, delay := first, minRetry; ctx.Err() == nil; {
		r.detach(a)
		r.Log.Info("the controller went away; reconnecting")
		if a, delay = r.reattach(ctx, delay); a == nil {
			return
		}
		began := time.Now()
		life, end := context.WithCancel(ctx)
		var resuming sync.WaitGroup
		resuming.Go(func() { a.resume(life) })
		a.link.serve(ctx)
		end()
		if resuming.Wait(); time.Since(began) > maxRetry {
			delay = minRetry
		}
	}
}

// reattach tries until it succeeds, and returns the delay that would have come next. It returns nil if ctx ends.
func (r *relay) reattach(ctx context.Context, delay time.Duration) (*attachment, time.Duration) {
	var asked chan struct{}
	for {
		select {
		case <-time.After(delay):
		case <-asked:
		case <-ctx.Done():
			return nil, 0
		}
		a, err := r.attach(ctx)
		if delay, asked = min(2*delay, maxRetry), nil; err == nil {
			return a, delay
		}
		r.Log.V(1).Info("cannot reconnect yet", "reason", err.Error())
		if refusal, ok := errors.AsType[*control.Error](err); ok {
			r.Log.Error(refusal, "the controller refuses this session")
			r.refuseWaiting(refusal)
			delay, asked = refusedRetry, r.asked
		}
	}
}

func (r *relay) refuseWaiting(refusal error) {
	r.mu.Lock()
	refused := slices.DeleteFunc(slices.Clone(r.waiting), func(q *request) bool { return q.acknowledged })
	select {
	case <-r.asked:
	default:
	}
	r.mu.Unlock()
	for _, q := range refused {
		r.fail(q, "the request did not run, since the controller refuses this session: "+refusal.Error())
	}
}

// detach decides the fate of all that a link has left open.
func (r *relay) detach(a *attachment) {
	r.mu.Lock()
	a.ready, r.current = false, nil
	r.mu.Unlock()
	a.sending.Wait()

	r.mu.Lock()
	open, withdrawn := slices.Collect(maps.Values(r.pending)), r.questions
	r.questions = map[string]question{}
	r.mu.Unlock()
	for id := range withdrawn {
		r.write(compose(&wire.Message{Method: "notifications/cancelled", Params: wire.Object{}.With("requestId", jsontext.Value(id))}))
	}
	for _, q := range open {
		a.interrupt(q, !a.drained, "the controller went away")
	}
}

// leave keeps further requests from a link that is about to end.
func (a *attachment) leave() {
	a.relay.mu.Lock()
	defer a.relay.mu.Unlock()
	a.ready, a.leaving = false, true
}

// interrupt deals with a request that this link will not answer. It waits for the next link, unless it may have had an effect.
func (a *attachment) interrupt(q *request, mayHaveRun bool, why string) {
	r := a.relay
	r.mu.Lock()
	ours := q != nil && r.pending[q.key] == q && q.via == a
	again := ours && q.replayed == nil && (!mayHaveRun || repeatable(q.Method))
	if again {
		r.hold(q)
	}
	r.mu.Unlock()
	switch {
	case !ours || again:
	case q.replayed != nil:
		r.settle(q, nil)
	default:
		r.fail(q, why+" before it answered, so the outcome is unknown: the request may have run, and was not sent again")
	}
}

// requestOf returns the pending request that a message is, or nil.
func (a *attachment) requestOf(m *message) *request {
	r := a.relay
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, q := range r.pending {
		if q.message == m {
			return q
		}
	}
	return nil
}

// unsent takes back a message that cannot have run.
func (a *attachment) unsent(m *message) {
	a.leave()
	a.interrupt(a.requestOf(m), false, "")
}

// receive takes a message of the controller.
func (a *attachment) receive(m *message) {
	r := a.relay
	switch {
	case !m.valid:
		r.Log.Info("skipped a line of the controller that is no JSON-RPC message")
	case m.isResponse():
		a.receiveReply(m)
	case m.IsRequest():
		r.mu.Lock()
		r.serial++
		id := strconv.FormatUint(r.serial, 10)
		r.questions[id] = question{a, m.ID.Clone()}
		r.mu.Unlock()
		r.write(compose(&wire.Message{ID: jsontext.Value(id), Method: m.Method, Params: m.whole().Params}))
	case m.Method == "notifications/cancelled":
		a.withdrawQuestion(m)
	case m.Method == "notifications/subscriptions/acknowledged":
		a.acknowledge(m)
	default:
		r.write(m)
	}
}

func (a *attachment) receiveReply(m *message) {
	r := a.relay
	shuttingDown := m.Error != nil && m.Error.Code == wire.CodeShuttingDown
	if shuttingDown && m.ID == nil {
		a.drained = true
		return
	}
	r.mu.Lock()
	q := r.find(m.ID, a)
	r.mu.Unlock()
	switch {
	case q == nil: // It was cancelled.
	case shuttingDown || q.Method == listen && m.Error == nil: // A controller ends a listen only when it ends the session.
		a.leave()
		a.interrupt(q, false, "")
	default:
		r.settle(q, m)
	}
}

func (a *attachment) withdrawQuestion(m *message) {
	r, given := a.relay, ""
	r.mu.Lock()
	for id, q := range r.questions {
		if string(q.id) == string(m.Params.Get("requestId")) {
			given = id
		}
	}
	delete(r.questions, given)
	r.mu.Unlock()
	if given != "" {
		r.write(compose(&wire.Message{Method: m.Method, Params: m.Params.With("requestId", jsontext.Value(given))}))
	}
}

// answerQuestion passes on the agent's answer, unless whoever asked is gone.
func (r *relay) answerQuestion(m *message) {
	r.mu.Lock()
	q, open := r.questions[string(m.ID)]
	delete(r.questions, string(m.ID))
	r.mu.Unlock()
	if open {
		answer := m.whole()
		q.from.link.send(compose(&wire.Message{ID: q.id, Result: answer.Result, Error: answer.Error}))
	}
}
