package ui

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/openclaw-go/openclaw-mcp/controller/auth"
	"github.com/openclaw-go/openclaw-mcp/controller/internal/httperr"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
)

// request is an authenticated request.
type request struct {
	*http.Request
	identity auth.Identity
	// signedOut is closed when the sender's session ends. It is nil for a sender without one.
	signedOut <-chan struct{}
}

// handler either writes a response and returns nil, or writes nothing and returns the refusal to send.
type handler func(http.ResponseWriter, request) *httperr.Error

// requireScope serves only the requests whose sender is authenticated and has the scope.
func (u *UI) requireScope(scope auth.Scopes, serve handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authenticated, refusal := u.authenticate(r)
		if refusal != nil {
			refusal.Write(w)
			return
		}
		if refusal := authenticated.identity.Require(scope); refusal != nil {
			refusal.Write(w)
			return
		}
		if refusal := serve(w, authenticated); refusal != nil {
			refusal.Write(w)
		}
	})
}

// trackInFlight makes a shutdown wait for serve, and refuses new requests once a shutdown has begun.
func (u *UI) trackInFlight(serve handler) handler {
	return func(w http.ResponseWriter, r request) *httperr.Error {
		if !u.calls.Enter() {
			return shuttingDown("the controller is shutting down; the call did not run")
		}
		defer u.calls.Leave()
		return serve(w, r)
	}
}

// jsonReply returns a handler that sends the result of answer as JSON.
func jsonReply[Out any](answer func(request) (Out, *httperr.Error)) handler {
	return func(w http.ResponseWriter, r request) *httperr.Error {
		out, refusal := answer(r)
		if refusal != nil {
			return refusal
		}
		writeReply(w, out)
		return nil
	}
}

// jsonCall is jsonReply for a request with a JSON body of at most limit bytes.
func jsonCall[In, Out any](limit int64, answer func(request, In) (Out, *httperr.Error)) handler {
	return jsonReply(func(r request) (Out, *httperr.Error) {
		in, refusal := decode[In](r.Request, limit)
		if refusal != nil {
			var zero Out
			return zero, refusal
		}
		return answer(r, in)
	})
}

// decode reads a JSON body of at most limit bytes.
func decode[In any](r *http.Request, limit int64) (In, *httperr.Error) {
	var in In
	err := json.UnmarshalRead(http.MaxBytesReader(nil, r.Body, limit), &in)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return in, &httperr.Error{
			Status:  http.StatusRequestEntityTooLarge,
			Type:    "payload_too_large",
			Message: fmt.Sprintf("the body may have at most %d KiB", limit>>10),
		}
	}
	if err != nil {
		return in, httperr.BadRequest("cannot read the body: " + err.Error())
	}
	return in, nil
}

// writeReply sends a response that is one JSON value.
func writeReply[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	// A failed write means that the browser has gone, so there is nobody to tell.
	_ = writeLine(w, value)
}

// startStream sets the headers of a response of several lines of JSON, which a proxy must not buffer.
func startStream(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no")
}

// writeLine sends one line of JSON, and flushes it.
func writeLine[T any](w http.ResponseWriter, value T) error {
	if _, err := w.Write(append(wire.Encode(value), '\n')); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

func shuttingDown(message string) *httperr.Error {
	return &httperr.Error{
		Status:  http.StatusServiceUnavailable,
		Type:    "shutting_down",
		Message: message,
	}
}

func unknownServer(name string) *httperr.Error {
	err := &spec.UnknownServerError{Name: name}
	return httperr.NotFound(err.Error())
}
