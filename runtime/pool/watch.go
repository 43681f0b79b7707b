package pool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// MaxWatched bounds the resources of one server that agents can subscribe to.
const MaxWatched = 4096

// Watcher is an agent that wants the notifications that belong to no call.
type Watcher struct {
	// Call says who the agent is. Its method and params are not used.
	Call Call
	// Notify must not block.
	Notify func(m *wire.Message)
}

type watchKey struct {
	owner owner
	uri   string
}

// Subscribe passes the updates of a resource to w, across restarts of its server, until Unsubscribe or Leave.
func (p *Pool) Subscribe(ctx context.Context, w *Watcher, uri string) error {
	p.AwaitStart(ctx, w.Call.Scope)
	for deadline := time.Now().Add(spec.DefaultRequestTimeout); ; {
		if err := p.subscribe(ctx, w, uri, deadline); !errors.Is(err, errRebound) {
			return err
		}
	}
}

func (p *Pool) subscribe(ctx context.Context, w *Watcher, uri string, deadline time.Time) error {
	view, _, err := p.ViewOf(&w.Call)
	if err != nil {
		return err
	}
	sec, own := view.resolveURI(w.Call.Scope, uri)
	if !view.allows(sec.utilityEntry(readResource)) || !sec.catalog.Supports("resources", "subscribe") {
		return &Error{NotFound, fmt.Sprintf("resource %.200q cannot be subscribed to", uri)}
	}
	s := sec.server
	s.active.Add(1)
	defer s.active.Add(-1)
	b := s.bound.Load()
	conn, release, err := s.connection(ctx, b, &w.Call, deadline)
	if err != nil {
		return err
	}
	defer release()

	key := watchKey{uri: own}
	if b.PerSession != nil {
		key.owner = ownerOf(&w.Call)
	}
	s.mu.Lock()
	if s.watchers[key] == nil && len(s.watchers) < MaxWatched {
		s.watchers[key] = map[*Watcher]struct{}{}
	}
	watchers := s.watchers[key]
	if watchers != nil {
		watchers[w] = struct{}{}
	}
	s.mu.Unlock()
	if watchers == nil {
		return &Error{Overloaded, fmt.Sprintf("%d resources of server %q are already subscribed to", MaxWatched, s.name)}
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if err = conn.Watch(ctx, own, true); err != nil {
		s.unwatch(w, func(other string) bool { return other == own })
	}
	return err
}

// Unsubscribe undoes Subscribe.
func (p *Pool) Unsubscribe(w *Watcher, uri string) {
	if sec, own := p.snapshotFor(&w.Call).resolveURI(w.Call.Scope, uri); sec != nil {
		sec.server.unwatch(w, func(other string) bool { return other == own })
	}
}

// HearLogs passes to w the logs, from level up, that servers send while they work for nobody.
// With no level it passes just those of the agent's own connections, since a shared server's may be about another's work.
func (p *Pool) HearLogs(w *Watcher, level string) {
	p.mu.Lock()
	p.hearers[w] = level
	p.mu.Unlock()
	if level == "" {
		return
	}
	var asking sync.WaitGroup
	for _, sec := range p.snapshot().within(w.Call.Scope) {
		if conn := sec.server.liveConnection(ownerOf(&w.Call)); conn != nil {
			asking.Go(func() { conn.EnableLogs(p.life) })
		}
	}
	asking.Wait()
}

// Leave ends all that w has asked for.
func (p *Pool) Leave(w *Watcher) {
	p.mu.Lock()
	delete(p.hearers, w)
	p.mu.Unlock()
	for _, sec := range p.snapshot().within(w.Call.Scope) {
		sec.server.unwatch(w, func(string) bool { return true })
	}
}

// Relay passes on a notification of a server's shared connection.
func (p *Pool) Relay(server string, m *wire.Message) {
	if s := p.server(server); s != nil {
		s.relay(owner{}, m)
	}
}

func (s *server) relay(from owner, m *wire.Message) {
	uri, audience := m.Params.Text("uri"), map[*Watcher]string{}
	isLog := m.Method == "notifications/message"
	if isLog {
		s.pool.mu.Lock()
		maps.Copy(audience, s.pool.hearers)
		s.pool.mu.Unlock()
	} else {
		s.mu.Lock()
		for key, watchers := range s.watchers {
			// An update may be about a part of what was subscribed to.
			if key.owner == from && (uri == key.uri || strings.HasPrefix(uri, strings.TrimSuffix(key.uri, "/")+"/")) {
				for w := range watchers {
					audience[w] = ""
				}
			}
		}
		s.mu.Unlock()
	}
	params := m.Params
	if meta := params.Object("_meta"); meta.Has(wire.MetaSubscriptionID) {
		params = params.With("_meta", meta.Without(wire.MetaSubscriptionID).JSON())
	}
	for w, level := range audience {
		if level == "" && from != (owner{}) {
			level = wire.UnaskedLevel
		}
		view, _, err := s.pool.ViewOf(&w.Call)
		if err != nil || w.Call.Scope != "" && w.Call.Scope != s.name {
			continue
		}
		switch sec := view.byServer[s.name]; {
		case sec == nil:
		case isLog && wire.Wanted(m, level) && view.sees(sec) && (from == owner{} || from == ownerOf(&w.Call)):
			w.Notify(m)
		case isLog || !view.allows(sec.utilityEntry(readResource)):
		case w.Call.Scope == "":
			w.Notify(&wire.Message{Method: m.Method, Params: params.With("uri", wire.Quote(view.qualify(sec, uri)))})
		default:
			w.Notify(&wire.Message{Method: m.Method, Params: params})
		}
	}
}

func (s *server) unwatch(w *Watcher, chosen func(uri string) bool) {
	var unwanted []watchKey
	s.mu.Lock()
	for key, watchers := range s.watchers {
		if _, ok := watchers[w]; ok && chosen(key.uri) {
			if delete(watchers, w); len(watchers) == 0 {
				delete(s.watchers, key)
				unwanted = append(unwanted, key)
			}
		}
	}
	s.mu.Unlock()
	for _, key := range unwanted {
		if conn := s.liveConnection(key.owner); conn != nil {
			s.syncWatch(conn, key)
		}
	}
}

// rewatch gives a new connection the subscriptions that its predecessor had.
func (s *server) rewatch(of owner, conn *upstream.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.watchers {
		if key.owner == of {
			s.syncWatch(conn, key)
		}
	}
}

// syncWatch makes a connection's subscription agree with what agents want by the time that it runs.
func (s *server) syncWatch(conn *upstream.Conn, key watchKey) {
	s.pool.tasks.Go(func() {
		ctx, cancel := context.WithTimeout(s.pool.life, spec.DefaultRequestTimeout)
		defer cancel()
		s.mu.Lock()
		wanted := s.watchers[key] != nil
		s.mu.Unlock()
		_ = conn.Watch(ctx, key.uri, wanted) // There is no caller to tell.
	})
}
