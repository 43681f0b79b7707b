package proxy

import (
	"context"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/mcphttp"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// reopenDelay spaces the attempts to keep a session's standalone stream open.
const reopenDelay = 100 * time.Millisecond

// httpLink is a session over streamable HTTP, in its legacy or its modern form.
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

	// mu guards the fields below.
	mu sync.Mutex
	// header holds the headers that every request carries. It is replaced, never changed.
	header http.Header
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

	<-l.usable.Done()
	l.attachment.retire()
	// newHeader takes l.mu, so it also waits for a send that found the link usable and is still adding its task.
	header := l.newHeader()
	l.tasks.Wait()

	if hasSession(header) {
		mcphttp.EndSession(func(ctx context.Context, method string) (*http.Response, error) {
			return l.do(ctx, method, header, nil)
		})
	}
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

// beginSession adopts a legacy session, and keeps its standalone stream open.
// That stream is also how a restart of the controller is noticed.
func (l *httpLink) beginSession(sessionID, version string) {
	header := l.newHeader()
	header.Set(wire.HeaderSession, sessionID)
	header.Set(wire.HeaderVersion, version)
	l.mu.Lock()
	l.header = header
	l.mu.Unlock()

	l.tasks.Go(func() {
		for l.readStandaloneStream(header) {
			time.Sleep(reopenDelay)
		}
	})
}

// readStandaloneStream opens the standalone stream and reads it to its end. It reports whether to open it again.
func (l *httpLink) readStandaloneStream(header http.Header) (reopen bool) {
	response, err := l.do(l.usable, http.MethodGet, header, nil)
	if err != nil {
		l.markUnusable()
		return false
	}
	defer mcphttp.Discard(response)

	switch status := response.StatusCode; {
	case status == http.StatusOK:
		// However the stream ends, the next attempt shows whether the session is still there.
		_, _ = l.readReply(response)
		return true
	case status == http.StatusNotFound, status == http.StatusUnauthorized, status >= http.StatusInternalServerError:
		l.markUnusable()
		return false
	default:
		return false // The session goes on without a stream.
	}
}
