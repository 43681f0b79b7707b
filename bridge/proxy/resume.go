package proxy

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// sessionState is what a legacy agent has set up in its session. It keeps the params of the requests that did so.
type sessionState struct {
	// initialize is nil until the agent has made the legacy handshake.
	initialize wire.Object
	// setLevel is nil until the agent has chosen a log level.
	setLevel wire.Object
	// subscriptions holds the params of each resources/subscribe, by URI.
	subscriptions map[string]wire.Object
	// capabilities are those that the controller declared in its reply to the agent.
	capabilities wire.Object
}

// record notes the effect of a request that has succeeded.
func (s *sessionState) record(request, reply *message) {
	switch request.Method {
	case "initialize":
		s.initialize = copyObject(request.Params.JSON())
		s.capabilities = copyObject(reply.parseFully().Fields.Get("capabilities"))
	case "logging/setLevel":
		s.setLevel = copyObject(request.Params.JSON())
	case "resources/subscribe":
		if s.subscriptions == nil {
			s.subscriptions = map[string]wire.Object{}
		}
		s.subscriptions[request.Params.Text("uri")] = copyObject(request.Params.JSON())
	case "resources/unsubscribe":
		delete(s.subscriptions, request.Params.Text("uri"))
	}
}

// copyObject parses a copy of raw, which stays valid when raw's frame is recycled. It is nil if raw is not an object.
func copyObject(raw jsontext.Value) wire.Object {
	object, _ := wire.ParseObject(raw.Clone())
	return object
}

func (s *sessionState) subscribedURIs() []string { return slices.Sorted(maps.Keys(s.subscriptions)) }

// replayMessages returns the messages that bring a new session to this state.
func (s *sessionState) replayMessages() []*wire.Message {
	if s.initialize == nil {
		return nil
	}
	messages := []*wire.Message{
		replayRequest("initialize", s.initialize),
		{Method: "notifications/initialized"},
	}
	if s.setLevel != nil {
		messages = append(messages, replayRequest("logging/setLevel", s.setLevel))
	}
	for _, uri := range s.subscribedURIs() {
		messages = append(messages, replayRequest("resources/subscribe", s.subscriptions[uri]))
	}
	return messages
}

// replayRequest makes a request with a random id, which cannot clash with one of the agent's.
func replayRequest(method string, params wire.Object) *wire.Message {
	return &wire.Message{
		ID:     wire.Quote(rand.Text()),
		Method: method,
		Params: params,
	}
}

// missedChanges returns the notifications that the agent may have missed while no controller was attached.
func (s *sessionState) missedChanges() []*wire.Message {
	if s.initialize == nil {
		return nil
	}
	follows := func(list string) bool { return s.capabilities.Object(list).True("listChanged") }
	return changeNotifications(follows, s.subscribedURIs(), nil)
}

// changeNotifications returns a notification for each list that the agent follows, and for each resource in uris.
// All of them carry params.
func changeNotifications(follows func(list string) bool, uris []string, params wire.Object) []*wire.Message {
	var notifications []*wire.Message
	for _, list := range []string{"tools", "prompts", "resources"} {
		if follows(list) {
			notifications = append(notifications, &wire.Message{
				Method: "notifications/" + list + "/list_changed",
				Params: params,
			})
		}
	}
	for _, uri := range uris {
		notifications = append(notifications, &wire.Message{
			Method: "notifications/resources/updated",
			Params: params.With("uri", wire.Quote(uri)),
		})
	}
	return notifications
}

// resume sets a new session up as the last one was, and then sends it the requests that have waited.
func (a *attachment) resume(ctx context.Context) {
	r := a.relay
	r.mu.Lock()
	setup := r.session.replayMessages()
	missed := r.session.missedChanges()
	r.mu.Unlock()

	for _, m := range setup {
		if !a.replay(ctx, encodeMessage(m)) {
			return
		}
	}
	r.Log.Info("reconnected")
	for _, m := range missed {
		r.write(encodeMessage(m))
	}
	for {
		req := a.assignNextWaiting(ctx)
		if req == nil {
			return
		}
		a.sendAssigned(req)
	}
}

// assignNextWaiting assigns the oldest waiting request to the attachment, and returns it.
// It returns nil if the session is ending or no request is left. In the second case the attachment becomes ready.
// It does so under the same lock, so that a new request can neither overtake a waiting one nor be left behind.
func (a *attachment) assignNextWaiting(ctx context.Context) *request {
	r := a.relay
	r.mu.Lock()
	defer r.mu.Unlock()
	if a.retired || ctx.Err() != nil {
		return nil
	}
	if len(r.waiting) == 0 {
		a.ready = true
		return nil
	}
	req := r.waiting[0]
	r.dequeue(req)
	a.assign(req)
	return req
}

// replay sends a message whose reply the agent does not see, and reports whether the link still works.
func (a *attachment) replay(ctx context.Context, m *message) bool {
	if !m.IsRequest() {
		a.link.send(m)
		return true
	}
	r := a.relay
	req := &request{message: m, replayReply: make(chan *message, 1)}
	r.mu.Lock()
	r.addPending(req)
	a.assign(req)
	r.mu.Unlock()
	a.sendAssigned(req)

	select {
	case reply := <-req.replayReply:
		if reply == nil {
			return false
		}
		if reply.Error != nil {
			r.Log.Error(reply.Error, "cannot restore a part of the session", "method", m.Method)
		}
		return true
	case <-ctx.Done():
		return false
	}
}

// acknowledgeListen passes on the notification that a listen has started.
// If the listen was only sent again to a new controller, the agent has already seen it start.
// The agent then hears instead that all it follows may have changed.
func (r *relay) acknowledgeListen(m *message) {
	meta := m.Params.Object("_meta")
	if first := r.markAcknowledged(meta.Get(wire.MetaSubscriptionID)); first {
		r.write(m)
		return
	}
	granted := m.Params.Object("notifications")
	follows := func(list string) bool { return granted.True(list + "ListChanged") }
	var uris []string
	for _, uri := range granted.Array("resourceSubscriptions") {
		uris = append(uris, wire.Unquote(uri))
	}
	params := wire.Object{}.With("_meta", meta.JSON())
	for _, notification := range changeNotifications(follows, uris, params) {
		r.write(encodeMessage(notification))
	}
}

// markAcknowledged records that a listen has started. It returns false if that was already recorded.
func (r *relay) markAcknowledged(listenID jsontext.Value) (first bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	req := r.pending[string(listenID)]
	if req == nil {
		return true
	}
	first = !req.acknowledged
	req.acknowledged = true
	return first
}
