package proxy

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// request is a line that awaits a reply. The relay's lock guards the fields that change.
type request struct {
	*message
	// key is the request's key in relay.pending. It is the id, unless that is missing or already in use.
	key string
	// serial orders the requests by their arrival.
	serial uint64
	// batch is the batch that the request came in, if any.
	batch *batch
	// replayReply receives the reply to a request that the relay itself sends to restore a session.
	// It is nil for the agent's requests.
	replayReply chan *message
	// sentTo is where the request was sent. It is nil while the request waits.
	sentTo *attachment
	// expiry ends the wait. It starts with the first wait, and does not start again if the request is turned away.
	expiry *time.Timer
	// acknowledged marks a listen whose start the agent has seen. Such a listen waits without a time limit.
	acknowledged bool
}

func (req *request) isReplay() bool { return req.replayReply != nil }

// isRepeatable reports whether sending a method twice does no harm,
// because it only reads or sets the controller's own state.
func isRepeatable(method string) bool {
	switch method {
	case "initialize", "server/discover", "ping", "logging/setLevel",
		"resources/subscribe", "resources/unsubscribe", methodListen,
		"tools/list", "prompts/list", "resources/list", "resources/templates/list":
		return true
	}
	return false
}

// submit sends a request of the agent, or makes it wait for a controller.
func (r *relay) submit(req *request) {
	r.mu.Lock()
	r.addPending(req)
	if a := r.current; a != nil && a.ready {
		a.assign(req)
		r.mu.Unlock()
		a.sendAssigned(req)
		return
	}
	hasRoom := len(r.waiting) < MaxWaiting && r.waitingBytes+len(req.frame.Bytes) <= MaxWaitingBytes
	if hasRoom {
		r.enqueue(req)
	}
	r.mu.Unlock()
	if !hasRoom {
		r.fail(req, "the controller is away and too many requests are waiting for it; this one did not run")
	}
}

// addPending gives a request its serial and its key, and records it as unanswered. The caller holds r.mu.
func (r *relay) addPending(req *request) {
	r.lastSerial++
	req.serial = r.lastSerial
	req.key = string(req.ID)
	if req.ID == nil || r.pending[req.key] != nil {
		// No id in JSON begins with this character.
		req.key = "#" + strconv.FormatUint(req.serial, 10)
	}
	r.pending[req.key] = req
	if req.Method != methodListen {
		r.unanswered++
	}
}

// isPending reports whether a request is still unanswered. The caller holds r.mu.
func (r *relay) isPending(req *request) bool { return r.pending[req.key] == req }

// findRequest returns the request that a reply from an attachment belongs to, or nil.
func (r *relay) findRequest(replyID jsontext.Value, from *attachment) *request {
	r.mu.Lock()
	defer r.mu.Unlock()
	if req := r.pending[string(replyID)]; req != nil && req.sentTo == from {
		return req
	}
	// An invalid line, or a request that shares its id with another, is not kept under its id.
	var oldest *request
	for _, req := range r.pending {
		mayMatch := req.ID == nil || bytes.Equal(req.ID, replyID)
		if req.sentTo != from || !mayMatch {
			continue
		}
		if oldest == nil || req.serial < oldest.serial {
			oldest = req
		}
	}
	return oldest
}

// requestOf returns the pending request whose message is m, or nil.
func (r *relay) requestOf(m *message) *request {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, req := range r.pending {
		if req.message == m {
			return req
		}
	}
	return nil
}

// enqueue makes a request wait for a controller, in the order of its arrival. The caller holds r.mu.
func (r *relay) enqueue(req *request) {
	req.sentTo = nil
	position, _ := slices.BinarySearchFunc(r.waiting, req, compareSerials)
	r.waiting = slices.Insert(r.waiting, position, req)
	r.waitingBytes += len(req.frame.Bytes)
	if req.expiry == nil && !req.acknowledged {
		req.expiry = time.AfterFunc(r.Wait, func() { r.expire(req) })
	}
	signal(r.requestQueued)
}

func compareSerials(a, b *request) int { return cmp.Compare(a.serial, b.serial) }

// dequeue removes a request from those that wait, if it is among them. The caller holds r.mu.
func (r *relay) dequeue(req *request) {
	if i := slices.Index(r.waiting, req); i >= 0 {
		r.waiting = slices.Delete(r.waiting, i, i+1)
		r.waitingBytes -= len(req.frame.Bytes)
	}
}

// expire fails a request whose time is up, if it is still waiting.
func (r *relay) expire(req *request) {
	r.mu.Lock()
	req.expiry = nil
	expired := req.sentTo == nil && !req.acknowledged
	if expired {
		r.dequeue(req)
	}
	r.mu.Unlock()
	if expired {
		r.fail(req, fmt.Sprintf("the controller did not come back within %s, so the request did not run; "+
			"start it with openclaw gateway run", r.Wait))
	}
}

// fail answers a request with an error of the relay's own.
func (r *relay) fail(req *request, reason string) {
	r.settle(req, errorResponse(req.ID, wire.CodeInternalError, reason))
}

// settle ends a request with its reply, or with nil if it was cancelled. Only the first call for a request counts.
func (r *relay) settle(req *request, reply *message) {
	if wasPending := r.removePending(req, reply); !wasPending {
		return
	}
	r.deliverReply(req, reply)
	if req.Method == methodListen {
		return
	}
	// The request counts as answered only now that its reply is written, since Run may return once all are.
	r.mu.Lock()
	r.unanswered--
	r.mu.Unlock()
	signal(r.requestSettled)

	// Nothing refers to the frame of a large call that has been both written and answered.
	if reply != nil && req.skimmed && req.written.Load() {
		req.frame.Release()
	}
}

// removePending forgets a request, and records its effect on the session if it has succeeded.
// It returns false if the request was no longer pending.
func (r *relay) removePending(req *request, reply *message) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isPending(req) {
		return false
	}
	delete(r.pending, req.key)
	r.dequeue(req)
	if req.expiry != nil {
		req.expiry.Stop()
	}
	if reply.isSuccess() && !req.isReplay() {
		r.session.record(req.message, reply)
	}
	if req.mayHaveLeftState(reply) {
		r.usedServers = true
	}
	return true
}

// deliverReply passes a reply, which may be nil, to whoever waits for it.
func (r *relay) deliverReply(req *request, reply *message) {
	switch {
	case req.isReplay():
		req.replayReply <- reply
	case req.batch != nil:
		if replies := req.batch.add(reply); replies != nil {
			r.write(replies)
		}
	case reply != nil:
		r.write(reply)
	}
}

// cancel passes the agent's cancellation to wherever its request has gone. A request that still waits is never sent.
func (r *relay) cancel(cancellation *message) {
	r.mu.Lock()
	req := r.pending[string(cancellation.Params.Get("requestId"))]
	if req == nil {
		r.mu.Unlock()
		return
	}
	sentTo := req.sentTo
	r.dequeue(req)
	r.mu.Unlock()

	r.settle(req, nil)
	if sentTo != nil {
		sentTo.link.send(cancellation)
	}
}
