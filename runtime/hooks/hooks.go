// Package hooks runs the commands that an entry names in hooks.before and hooks.after.
package hooks

import (
	"cmp"
	"context"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-logr/logr"

	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/process"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// Runner returns the pool's HookRunner, which starts each command through supervisor.
func Runner(log logr.Logger, supervisor *process.Supervisor) pool.HookRunner {
	r := &runner{supervisor: supervisor, slots: make(chan struct{}, maxRunning)}
	return func(before, after *spec.Hook) pool.Hook {
		return &commands{runner: r, log: log, before: before, after: after}
	}
}

// commands is the pair of hooks of one entry.
type commands struct {
	*runner
	log           logr.Logger
	before, after *spec.Hook
}

// Before lets the call through only if the command exits with status 0.
// The caller learns what the command wrote to stdout, and nothing else about it.
func (c *commands) Before(ctx context.Context, call pool.Invocation) error {
	if c.before == nil {
		return nil
	}
	out, err := c.run(ctx, c.before, newEvent("before", call), call.Secrets)
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	if exit, ok := errors.AsType[*process.ExitError](err); ok && exit.Status.Exited() {
		c.log.Info("hook vetoed a call", "server", call.Server, "tool", call.Tool, "status", exit.Status.ExitStatus(), "stderr", out.stderr)
		return errors.New(cmp.Or(out.stdout, "a hook vetoed the call"))
	}
	c.log.Error(err, "hooks.before failed, so the call is denied", "server", call.Server, "tool", call.Tool, "stderr", out.stderr)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("a hook did not answer in time, so the call is denied")
	}
	return errors.New("a hook failed, so the call is denied; the controller's log says why")
}

// After runs the command even for a call that its caller gave up, and only logs a failure.
func (c *commands) After(ctx context.Context, call pool.Invocation, done pool.Completion) {
	if c.after == nil {
		return
	}
	e := newEvent("after", call)
	e.Outcome, e.DurationMs, e.Result = done.Outcome, new(float64(done.Duration.Microseconds())/1000), done.Result
	if out, err := c.run(context.WithoutCancel(ctx), c.after, e, call.Secrets); err != nil {
		c.log.Error(err, "hooks.after failed", "server", call.Server, "tool", call.Tool, "stderr", out.stderr)
	}
}

// event is what a command reads from stdin.
type event struct {
	Hook      string         `json:"hook"`
	Server    string         `json:"server"`
	Tool      string         `json:"tool"`
	OwnName   string         `json:"ownName"`
	Caller    policy.Caller  `json:"caller"`
	Arguments jsontext.Value `json:"arguments"`

	Outcome    pool.Outcome   `json:"outcome,omitzero"`
	DurationMs *float64       `json:"durationMs,omitzero"`
	Result     jsontext.Value `json:"result,omitzero"`
}

func newEvent(hook string, call pool.Invocation) event {
	if len(call.Arguments) == 0 {
		call.Arguments = jsontext.Value("{}")
	}
	return event{Hook: hook, Server: call.Server, Tool: call.Tool, OwnName: call.OwnName, Caller: call.Caller, Arguments: call.Arguments}
}

// line encodes the event. Payloads lose only the space between tokens, so a hook judges what the server gets.
func (e event) line() ([]byte, error) {
	data, err := json.Marshal(e, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))
	return append(data, '\n'), err
}
