package wire

import (
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	// WriteTimeout is how long an HTTP client may take over each writeChunk bytes of a reply before it is cut off.
	WriteTimeout = 30 * time.Second
	writeChunk   = 2 << 20
	// buffered is the size up to which net/http holds a reply back, and works out its length by itself.
	buffered = 2048
)

var jsonType, closeBrace = []string{"application/json"}, []byte("}")

// Respond writes a JSON object whose last value is payload: head, payload and a closing brace.
func Respond(w http.ResponseWriter, status int, head, payload []byte) {
	header := w.Header()
	header["Content-Type"] = jsonType
	if size := len(head) + len(payload) + 1; size > buffered {
		header["Content-Length"] = []string{strconv.Itoa(size)}
	}
	w.WriteHeader(status)
	// A client that has gone needs no reply.
	_, _ = w.Write(head)
	_ = WriteBody(w, payload)
	_, _ = w.Write(closeBrace)
}

// WriteBody writes to an HTTP client, and gives up on one that stops reading.
func WriteBody(w http.ResponseWriter, data []byte) error {
	if len(data) <= buffered {
		_, err := w.Write(data)
		return err
	}
	for chunk := range slices.Chunk(data, writeChunk) {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(WriteTimeout)) // Only test doubles lack deadlines.
		if _, err := w.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}
