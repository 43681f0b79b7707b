package proxy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/bridge/tools"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const listen = "subscriptions/listen"

// request is a line that awaits a reply. The relay's lock guards what changes in it.
type request struct {
	*message
	// key is its place among the pending. It is the id, unless that is missing or in use.
	key    string
	serial uint64
	batch  *batch
	// replayed takes the reply to a request of the relay's own.
	replayed chan *message
	// via is where it was sent, or nil while it waits.
	via *attachment
	// expiry ends the wait. It runs from the first wait on, however often the request is turned away.
	expiry *time.Timer
	// acknowledged marks a listen whose start the agent has seen.
	acknowledged bool
}

// repeatable reports whether a method only reads or sets the controller's own state, so that sending it twice does no harm.
func repeatable(method string) bool {
	switch method {
	case "initialize", "server/discover", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe", listen,
		"tools/list", "prompts/list", "resources/list", "resources/templates/list":
		return true
	}
	return false
}

// submit sends a request of the agent, or has it wait for a controller.
func (r *relay) submit(q *request) {
	r.mu.Lock()
	r.track(q)
	if a := r.current; a != nil && a.ready {
		r.dispatch(q, a)
		return
	}
	full := len(r.waiting) >= MaxWaiting || r.waitingBytes+len(q.frame.Bytes) > MaxWaitingBytes
	if !full {
		r.hold(q)
	}
	r.mu.Unlock()
	if full {
		r.fail(q, "the controller is away and too many requests are waiting for it; this one did not run")
	}
}

// track makes a request pending. The caller holds r.mu.
func (r *relay) track(q *request) {
	r.serial++
	if q.serial, q.key = r.serial, string(q.ID); q.ID == nil || r.pending[q.key] != nil {
		q.key = "#" + strconv.FormatUint(q.serial, 10)
	}
	if r.pending[q.key] = q; q.Method != listen {
		r.owed++
	}
}

// find returns the request that was sent to a and that a reply belongs to, or nil. The caller holds r.mu.
func (r *relay) find(id jsontext.Value, a *attachment) *request {
	if q := r.pending[string(id)]; q != nil && q.via == a {
		return q
	}
	var oldest *request
	for _, q := range r.pending {
		if q.via == a && (q.ID == nil || string(q.ID) == string(id)) && (oldest == nil || q.serial < oldest.serial) {
			oldest = q
		}
	}
	return oldest
}

// dispatch sends a request. It is called with r.mu held, and releases it.
func (r *relay) dispatch(q *request, a *attachment) {
	q.via = a
	a.sending.Add(1)
	r.mu.Unlock()
	defer a.sending.Done()
	a.link.send(q.message)
}

// hold has a request wait. The caller holds r.mu.
func (r *relay) hold(q *request) {
	at, _ := slices.BinarySearchFunc(r.waiting, q, func(a, b *request) int { return cmp.Compare(a.serial, b.serial) })
	q.via, r.waiting = nil, slices.Insert(r.waiting, at, q)
	r.waitingBytes += len(q.frame.Bytes)
	if q.expiry == nil && !q.acknowledged {
		q.expiry = time.AfterFunc(r.Wait, func() { r.expire(q) })
	}
	signal(r.asked)
}

// unhold ends a request's wait, if it waits. The caller holds r.mu.
func (r *relay) unhold(q *request) {
	if i := slices.Index(r.waiting, q); i >= 0 {
		r.waiting = slices.Delete(r.waiting, i, i+1)
		r.waitingBytes -= len(q.frame.Bytes)
	}
}

func (r *relay) expire(q *request) {
	r.mu.Lock()
	waits := q.via == nil && !q.acknowledged
	if q.expiry = nil; waits {
		r.unhold(q)
	}
	r.mu.Unlock()
	if waits {
		r.fail(q, fmt.Sprintf("the controller did not come back within %s, so the request did not run; start it with openclaw gateway run", r.Wait))
	}
}

// fail answers a request with an error of the relay's own.
func (r *relay) fail(q *request, why string) {
	r.settle(q, failure(q.ID, wire.CodeInternalError, why))
}

// settle ends a request with its reply, or with nil if it was cancelled. Only the first call for a request counts.
func (r *relay) settle(q *request, reply *message) {
	r.mu.Lock()
	if r.pending[q.key] != q {
		r.mu.Unlock()
		return
	}
	delete(r.pending, q.key)
	if r.unhold(q); q.expiry != nil {
		q.expiry.Stop()
	}
	if reply != nil && reply.Error == nil && q.replayed == nil {
		r.state.record(q.message, reply)
	}
	r.mu.Unlock()

	switch {
	case q.replayed != nil:
		q.replayed <- reply
	case q.batch != nil:
		if replies := q.batch.add(reply); replies != nil {
			r.write(replies)
		}
	case reply != nil:
		r.write(reply)
	}
	if q.Method == listen {
		return
	}
	r.mu.Lock()
	r.owed--
	r.mu.Unlock()
	signal(r.settled)
	if reply != nil && q.skimmed && q.spent.Load() {
		q.frame.Release()
	}
}

// cancel passes a cancellation to wherever its request has gone. One that still waits is never sent.
func (r *relay) cancel(m *message) {
	r.mu.Lock()
	q := r.pending[string(m.Params.Get("requestId"))]
	if q == nil {
		r.mu.Unlock()
		return
	}
	via := q.via
	r.unhold(q)
	r.mu.Unlock()
	if r.settle(q, nil); via != nil {
		via.link.send(m)
	}
}

// batch gathers the replies to a JSON-RPC batch, whose requests travel one by one, since each has its own fate in a restart.
type batch struct {
	mu      sync.Mutex
	missing int
	replies []jsontext.Value
}

func (r *relay) fromAgentBatch(frame wire.Frame) {
	items, err := wire.ParseArray(frame.Bytes)
	if err != nil || len(items) == 0 || len(items) > tools.MaxBatch {
		r.fromAgent(&message{Message: new(wire.Message), frame: frame}, nil)
		return
	}
	b, members := new(batch), make([]*message, len(items))
	for i, item := range items {
		if item.Kind() == '[' {
			item = jsontext.Value("null") // Alone on a line it would be a batch, where it must be an invalid request.
		}
		if members[i] = read(wire.Frame{Bytes: item}); members[i].IsRequest() || !members[i].valid {
			b.missing++
		}
	}
	for _, m := range members {
		r.fromAgent(m, b)
	}
}

// add takes one reply, or nil for a cancelled request. With the last it returns them all, if there are any.
func (b *batch) add(reply *message) *message {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.missing--; reply != nil {
		b.replies = append(b.replies, reply.frame.Bytes)
	}
	if b.missing > 0 || b.replies == nil {
		return nil
	}
	return &message{frame: wire.Frame{Bytes: wire.Array(b.replies)}}
}
