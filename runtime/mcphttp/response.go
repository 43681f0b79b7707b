package mcphttp

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// MaxErrorBody bounds what is read of a body that holds no result.
const MaxErrorBody = 64 << 10

// Failed reports whether a response is an HTTP error, or a redirect that was not followed.
func Failed(response *http.Response) bool {
	return response.StatusCode >= http.StatusMultipleChoices
}

// MediaType returns the Content-Type of a response, in lower case and without its parameters.
func MediaType(response *http.Response) string {
	mediaType, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// IsEventStream reports whether the body of a response is a stream of server-sent events.
func IsEventStream(response *http.Response) bool {
	return MediaType(response) == EventStream
}

// RetryAfter returns the wait that a response asks for, in seconds or as a date. It is zero if there is none.
func RetryAfter(response *http.Response) time.Duration {
	value := response.Header.Get("Retry-After")
	// A number that is out of range gives the largest one.
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	// The server's clock may differ from ours.
	now, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(0, until.Sub(now))
}

// ReadJSON reads a body that is one JSON message. A body of more than limit bytes gives a *wire.TooLargeError.
func ReadJSON(response *http.Response, limit int) (wire.Frame, error) {
	return wire.ReadFrame(response.Body, response.ContentLength, limit)
}

// ReadEvents passes each message of an event stream to onMessage, and returns the error that ended the stream.
// A message that is too large is reported to onTooLarge and skipped. Events of other types are ignored.
func ReadEvents(events *wire.EventReader, onMessage func(wire.Frame), onTooLarge func(*wire.TooLargeError)) error {
	for {
		event, err := events.Next()
		if tooLarge, ok := errors.AsType[*wire.TooLargeError](err); ok {
			onTooLarge(tooLarge)
			continue
		}
		if err != nil {
			return err
		}
		if event.Type == "" || event.Type == "message" {
			onMessage(event.Data)
		}
	}
}

// ReadErrorBody returns the first MaxErrorBody bytes of a body.
// If the body breaks off, it returns what came, since the status says enough.
func ReadErrorBody(response *http.Response) []byte {
	body, _ := io.ReadAll(io.LimitReader(response.Body, MaxErrorBody))
	return body
}

// Discard closes a response. It first reads the rest of a small body, so that the connection can be used again.
// An event stream is not read, since it may never end.
func Discard(response *http.Response) {
	if !IsEventStream(response) {
		_, _ = io.CopyN(io.Discard, response.Body, MaxErrorBody)
	}
	_ = response.Body.Close()
}
