package faulty

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
)

// session is what a server remembers of one client.
type session struct {
	capabilities atomic.Pointer[jsontext.Value]
	lastID       atomic.Int64
	running      sync.Map // the client's request id -> *context.CancelFunc
	asked        sync.Map // our request id -> chan *message
	subscribed   sync.Map // resource URI -> true
	// stream carries every message of an HTTP+SSE session.
	stream *stream
}

func (s *session) cancel(id jsontext.Value) {
	if cancel, ok := s.running.Load(string(id)); ok {
		(*cancel.(*context.CancelFunc))()
	}
}

func (s *session) deliver(response *message) {
	if waiting, ok := s.asked.LoadAndDelete(string(response.ID)); ok {
		waiting.(chan *message) <- response
	}
}

// ask gets input from the client, by the means of its era, and returns the answer as the call's text.
func (x *exchange) ask(method, params string) reply {
	const state = "faulty-state"
	if x.isModern() {
		if answer := x.params.InputResponses.Input; answer != nil && x.params.RequestState == state {
			return textResult(string(answer))
		}
		r := result(`{"resultType":"input_required","inputRequests":{"input":{"method":%q,"params":%s}},"requestState":%q}`, method, params, state)
		r.verbatim = true
		return r
	}
	id, answered := strconv.FormatInt(x.session.lastID.Add(1), 10), make(chan *message, 1)
	x.session.asked.Store(id, answered)
	defer x.session.asked.Delete(id)
	x.send(`{"jsonrpc":"2.0","id":`, id, `,"method":"`, method, `","params":`, params, "}")
	select {
	case response := <-answered:
		if response.Error != nil {
			return toolError(string(response.Error))
		}
		return textResult(string(response.Result))
	case <-x.done:
		return reply{}
	}
}

// listener is a stream that notifications go to.
type listener struct {
	send    sink
	session *session
	// request is the subscriptions/listen of a modern client, or nil.
	request *message
	// end closes the stream. It is nil for stdout.
	end func()
}

func (s *Server) addListener(l *listener) (remove func()) {
	s.locked(func() { s.listeners[l] = true })
	return func() { s.locked(func() { delete(s.listeners, l) }) }
}

func (s *Server) allListeners() []*listener {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.listeners))
}

// DropStreams closes the open notification streams, and with them the HTTP+SSE sessions.
// Call it before closing an httptest.Server whose clients are still connected.
func (s *Server) DropStreams() {
	for _, l := range s.allListeners() {
		if l.end != nil {
			l.end()
		}
	}
}

// ExpireSessions forgets every HTTP session, as a restart would, but leaves streams open.
func (s *Server) ExpireSessions() { s.locked(func() { clear(s.sessions) }) }

func subscriptionMeta(request *message) string {
	return `"_meta":{"io.modelcontextprotocol/subscriptionId":` + string(request.ID) + "}"
}

func (x *exchange) listen() reply {
	defer x.server.addListener(&listener{send: x.send, request: x.message, end: x.drop})()
	x.send.notify("notifications/subscriptions/acknowledged",
		"{"+subscriptionMeta(x.message)+`,"notifications":`+encode(x.params.Notifications)+"}")
	<-x.done
	return reply{}
}

func (s *Server) announceTools() {
	const method = "notifications/tools/list_changed"
	for _, l := range s.allListeners() {
		if l.request == nil {
			l.send.notify(method, "{}")
		} else if l.request.params.Notifications.Tools {
			l.send.notify(method, "{"+subscriptionMeta(l.request)+"}")
		}
	}
}

// Touch tells the subscribers of a resource that it changed.
func (s *Server) Touch(uri string) {
	const method = "notifications/resources/updated"
	for _, l := range s.allListeners() {
		if l.request == nil {
			if _, ok := l.session.subscribed.Load(uri); ok {
				l.send.notify(method, `{"uri":`+quote(uri)+"}")
			}
		} else if slices.Contains(l.request.params.Notifications.URIs, uri) {
			l.send.notify(method, "{"+subscriptionMeta(l.request)+`,"uri":`+quote(uri)+"}")
		}
	}
}
