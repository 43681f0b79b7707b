package pool

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
	"github.com/openclaw-go/openclaw-mcp/spec/redact"
)

// Invocation describes a tool call to guards and recorders. Its JSON values are
// valid only until the method that received it returns.
type Invocation struct {
	// Caller has its agent and session key filled in.
	Caller policy.Caller
	// Server, Tool (the pooled name) and OwnName are empty when the call named no known tool.
	Server, Tool, OwnName string
	// Asked is then the name that the caller gave, which may be any text.
	Asked string
	// Arguments is nil when the caller sent none.
	Arguments jsontext.Value
	// Secrets masks the server's secrets in whatever a guard logs or answers.
	Secrets *redact.Scrubber
}

// Outcome classes the end of a call. It is a metric label and an audit field.
type Outcome string

// The outcomes.
const (
	// OK is a result, and ToolError a result with isError.
	OK        Outcome = "ok"
	ToolError Outcome = "tool_error"
	// ServerError is a JSON-RPC error from the server, or a reply that could not be used.
	ServerError Outcome = "server_error"
	// NotFound is an unknown tool, or one that the caller may not use.
	NotFound Outcome = "not_found"
	// Invalid is a request that contradicts itself.
	Invalid Outcome = "invalid_request"
	// Blocked is a veto by a hook or a refused approval.
	Blocked Outcome = "blocked"
	// Overloaded is a full queue. The call was not sent.
	Overloaded Outcome = "overloaded"
	// Unavailable is a server that could not be reached. The call was not sent.
	Unavailable Outcome = "unavailable"
	// Timeout is a call that was sent and not answered in time.
	Timeout Outcome = "timeout"
	// Unknown is a call that may have run: the connection ended before its reply.
	Unknown Outcome = "outcome_unknown"
	// Canceled is a call that its caller gave up.
	Canceled Outcome = "canceled"
)

// Completion is how a call ended.
type Completion struct {
	Outcome  Outcome
	Duration time.Duration
	// Result is the server's result, for OK and ToolError.
	Result jsontext.Value
}

// Hook runs around each tool call that policy allows.
type Hook interface {
	// Before vetoes the call by returning an error, whose text the caller sees.
	Before(ctx context.Context, call Invocation) error
	// After sees the end of each call that Before let through.
	After(ctx context.Context, call Invocation, done Completion)
}

// HookRunner turns the hooks of an entry, either of which may be nil, into a Hook.
type HookRunner func(before, after *spec.Hook) Hook

// Approver asks a person about a call that matches requireApproval.
type Approver interface {
	// Approve waits for the answer. An error denies the call, and the caller sees its text.
	Approve(ctx context.Context, call Invocation) error
}

// Recorder sees the end of every tool call, refused ones too. It runs on the call path and must be quick.
type Recorder interface {
	Record(call Invocation, done Completion)
}

// CallerMetaKey is the _meta key under which a built-in tool receives its policy.Caller as JSON.
// The pool always overwrites it, so that no caller can forge it. Owner is set only for an owner's script, never for an agent.
const CallerMetaKey = "openclaw/caller"
