package upstream

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// defaultTaskInterval spaces the polls of a task whose server suggests no interval.
	defaultTaskInterval = time.Second
	// minTaskInterval is the least time between two polls, whatever the server suggests.
	minTaskInterval = 20 * time.Millisecond
	// maxTaskAttempts bounds how often in a row one request about a task may go unanswered.
	maxTaskAttempts = 4
	// taskRetryDelay is the wait after the first such failure. It doubles with each further one.
	taskRetryDelay = 250 * time.Millisecond
)

// The statuses of a task that call for more than another poll.
const (
	taskInputRequired = "input_required"
	taskCompleted     = "completed"
	taskFailed        = "failed"
	taskCancelled     = "cancelled"
)

// follow polls the task until it ends or ctx does, and gives its exchange the outcome.
func (t *serverTask) follow(ctx context.Context, created wire.Object) {
	if t.conn.modern() {
		t.finish(t.followModern(ctx, created))
	} else {
		t.finish(t.followLegacy(ctx, created))
	}
}

// finish ends the task's exchange. Only the first outcome counts.
func (t *serverTask) finish(reply *wire.Message, err error) {
	t.conn.finish(t.exchange.id, outcome{reply: reply, err: err})
}

// followModern follows a task whose state holds its requests for input and, in the end, its result.
func (t *serverTask) followModern(ctx context.Context, state wire.Object) (*wire.Message, error) {
	answered := map[string]bool{}
	for {
		reply, err := t.poll(ctx, state)
		if err != nil {
			return nil, err
		}
		state = reply.Fields
		switch state.Text("status") {
		case taskCompleted, taskFailed, taskCancelled:
			return unwrapOutcome(reply)
		case taskInputRequired:
			if err := t.supplyInput(ctx, state.Object("inputRequests"), answered); err != nil {
				return nil, err
			}
		}
	}
}

// unwrapOutcome turns the last state of a modern task into the response that the call would have had without a task.
func unwrapOutcome(reply *wire.Message) (*wire.Message, error) {
	state := reply.Fields
	if result := state.Object("result"); result != nil {
		reply.Result = state.Get("result")
		reply.Fields = result
		return reply, nil
	}
	if !state.Has("error") {
		return nil, noResultError(state)
	}
	response := wire.Object{}.
		With("jsonrpc", wire.Quote("2.0")).
		With("id", jsontext.Value("0")).
		With("error", state.Get("error"))
	failure, err := wire.Parse(wire.Frame{Bytes: response.JSON()})
	if err != nil {
		return nil, noResultError(state)
	}
	return failure, nil
}

// noResultError describes a task that has ended without a result.
func noResultError(state wire.Object) error {
	err := fmt.Errorf("its task ended as %s, with no result", state.Text("status"))
	if message := state.Text("statusMessage"); message != "" {
		err = fmt.Errorf("%w: %.*s", err, maxDetail, message)
	}
	return Unusable.because(err)
}

// supplyInput gets the agent's answers to the requests that are not yet in answered, and sends them to the server.
// A server may go on listing a request for a while after it has the answer.
func (t *serverTask) supplyInput(ctx context.Context, requests wire.Object, answered map[string]bool) error {
	requests = slices.DeleteFunc(requests, func(request wire.Member) bool { return answered[string(request.Name)] })
	if len(requests) == 0 {
		return nil
	}
	responses, err := t.conn.collectInput(ctx, t.call.Agent, requests)
	if err != nil {
		return err
	}
	for _, request := range requests {
		answered[string(request.Name)] = true
	}
	_, err = t.request(ctx, "tasks/update", wire.Object{}.With("inputResponses", responses.JSON()))
	return err
}

// followLegacy follows a task whose result comes from tasks/result.
// That request is made early if the task needs input, since the server sends its questions only while it is open.
func (t *serverTask) followLegacy(ctx context.Context, state wire.Object) (*wire.Message, error) {
	for {
		switch state.Text("status") {
		case taskCancelled:
			return nil, noResultError(state)
		case taskCompleted, taskFailed:
			return t.fetchResult(ctx, state)
		case taskInputRequired:
			t.workers.Go(func() { t.reportUntilEnd(ctx, state) })
			return t.fetchResult(ctx, state)
		}
		reply, err := t.poll(ctx, state)
		if err != nil {
			return nil, err
		}
		state = reply.Fields
	}
}

