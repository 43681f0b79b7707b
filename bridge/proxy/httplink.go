package proxy

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	eventStream = "text/event-stream"
	// farewell is how long ending a session may take, and reopenDelay spaces the attempts to keep its stream open.
	farewell    = time.Second
	reopenDelay = 100 * time.Millisecond
)

// httpLink is a session over streamable HTTP, of either era.
type httpLink struct {
	*remote
	to *attachment
	// life bounds every exchange. usable ends sooner, when the session is lost: calls in flight may still be answered.
	life, usable context.Context // They are the link's lifetimes, not a request's.
	end, giveUp  context.CancelFunc
	exchanges    sync.WaitGroup

	mu sync.Mutex
	// header is what every request carries. It is replaced, never changed.
	header http.Header
	// barrier closes when the last request whose effect later ones rely on has been answered.
	barrier chan struct{}
	// hangUps ends each request in flight, by its id.
	hangUps map[string]*context.CancelFunc
	// mirrored holds, by tool, the arguments that a modern call repeats in headers.
	mirrored map[string][]wire.ParamHeader
}

func newHTTPLink(c *remote, a *attachment, header http.Header) *httpLink {
	l := &httpLink{remote: c, to: a, header: header, barrier: make(chan struct{}), hangUps: map[string]*context.CancelFunc{}}
	l.life, l.end = context.WithCancel(context.Background())
	l.usable, l.giveUp = context.WithCancel(l.life)
	close(l.barrier)
	return l
}

func (l *httpLink) serve(ctx context.Context) {
	defer l.end()
	defer context.AfterFunc(ctx, l.end)()
	<-l.usable.Done()
	l.to.leave()
	header := l.newHeader() // Its lock also waits out a send that found the link usable.
	l.exchanges.Wait()
	if header.Get(wire.HeaderSession) != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewell)
		defer cancel()
		if response, err := l.do(ctx, http.MethodDelete, header, nil); err == nil { // discard closes it.
			discard(response)
		}
	}
	l.transport.CloseIdleConnections()
}

func (l *httpLink) newHeader() http.Header {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.header)
}

func (l *httpLink) send(m *message) {
	l.mu.Lock()
	if m.Method == "notifications/cancelled" {
		defer l.mu.Unlock()
		// A controller cancels a request of either era when its client hangs up.
		if hangUp := l.hangUps[string(m.Params.Get("requestId"))]; hangUp != nil {
			(*hangUp)()
		}
		return
	}
	if l.usable.Err() != nil {
		l.mu.Unlock()
		if m.isResponse() { // A call in flight may need it.
			l.exchange(l.life, m)
		} else {
			l.to.unsent(m)
		}
		return
	}
	defer l.mu.Unlock()
	within := l.life
	if m.Method == listen {
		within = l.usable
	}
	ctx, hangUp := context.WithCancel(within)
	key, after, done := string(m.ID), l.barrier, make(chan struct{})
	if m.IsRequest() {
		l.hangUps[key] = &hangUp
	}
	if m.Method == "initialize" || m.Method == "logging/setLevel" {
		l.barrier = done
	}
	l.exchanges.Go(func() {
		defer close(done)
		defer hangUp()
		<-after
		l.exchange(ctx, m)
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.hangUps[key] == &hangUp {
			delete(l.hangUps, key)
		}
	})
}

// exchange posts a message, and passes on all that comes of it.
func (l *httpLink) exchange(ctx context.Context, m *message) {
	if l.usable.Err() != nil && !m.isResponse() {
		l.to.unsent(m)
		return
	}
	whole := m.whole()
	reply, err := l.post(ctx, m, whole)
	if reply != nil && reply.Error != nil && reply.Error.Code == wire.CodeHeaderMismatch && errors.Is(err, errRefused) && l.learnHeaders(ctx, whole) {
		reply, err = l.post(ctx, m, whole)
	}
	switch {
	case errors.Is(err, errUnsent):
		if ctx.Err() == nil {
			l.giveUp()
			l.to.unsent(m)
		}
	case reply != nil:
		if m.Method == listen && reply.Error == nil {
			l.giveUp()
		}
		if m.IsRequest() || !m.valid {
			l.to.receive(reply)
		}
	case ctx.Err() == nil && (m.IsRequest() || !m.valid):
		if repeatable(m.Method) {
			l.giveUp() // Only a new link takes up what waits.
			l.to.leave()
		}
		l.to.interrupt(l.to.requestOf(m), true, "the connection to the controller broke")
	}
}

var (
	errUnsent = errors.New("the message did not reach a session")
	// errRefused comes with a reply that was given in place of running the request.
	errRefused = errors.New("the message was refused")
)

