package tools

import (
	"context"
	"errors"

	"github.com/openclaw-go/openclaw-mcp/runtime/call"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

// subscriber returns where a legacy session's notifications go, or nil if it has not been initialized.
func (s *session) subscriber() *pool.Subscriber {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listener == nil {
		return nil
	}
	return &s.listener.Subscriber
}

// setLevel serves logging/setLevel.
func (r *request) setLevel() *wire.Message {
	level := r.params.Text("level")
	if wire.Severity(level) == 0 {
		const message = "level must be one of debug, info, notice, warning, error, critical, alert and emergency"
		return wire.Failure(wire.CodeInvalidParams, message)
	}
	r.mu.Lock()
	r.logLevel = level
	r.mu.Unlock()
	if subscriber := r.subscriber(); subscriber != nil {
		r.bridge.Pool.SubscribeLogs(subscriber, level)
	}
	return result(nil)
}

// subscribe serves resources/subscribe and resources/unsubscribe.
func (r *request) subscribe(ctx context.Context) *wire.Message {
	subscriber := r.subscriber()
	if subscriber == nil {
		return wire.Failure(wire.CodeInvalidRequest, "a subscription needs a session; send initialize first")
	}
	uri := r.params.Text("uri")
	if r.method == "resources/unsubscribe" {
		r.bridge.Pool.Unsubscribe(subscriber, uri)
		return result(nil)
	}
	err := r.bridge.Pool.Subscribe(ctx, subscriber, uri)
	if err == nil {
		return result(nil)
	}
	if refusal, byServer := errors.AsType[*wire.Error](err); byServer {
		return &wire.Message{Error: refusal}
	}
	if failure, ok := errors.AsType[*call.Error](err); ok && failure.Outcome == call.NotFound {
		return resourceNotFound(failure.Message, r.params)
	}
	return wire.Failure(wire.CodeInternalError, err.Error())
}