// reportUntilEnd keeps the agent informed while the result is awaited.
func (t *serverTask) reportUntilEnd(ctx context.Context, state wire.Object) {
	for !hasEnded(state) {
		reply, err := t.poll(ctx, state)
		if err != nil {
			return
		}
		state = reply.Fields
	}
}

func hasEnded(state wire.Object) bool {
	status := state.Text("status")
	return status == taskCompleted || status == taskFailed || status == taskCancelled
}

// fetchResult waits for the response that a legacy server would have given without a task.
func (t *serverTask) fetchResult(ctx context.Context, state wire.Object) (*wire.Message, error) {
	reply, err := t.sendWithRetries(ctx, "tasks/result", nil, 0)
	if err != nil {
		if reason := failureReason(state); reason != "" {
			err = fmt.Errorf("%w; its task had failed: %s", err, reason)
		}
		return nil, err
	}
	if reply.Error == nil {
		if reply.Fields.Object("_meta").Has(metaRelatedTask) {
			reply.SetFields(withoutRelatedTask(reply.Fields))
		}
		return reply, nil
	}
	if !hasEnded(state) {
		// The task has ended since the last poll. The error stands by itself if the server has forgotten the task.
		if last, err := t.send(ctx, "tasks/get", nil, optionalWait); err == nil {
			state = last.Fields
		}
	}
	// When a task fails without storing a result, servers give the reason only in the task's state.
	if reason := failureReason(state); !strings.Contains(reply.Error.Message, reason) {
		reply.Error = &wire.Error{
			Code:    reply.Error.Code,
			Message: reply.Error.Message + ": " + reason,
			Data:    reply.Error.Data,
		}
	}
	return reply, nil
}

// failureReason returns the status message of a task that has failed or been cancelled, and otherwise "".
func failureReason(state wire.Object) string {
	if status := state.Text("status"); status != taskFailed && status != taskCancelled {
		return ""
	}
	return fmt.Sprintf("%.*s", maxDetail, state.Text("statusMessage"))
}

// poll reports the task's last state to the agent, waits as long as that state asks, and fetches the next.
func (t *serverTask) poll(ctx context.Context, state wire.Object) (*wire.Message, error) {
	if !hasEnded(state) {
		t.reportStatus(state)
		if err := sleep(ctx, taskInterval(state)); err != nil {
			return nil, err
		}
	}
	return t.request(ctx, "tasks/get", nil)
}

// taskInterval returns how long to wait before the next poll. The two eras name the server's suggestion differently.
func taskInterval(state wire.Object) time.Duration {
	interval := min(parseTTL(state.Get("pollIntervalMs")), parseTTL(state.Get("pollInterval")))
	if interval == noTTL {
		return defaultTaskInterval
	}
	return max(interval, minTaskInterval)
}

// request makes a request about the task that the server should answer at once, and with a result.
func (t *serverTask) request(ctx context.Context, method string, params wire.Object) (*wire.Message, error) {
	reply, err := t.sendWithRetries(ctx, method, params, t.call.Timeout)
	if err == nil && reply.Error != nil {
		return nil, Unusable.because(fmt.Errorf("its task has started, but %s failed: %w", method, reply.Error))
	}
	return reply, err
}

// sendWithRetries repeats a request about the task while it gets no reply. None of these requests runs the tool.
// The error never has the fate of a request that did not arrive, because the call itself did.
func (t *serverTask) sendWithRetries(
	ctx context.Context, method string, params wire.Object, timeout time.Duration,
) (*wire.Message, error) {
	for attempt := 1; ; attempt++ {
		reply, err := t.send(ctx, method, params, timeout)
		fate := FateOf(err)
		switch {
		case err == nil, fate == Unusable:
			return reply, err
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case fate == Unsent, attempt == maxTaskAttempts:
			return nil, Lost.because(fmt.Errorf("%s: %w", method, err))
		}
		if err := sleep(ctx, max(taskRetryDelay<<(attempt-1), RetryAfter(err))); err != nil {
			return nil, err
		}
	}
}

// sleep waits for a time. If ctx ends first, it returns the cause.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
