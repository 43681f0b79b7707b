package wire

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/budget"
)

const (
	// WriteTimeout is how long an HTTP client may take to read each budget.WriteChunk bytes of a reply.
	WriteTimeout = 30 * time.Second
	// httpBufferSize is the size up to which net/http buffers a reply, and works out its length by itself.
	httpBufferSize = 2048
)

// jsonContentType is shared by all responses, which saves each an allocation.
var jsonContentType = []string{"application/json"}

// Respond writes a JSON body in three parts, of which only payload may be large.
func Respond(w http.ResponseWriter, status int, head, payload, tail []byte) {
	header := w.Header()
	header["Content-Type"] = jsonContentType
	if size := len(head) + len(payload) + len(tail); size > httpBufferSize {
		header["Content-Length"] = []string{strconv.Itoa(size)}
	}
	w.WriteHeader(status)
	// Write errors are ignored, since a client that has gone needs no reply.
	_, _ = w.Write(head)
	_ = WriteBody(w, payload)
	_, _ = w.Write(tail)
}

// StatusOfReadError returns the HTTP status for a request body that ReadRequest could not read.
func StatusOfReadError(err error) int {
	if _, noRoom := errors.AsType[*budget.ExhaustedError](err); noRoom {
		return http.StatusTooManyRequests
	}
	if _, tooLarge := errors.AsType[*TooLargeError](err); tooLarge {
		return http.StatusRequestEntityTooLarge
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return http.StatusRequestTimeout
	}
	return http.StatusBadRequest
}

// WriteEvent writes a message as one server-sent event. A large result is not copied, unless it has line breaks.
func WriteEvent(w http.ResponseWriter, m *Message) error {
	if len(m.Result) < smallFrame || bytes.IndexByte(m.Result, '\n') >= 0 || bytes.IndexByte(m.Result, '\r') >= 0 {
		var event Frame
		if m.Size() >= smallFrame {
			event.resize(m.Size()+envelopeSize, budget.Result)
			defer event.Release()
		}
		return WriteBody(w, AppendEvent(event.Bytes, m))
	}
	head, payload, tail := m.Parts([]byte("event: message\ndata: "))
	return errors.Join(WriteBody(w, head), WriteBody(w, payload), WriteBody(w, slices.Concat(tail, []byte("\n\n"))))
}

// WriteBody writes to an HTTP client, and gives up on one that stops reading.
func WriteBody(w http.ResponseWriter, data []byte) error {
	if len(data) <= httpBufferSize {
		_, err := w.Write(data)
		return err
	}
	// Setting a deadline fails only on test doubles, which have none.
	control := http.NewResponseController(w)
	cutOff := func() { _ = control.SetWriteDeadline(time.Now()) }
	for chunk := range slices.Chunk(data, budget.WriteChunk) {
		_ = control.SetWriteDeadline(time.Now().Add(WriteTimeout))
		stopWatching := budget.Process.Watch(cutOff)
		_, err := w.Write(chunk)
		stopWatching()
		if err != nil {
			return err
		}
	}
	return nil
}
