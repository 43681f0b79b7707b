package proxy

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// httpLink carries a session over streamable HTTP, in its legacy or its modern form.
// The session does not end with the link, so the next link finds it again if the controller still has it.
type httpLink struct {
	*remote
	attachment *attachment

	// lifetime bounds every HTTP request of the link.
	lifetime    context.Context
	endLifetime context.CancelFunc
	// usable ends sooner, when the session is lost. Calls in flight may still be answered after that.
	usable       context.Context
	markUnusable context.CancelFunc
	// tasks counts the goroutines that make HTTP requests.
	tasks sync.WaitGroup
	// sessionSeen is set once the controller has shown that it has the session.
	sessionSeen atomic.Bool
	// streamDown is set from when the standalone stream ends or is refused until it is open again.
	streamDown atomic.Bool

	// mu guards the fields below.
	mu sync.Mutex
	// header holds the headers that every request carries. It is replaced, never changed.
	header http.Header
	// stopStream ends the standalone stream for good. It is nil until the link has a session.
	stopStream context.CancelFunc
	// setupDone is closed when the last request that sets up the session has been answered.
	// Later messages wait for it, since they rely on its effect and HTTP does not keep requests in order.
	setupDone chan struct{}
	// cancels ends each request in flight, by its id.
	// The values are pointers so that they can be compared, since two requests may share an id.
	cancels map[string]*context.CancelFunc
	// paramHeaders holds, by tool, the arguments that a modern call repeats in headers.
	paramHeaders map[string][]wire.ParamHeader
}

func newHTTPLink(c *remote, a *attachment, header http.Header) *httpLink {
	l := &httpLink{
		remote:     c,
		attachment: a,
		header:     header,
		setupDone:  make(chan struct{}),
		cancels:    map[string]*context.CancelFunc{},
	}
	l.lifetime, l.endLifetime = context.WithCancel(context.Background())
	l.usable, l.markUnusable = context.WithCancel(l.lifetime)
	close(l.setupDone)
	return l
}

func (l *httpLink) serve(ctx context.Context) {
	defer l.endLifetime()
	stop := context.AfterFunc(ctx, l.endLifetime)
	defer stop()

	if previous := l.session.Load(); previous != nil && !hasSession(*previous) {
		// A modern agent has no handshake to replay, and must be attached again even if it sends nothing.
		l.beginModernSession()
	}

	<-l.usable.Done()
	l.attachment.retire()
	l.mu.Lock()
	l.mu.Unlock() //nolint:staticcheck // This waits for a send that found the link usable and is still adding its task.
	l.tasks.Wait()
	l.transport.CloseIdleConnections()
}

// newHeader returns a copy of the link's headers, for a request to add its own to.
func (l *httpLink) newHeader() http.Header {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.header)
}

func hasSession(header http.Header) bool { return header.Get(wire.HeaderSession) != "" }

func (l *httpLink) send(m *message) {
	if m.Method == methodCancelled {
		l.cancelRequest(m.Params.Get("requestId"))
		return
	}
	if started := l.startExchange(m); started {
		return
	}
	if m.isResponse() {
		// Though the link is no longer usable, a call in flight may be waiting for this answer.
		l.exchange(l.lifetime, m)
		return
	}
	l.attachment.takeBack(m)
}

// cancelRequest ends the HTTP request that carries a request.
// A controller takes that as a cancellation, whether the agent is a legacy or a modern one.
func (l *httpLink) cancelRequest(id jsontext.Value) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if cancel := l.cancels[string(id)]; cancel != nil {
		(*cancel)()
	}
}

// startExchange posts a message in the background. If the link is no longer usable, it only returns false.
func (l *httpLink) startExchange(m *message) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.usable.Err() != nil {
		return false
	}
	parent := l.lifetime
	if m.Method == methodListen {
		parent = l.usable // A listen never ends by itself, so serve must not wait for it.
	}
	ctx, cancel := context.WithCancel(parent)
	id := string(m.ID)
	if m.IsRequest() {
		l.cancels[id] = &cancel
	}

	earlierSetup := l.setupDone
	done := make(chan struct{})
	if m.Method == "initialize" || m.Method == "logging/setLevel" {
		l.setupDone = done
	}
	l.tasks.Go(func() {
		defer close(done)
		defer cancel()
		<-earlierSetup
		l.exchange(ctx, m)
		l.forgetCancel(id, &cancel)
	})
	return true
}

// forgetCancel removes an entry of l.cancels, unless a later request with the same id has replaced it.
func (l *httpLink) forgetCancel(id string, cancel *context.CancelFunc) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cancels[id] == cancel {
		delete(l.cancels, id)
	}
}
