package pool

import (
	"errors"
	"fmt"

	"github.com/openclaw-go/openclaw-mcp/runtime/upstream"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// Error is a call that ended without a response from its server. Any caller may see its message.
type Error struct {
	Outcome Outcome
	Message string
}

func (e *Error) Error() string { return e.Message }

// errRebound sends a call back to the start of the path: what it was resolved against is gone.
var errRebound = errors.New("the server's binding has changed")

// failure classes what went wrong on the way to a server.
func failure(server string, err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	outcome, format := Canceled, "the call to server %q was cancelled: %v"
	switch upstream.FateOf(err) {
	case upstream.Unsent, upstream.Rejected:
		outcome, format = Unavailable, "server %q did not take the call: %v"
	case upstream.Backlogged:
		outcome, format = Overloaded, "server %q did not take the call: %v"
	case upstream.TimedOut:
		outcome, format = Timeout, "server %q: %v; the call was cancelled, and may have run"
	case upstream.Lost:
		outcome, format = Unknown, "server %q went away during the call (%v); it may have run, and was not sent again"
	case upstream.Garbled, upstream.Unusable:
		outcome, format = ServerError, "server %q: %v"
	}
	return &Error{outcome, fmt.Sprintf(format, server, err)}
}

// outcomeOf classes the end of a call.
func outcomeOf(reply *wire.Message, failed *Error) Outcome {
	switch {
	case failed != nil:
		return failed.Outcome
	case reply.Error != nil:
		return ServerError
	case reply.Fields.True("isError"):
		return ToolError
	}
	return OK
}
