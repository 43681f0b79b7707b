package tools

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// listener is a legacy session, or one modern subscriptions/listen.
type listener struct {
	pool.Watcher
	wants wire.ListenFilter
	// seen is used by Bridge.Start alone, once the listener is registered.
	seen pool.Fingerprint
}

// listen registers for notifications until the returned function is called.
func (b *Bridge) listen(l *listener) (leave func()) {
	l.seen = b.fingerprint(l.Call)
	b.mu.Lock()
	b.listeners[l] = struct{}{}
	b.mu.Unlock()
	return func() {
		b.mu.Lock()
		delete(b.listeners, l)
		b.mu.Unlock()
		b.Pool.Leave(&l.Watcher)
	}
}

func (l *listener) compare(now pool.Fingerprint) {
	if l.wants.Tools && now.Tools != l.seen.Tools {
		l.Notify(&wire.Message{Method: "notifications/tools/list_changed"})
	}
	if l.wants.Prompts && now.Prompts != l.seen.Prompts {
		l.Notify(&wire.Message{Method: "notifications/prompts/list_changed"})
	}
	if l.wants.Resources && now.Resources != l.seen.Resources {
		l.Notify(&wire.Message{Method: "notifications/resources/list_changed"})
	}
	l.seen = now
}

// offered returns the list changes that a description promises.
func (r *request) offered(d description) wire.ListenFilter {
	return wire.ListenFilter{Tools: !r.Search, Prompts: d.capabilities.Has("prompts"), Resources: d.capabilities.Has("resources")}
}

// subscriptionsListen streams notifications until the agent or the bridge ends it.
func (r *request) subscriptionsListen(ctx context.Context) *wire.Message {
	var asked wire.ListenFilter
	if err := json.Unmarshal(r.params.Get("notifications"), &asked, wire.Lenient); err != nil {
		return wire.Failure(wire.CodeInvalidParams, "notifications must be an object that names what to send")
	}
	notes, offered := newOutbox(), r.offered(r.describe())
	l := &listener{Watcher: pool.Watcher{Call: *r.call(), Notify: notes.put}}
	l.wants = wire.ListenFilter{Tools: asked.Tools && offered.Tools, Prompts: asked.Prompts && offered.Prompts, Resources: asked.Resources && offered.Resources}
	defer r.bridge.listen(l)()
	granted := l.wants
	granted.URIs = slices.DeleteFunc(asked.URIs, func(uri string) bool { return r.bridge.Pool.Subscribe(ctx, &l.Watcher, uri) != nil })

	tag := func(params wire.Object) wire.Object {
		return params.With("_meta", params.Object("_meta").With(wire.MetaSubscriptionID, r.id).JSON())
	}
	for note := (&wire.Message{Method: "notifications/subscriptions/acknowledged", Params: wire.Object{}.With("notifications", wire.Encode(granted))}); ; {
		if !r.out.send(&wire.Message{Method: note.Method, Params: tag(note.Params)}) {
			return nil
		}
		select {
		case note = <-notes:
		case <-ctx.Done():
			return nil
		case <-r.Revoked:
			return result(tag(nil))
		case <-r.bridge.life.Done():
			return result(tag(nil))
		}
	}
}

// MaxOutbox bounds the notifications that wait for one agent. The oldest are dropped first.
const MaxOutbox = 128

// outbox holds the messages that belong to no request.
type outbox chan *wire.Message

func newOutbox() outbox { return make(outbox, MaxOutbox) }

func (o outbox) put(m *wire.Message) {
	for {
		select {
		case o <- m:
			return
		default:
		}
		select {
		case <-o:
		default:
		}
	}
}

func (o outbox) send(m *wire.Message) bool {
	o.put(m)
	return true
}