// post returns the reply to a message, or nil if none came.
func (l *httpLink) post(ctx context.Context, m *message, whole *wire.Message) (*message, error) {
	var wrote atomic.Bool
	header := l.headerFor(whole)
	response, err := l.do(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { wrote.Store(true) }}), http.MethodPost, header, m.frame.Bytes)
	if operation, _ := errors.AsType[*net.OpError](err); err != nil && (!wrote.Load() || operation != nil && operation.Op == "dial") {
		return nil, errUnsent
	} else if err != nil {
		return nil, err
	}
	defer discard(response)
	if response.StatusCode >= http.StatusMultipleChoices {
		return l.refused(m, response, header.Get(wire.HeaderSession) != "")
	}
	reply, err := l.readReply(response)
	if session := response.Header.Get(wire.HeaderSession); m.Method == "initialize" && session != "" && reply != nil && reply.Error == nil {
		l.begin(session, reply.whole().Fields.Text("protocolVersion"))
	}
	return reply, err
}

func (l *httpLink) refused(m *message, response *http.Response, inSession bool) (*message, error) {
	reply, refusal := l.readSmall(response)
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusNotFound && inSession,
		reply.Error != nil && reply.Error.Code == wire.CodeShuttingDown:
		return nil, errUnsent
	case reply.isResponse() && (reply.ID != nil || m.ID == nil):
		return reply, errRefused
	case status < http.StatusInternalServerError || reply.isResponse():
		return failure(m.ID, wire.CodeInternalError, "the request did not run: "+refusal.Message), errRefused
	}
	return nil, refusal // What stands in between may have passed the request on.
}

// readReply reads a body to its end. It passes on what precedes the reply.
func (l *httpLink) readReply(response *http.Response) (reply *message, err error) {
	if !strings.HasPrefix(response.Header.Get("Content-Type"), eventStream) {
		frame, err := wire.ReadFrame(response.Body, response.ContentLength, maxReply)
		if m := read(oneLine(frame)); err == nil && m.isResponse() {
			return m, nil
		}
		return nil, err
	}
	var events wire.EventReader
	for events.Attach(response.Body); ; {
		event, err := events.Next()
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); ok {
			reply = unreadable(tooLarge)
		} else if err != nil {
			return reply, err
		} else if m := read(oneLine(event.Data)); m.isResponse() {
			reply = m
		} else {
			l.to.receive(m)
		}
	}
}

// begin takes up a legacy session, and keeps its standalone stream open. The stream is also how a restart is noticed.
func (l *httpLink) begin(session, version string) {
	header := l.newHeader()
	header.Set(wire.HeaderSession, session)
	header.Set(wire.HeaderVersion, version)
	l.mu.Lock()
	l.header = header
	l.mu.Unlock()
	l.exchanges.Go(func() {
		for l.stream(header) {
			time.Sleep(reopenDelay)
		}
	})
}

// stream reads the standalone stream, and reports whether to open it again.
func (l *httpLink) stream(header http.Header) bool {
	response, err := l.do(l.usable, http.MethodGet, header, nil)
	if err != nil {
		l.giveUp()
		return false
	}
	defer discard(response)
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		_, _ = l.readReply(response) // However it ends, the next attempt tells whether the session lives.
		return true
	case status == http.StatusNotFound || status == http.StatusUnauthorized || status >= http.StatusInternalServerError:
		l.giveUp()
	}
	return false
}

// headerFor returns the headers of a message: the session's, or those that mirror a modern request.
func (l *httpLink) headerFor(m *wire.Message) http.Header {
	header, version := l.newHeader(), m.Params.Object("_meta").Text(wire.MetaVersion)
	if version == "" {
		return header
	}
	header.Del(wire.HeaderSession)
	header.Set(wire.HeaderVersion, wire.EncodeHeader(version))
	header.Set(wire.HeaderMethod, wire.EncodeHeader(m.Method))
	name, named := wire.NameOf(m)
	if named {
		header.Set(wire.HeaderName, wire.EncodeHeader(name))
	}
	if m.Method != "tools/call" {
		return header
	}
	l.mu.Lock()
	mirrored := l.mirrored[name]
	l.mu.Unlock()
	for _, param := range mirrored {
		if value, present := param.Value(m.Params); present {
			header.Set(param.Name, wire.EncodeHeader(value))
		}
	}
	return header
}

// learnHeaders lists the tools to find out which headers a refused call lacked, and reports whether it could.
func (l *httpLink) learnHeaders(ctx context.Context, call *wire.Message) bool {
	if call.Method != "tools/call" {
		return false
	}
	list := compose(&wire.Message{ID: call.ID, Method: "tools/list", Params: wire.Object{}.With("_meta", call.Params.Get("_meta"))})
	reply, _ := l.post(ctx, list, list.Message)
	if reply == nil || reply.Error != nil {
		return false
	}
	mirrored := map[string][]wire.ParamHeader{}
	for _, definition := range reply.whole().Fields.Array("tools") {
		tool, _ := wire.ParseObject(definition)
		mirrored[tool.Text("name")], _ = wire.ParamHeaders(tool.Get("inputSchema")) // A controller lists no tool with faulty ones.
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mirrored = mirrored
	return true
}
