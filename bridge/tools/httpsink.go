package tools

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// keepAlive is how often a quiet stream carries a comment, so that proxies leave it open and a dead agent is noticed.
const keepAlive = 25 * time.Second

// httpSink is the response to one HTTP request. It is plain JSON unless something must go out ahead of the reply.
type httpSink struct {
	w http.ResponseWriter
	r *http.Request

	mu sync.Mutex
	// pulse is set once the response has become an event stream.
	pulse  *time.Timer
	closed bool
}

func (h *httpSink) send(m *wire.Message) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.openLocked() && h.write(wire.AppendEvent(nil, m))
}

// open turns the response into an event stream, and reports whether it is one.
func (h *httpSink) open() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.openLocked() && h.write(nil)
}

func (h *httpSink) openLocked() bool {
	if h.closed || h.pulse != nil {
		return !h.closed
	}
	if accept := strings.Join(h.r.Header["Accept"], ","); !strings.Contains(accept, "text/event-stream") && !strings.Contains(accept, "*/*") {
		return false
	}
	header := h.w.Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-cache")
	header.Set("X-Accel-Buffering", "no")
	h.pulse = time.AfterFunc(keepAlive, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if !h.closed && h.write([]byte(":\n\n")) {
			h.pulse.Reset(keepAlive)
		}
	})
	return true
}

func (h *httpSink) write(data []byte) bool {
	control := http.NewResponseController(h.w)
	_ = control.SetWriteDeadline(time.Now().Add(wire.WriteTimeout)) // Only test doubles lack deadlines.
	h.closed = wire.WriteBody(h.w, data) != nil || control.Flush() != nil
	_ = control.SetWriteDeadline(time.Time{})
	return !h.closed
}

// finish sends the reply, or for nil says that there is none.
func (h *httpSink) finish(response *wire.Message, modern bool) {
	status := http.StatusOK
	if response == nil {
		status = http.StatusAccepted
	} else if modern && response.Error != nil {
		status = modernStatus(response.Error)
	}
	h.finishWith(status, response)
}

func modernStatus(e *wire.Error) int {
	switch {
	case e.Code == wire.CodeMethodNotFound:
		return http.StatusNotFound
	case e.Code == wire.CodeHeaderMismatch || e.Code == wire.CodeMissingCapability || e.Code == wire.CodeUnsupportedVersion || e == errMissingMeta:
		return http.StatusBadRequest
	}
	return http.StatusOK
}

func (h *httpSink) finishWith(status int, response *wire.Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.closed:
	case h.pulse != nil && response != nil:
		h.write(wire.AppendEvent(nil, response))
	case h.pulse != nil:
	case response == nil:
		h.w.WriteHeader(status)
	default:
		head, payload, tail := response.Parts(make([]byte, 0, 64))
		wire.Respond(h.w, status, head, payload, tail)
	}
	h.closed = true
}

// close must be called before the handler returns, after which the ResponseWriter is no longer ours.
func (h *httpSink) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed = true; h.pulse != nil {
		h.pulse.Stop()
	}
}
