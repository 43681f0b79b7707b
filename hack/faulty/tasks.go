package faulty

import (
	"cmp"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	// taskTool is listed by a server with Options.Tasks. Its task works for "steps" polls, which it wants "ms" apart.
	// With "name", it then asks the user that. It ends with the error "code" or the status "text", if one is given,
	// and otherwise with the user's answer or the text "done".
	taskTool           = "task"
	taskToolDefinition = `{"name":"task","inputSchema":{"type":"object"},"execution":{"taskSupport":"required"}}`

	tasksExtension = "io.modelcontextprotocol/tasks"
)

// task is one run of taskTool.
type task struct {
	*arguments
	id       string
	polls    atomic.Int64
	answer   atomic.Pointer[string]
	nextPoll atomic.Pointer[time.Time]
}

// tasksCapability returns the member by which a server of the request's era declares tasks.
const legacyTasksCapability = `"tasks":{"cancel":{},"requests":{"tools":{"call":{}}}}`

// acceptsTasks reports whether a modern request declares the extension.
func (x *exchange) acceptsTasks() bool {
	var declared struct {
		Extensions map[string]struct{} `json:"extensions"`
	}
	decode(x.params.Meta.Capabilities, &declared)
	_, accepts := declared.Extensions[tasksExtension]
	return accepts
}

func startTask(x *exchange, a *arguments) reply {
	if x.params.Task == nil && !x.acceptsTasks() {
		return failure(codeMethodNotFound, "this tool runs only as a task")
	}
	t := &task{arguments: a, id: "task-" + strconv.FormatInt(x.server.lastTask.Add(1), 10)}
	x.server.tasks.Store(t.id, t)
	if !x.isModern() {
		return result(`{"task":{%s}}`, t.describe(x, "working"))
	}
	created := result(`{"resultType":"task",%s}`, t.describe(x, "working"))
	created.verbatim = true
	return created
}

// describe returns the members of the task's state, and notes when the next poll is due.
func (t *task) describe(x *exchange, status string) string {
	t.nextPoll.Store(new(time.Now().Add(time.Duration(t.Ms) * time.Millisecond)))
	intervalKey := "pollInterval"
	if x.isModern() {
		intervalKey = "pollIntervalMs"
	}
	const format = `"taskId":%q,"status":%s,"statusMessage":"step %d",%q:%d`
	return fmt.Sprintf(format, t.id, quote(status), t.polls.Load(), intervalKey, t.Ms)
}

// serveTask answers a request about a task.
func (x *exchange) serveTask() reply {
	stored, found := x.server.tasks.Load(x.params.TaskID)
	if !found || x.isModern() && !x.acceptsTasks() {
		return failure(codeInvalidParams, "unknown task")
	}
	t := stored.(*task)
	switch {
	case x.Method == "tasks/get":
		return t.poll(x)
	case x.Method == "tasks/cancel":
		x.server.tasks.Delete(t.id)
		x.server.locked(func() { x.server.stats.Cancelled++ })
		return result(`{%s}`, t.describe(x, "cancelled"))
	case x.Method == "tasks/update" && x.isModern():
		t.answer.Store(new(string(x.params.InputResponses.Input)))
		return result(`{"_meta":{}}`)
	case x.Method == "tasks/result" && !x.isModern():
		return t.awaitResult(x)
	}
	return failure(codeMethodNotFound, "method not found: "+x.Method)
}

func (t *task) poll(x *exchange) reply {
	if time.Now().Before(*t.nextPoll.Load()) {
		return failure(codeServer, "polled too soon")
	}
	var status, details string
	switch {
	case t.polls.Add(1) <= int64(t.Steps):
		status = "working"
	case t.Name != "" && t.answer.Load() == nil:
		status = "input_required"
		details = `,"inputRequests":{"input":{"method":"elicitation/create","params":{` + t.question() + `}}}`
	case t.Text != nil:
		decode(t.Text, &status)
	case t.Code != 0:
		status = "failed"
		details = `,"error":` + t.outcome().failure
	default:
		status = "completed"
		details = `,"result":` + t.outcome().result
	}
	if !x.isModern() {
		details = ""
	}
	return result(`{%s%s}`, t.describe(x, status), details)
}

func (t *task) question() string {
	return `"message":` + quote(t.Name) + `,"requestedSchema":{"type":"object","properties":{}}`
}

func (t *task) outcome() reply {
	if t.Code != 0 {
		return failure(t.Code, "the task failed on purpose")
	}
	return textResult(*cmp.Or(t.answer.Load(), new("done")))
}

// awaitResult answers tasks/result. As a legacy server does, it asks its question only now.
func (t *task) awaitResult(x *exchange) reply {
	related := fmt.Sprintf(`"_meta":{"io.modelcontextprotocol/related-task":{"taskId":%q}}`, t.id)
	r := t.outcome()
	if t.Name != "" {
		r = x.ask("elicitation/create", "{"+related+","+t.question()+"}")
	}
	if r.result != "" {
		r.result = "{" + related + "," + r.result[1:]
	}
	return r
}
