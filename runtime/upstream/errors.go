package upstream

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/oauth"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// Fate is what is known of a request that got no reply.
type Fate int

// The fates.
const (
	// Unsent means that the request never reached the server, and the connection is down.
	// It may be sent on another connection.
	Unsent Fate = iota + 1
	// Rejected means that the request was turned away before it ran, on a connection that stays up.
	Rejected
	// Backlogged means that the request was not sent, since the server did not read its input in time.
	Backlogged
	// TimedOut means that the request was sent and not answered in time.
	TimedOut
	// Lost means that the request may have run: the connection ended before its reply.
	Lost
	// Garbled means that the request was answered with something that is not a reply.
	Garbled
	// Unusable means that the request was answered properly,
	// but the reply is too large or needs input that the caller cannot give.
	Unusable
)

// because returns a *CallError with this fate.
func (f Fate) because(err error) error { return &CallError{Fate: f, Err: err} }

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
	// RetryAfter is the wait that the server asked for, or zero.
	RetryAfter time.Duration
	// Blocked marks a 403 that is no credential's fault, such as a firewall's.
	Blocked bool

	// reply is the JSON-RPC error in the body, if there is one.
	reply *wire.Error
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("HTTP %d %s", e.Code, http.StatusText(e.Code))
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	return text
}

// statusOf returns the HTTP status in err, or zero.
func statusOf(err error) int {
	if status, ok := errors.AsType[*StatusError](err); ok {
		return status.Code
	}
	return 0
}

// NeedsLogin reports whether only "mcp login" can mend err.
func NeedsLogin(err error) bool {
	return hasType[*oauth.LoginRequiredError](err)
}

// Refused reports whether err means that a server turned down our credentials, so that trying again is useless.
func Refused(err error) bool {
	if NeedsLogin(err) {
		return true
	}
	status, ok := errors.AsType[*StatusError](err)
	if !ok || status.Blocked {
		return false
	}
	return status.Code == http.StatusUnauthorized || status.Code == http.StatusForbidden
}

// hasType reports whether err is, or wraps, an error of type E.
func hasType[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// scrubbedError is an error whose text has had its secrets masked.
type scrubbedError struct {
	text string
	err  error
}

func (e *scrubbedError) Error() string { return e.text }
func (e *scrubbedError) Unwrap() error { return e.err }

// scrub masks the target's secrets in the text of err, which may be nil.
func (t *Target) scrub(err error) error {
	if err == nil {
		return nil
	}
	return &scrubbedError{text: t.Scrubber.String(err.Error()), err: err}
}
