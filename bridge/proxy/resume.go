package proxy

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// state is what a legacy agent has set up in its session, as the params that did so.
type state struct {
	initialize, level wire.Object
	subscriptions     map[string]wire.Object
	// capabilities are those that the agent was promised.
	capabilities wire.Object
}

// record notes what a request that has succeeded has set.
func (s *state) record(q, reply *message) {
	kept := func(raw jsontext.Value) wire.Object {
		object, _ := wire.ParseObject(raw.Clone()) // Frames are recycled. What is no object gives nil.
		return object
	}
	switch q.Method {
	case "initialize":
		s.initialize, s.capabilities = kept(q.Params.JSON()), kept(reply.whole().Fields.Get("capabilities"))
	case "logging/setLevel":
		s.level = kept(q.Params.JSON())
	case "resources/subscribe":
		if s.subscriptions == nil {
			s.subscriptions = map[string]wire.Object{}
		}
		s.subscriptions[q.Params.Text("uri")] = kept(q.Params.JSON())
	case "resources/unsubscribe":
		delete(s.subscriptions, q.Params.Text("uri"))
	}
}

// script returns the messages that bring a new session to this state, and those that tell the agent what it may have missed.
func (s *state) script() (replay, news []*wire.Message) {
	if s.initialize == nil {
		return nil, nil
	}
	add := func(method string, params wire.Object) {
		replay = append(replay, &wire.Message{ID: wire.Quote(rand.Text()), Method: method, Params: params})
	}
	add("initialize", s.initialize)
	replay = append(replay, &wire.Message{Method: "notifications/initialized"})
	if s.level != nil {
		add("logging/setLevel", s.level)
	}
	uris := slices.Sorted(maps.Keys(s.subscriptions))
	for _, uri := range uris {
		add("resources/subscribe", s.subscriptions[uri])
	}
	return replay, changes(func(list string) bool { return s.capabilities.Object(list).True("listChanged") }, uris, nil)
}

// changes returns a notification for each list that is followed and for each subscribed resource.
func changes(followed func(list string) bool, uris []string, params wire.Object) (news []*wire.Message) {
	for _, list := range []string{"tools", "prompts", "resources"} {
		if followed(list) {
			news = append(news, &wire.Message{Method: "notifications/" + list + "/list_changed", Params: params})
		}
	}
	for _, uri := range uris {
		news = append(news, &wire.Message{Method: "notifications/resources/updated", Params: params.With("uri", wire.Quote(uri))})
	}
	return news
}

// resume sets a new session up as the last one was, and then sends it the requests that have waited.
func (a *attachment) resume(ctx context.Context) {
	r := a.relay
	r.mu.Lock()
	replay, news := r.state.script()
	r.mu.Unlock()
	for _, m := range replay {
		if !a.replay(ctx, compose(m)) {
			return
		}
	}
	r.Log.Info("reconnected")
	for _, m := range news {
		r.write(compose(m))
	}
	for {
		r.mu.Lock()
		if gone := a.leaving || ctx.Err() != nil; gone || len(r.waiting) == 0 {
			a.ready = !gone
			r.mu.Unlock()
			return
		}
		q := r.waiting[0]
		r.unhold(q)
		r.dispatch(q, a)
	}
}

// replay sends a message whose reply the agent does not see, and reports whether the link is still good.
func (a *attachment) replay(ctx context.Context, m *message) bool {
	if !m.IsRequest() {
		a.link.send(m)
		return true
	}
	r, q := a.relay, &request{message: m, replayed: make(chan *message, 1)}
	r.mu.Lock()
	r.track(q)
	r.dispatch(q, a)
	select {
	case reply := <-q.replayed:
		if reply != nil && reply.Error != nil {
			r.Log.Error(reply.Error, "cannot restore a part of the session", "method", m.Method)
		}
		return reply != nil
	case <-ctx.Done():
		return false
	}
}

// acknowledge passes on the start of a listen. In place of a later start, the agent hears that all it follows may have changed.
func (a *attachment) acknowledge(m *message) {
	r, meta := a.relay, m.Params.Object("_meta")
	r.mu.Lock()
	q := r.pending[string(meta.Get(wire.MetaSubscriptionID))]
	resumed := q != nil && q.acknowledged
	if q != nil {
		q.acknowledged = true
	}
	r.mu.Unlock()
	if !resumed {
		r.write(m)
		return
	}
	granted := m.Params.Object("notifications")
	var uris []string
	for _, uri := range granted.Array("resourceSubscriptions") {
		uris = append(uris, wire.Unquote(uri))
	}
	for _, note := range changes(func(list string) bool { return granted.True(list + "ListChanged") }, uris, wire.Object{}.With("_meta", meta.JSON())) {
		r.write(compose(note))
	}
}
