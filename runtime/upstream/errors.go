package upstream

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/openclaw-go/openclaw-mcp/runtime/oauth"
)

// Fate is what is known of a request that got no reply.
type Fate int

// The fates.
const (
	// Unsent never reached the server, and the connection is down. It may be sent on another.
	Unsent Fate = iota + 1
	// Rejected was turned away before it ran, on a connection that stays up.
	Rejected
	// Backlogged was not sent, since the server is not reading.
	Backlogged
	// TimedOut was sent and not answered in time.
	TimedOut
	// Lost may have run: the connection ended before its reply.
	Lost
	// Garbled was answered with something that is no reply.
	Garbled
	// Unusable was answered properly, but the reply is too large or needs input that the caller cannot give.
	Unusable
)

// CallError is a request that got no usable reply.
type CallError struct {
	Fate Fate
	Err  error
}

func (e *CallError) Error() string { return e.Err.Error() }
func (e *CallError) Unwrap() error { return e.Err }

// FateOf returns the fate in err, or zero.
func FateOf(err error) Fate {
	if failure, ok := errors.AsType[*CallError](err); ok {
		return failure.Fate
	}
	return 0
}

// StatusError is an HTTP reply that holds no JSON-RPC response.
type StatusError struct {
	Code int
	// Detail is the start of the body, or what is wrong with the reply.
	Detail string
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("HTTP %d %s", e.Code, http.StatusText(e.Code))
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	return text
}

func statusOf(err error) int {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code
	}
	return 0
}

// NeedsLogin reports whether only "mcp login" can mend err.
func NeedsLogin(err error) bool {
	_, ok := errors.AsType[*oauth.LoginRequiredError](err)
	return ok
}

// Refused reports whether err means that a server turned down our credentials, so that trying again is useless.
func Refused(err error) bool {
	return NeedsLogin(err) || statusOf(err) == http.StatusUnauthorized || statusOf(err) == http.StatusForbidden
}

// scrubbed is an error whose text has had its secrets masked.
type scrubbed struct {
	text string
	err  error
}

func (e *scrubbed) Error() string { return e.text }
func (e *scrubbed) Unwrap() error { return e.err }

func (t *Target) scrub(err error) error {
	if err == nil {
		return nil
	}
	return &scrubbed{t.Scrubber.String(err.Error()), err}
}
