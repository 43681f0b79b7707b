// Package agenttest plays the agent in tests of the conversation bridge. Unlike the
// SDK's client it sends and receives any notification, and leaves results as they came.
package agenttest

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

const (
	// waitTimeout bounds every wait. It is long, since the machine may be busy.
	waitTimeout = time.Minute
	// maxUnread is how many unread notifications are kept. Further ones are dropped.
	maxUnread = 100

	initializeParams = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`
)

// Agent is an MCP client for one goroutine. Each of its methods fails the test if it cannot do its part.
type Agent struct {
	// Hello is the result of initialize.
	Hello wire.Object

	t      testing.TB
	to     io.Writer
	lastID int
	// responses maps the id of a request to the chan *wire.Message that receives its response.
	responses     sync.Map
	notifications chan *wire.Message
}

// New shakes hands with a bridge. Any line from it that is not JSON-RPC fails the test.
func New(t testing.TB, from io.Reader, to io.Writer) *Agent {
	t.Helper()
	a := &Agent{
		t:             t,
		to:            to,
		notifications: make(chan *wire.Message, maxUnread),
	}
	go a.read(from)
	awaitHello := a.Request("initialize", initializeParams)
	a.Hello = awaitHello().Fields
	a.Notify("notifications/initialized", "{}")
	return a
}

func (a *Agent) read(from io.Reader) {
	lines := bufio.NewReader(from)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		message, err := wire.Parse(wire.Frame{Bytes: line})
		switch {
		case err != nil:
			a.t.Errorf("the bridge wrote %q: %v", line, err)
		case message.Method == "":
			a.responseChannel(cmp.Or(string(message.ID), "null")) <- message
		case len(a.notifications) < cap(a.notifications):
			a.notifications <- message
		}
	}
}

// responseChannel returns the channel for an id. Either the reader or the waiter may be the first to ask for it.
func (a *Agent) responseChannel(id string) chan *wire.Message {
	channel, _ := a.responses.LoadOrStore(id, make(chan *wire.Message, 1))
	return channel.(chan *wire.Message)
}

func (a *Agent) await(what string, from <-chan *wire.Message) *wire.Message {
	a.t.Helper()
	select {
	case message := <-from:
		return message
	case <-time.After(waitTimeout):
		a.t.Fatalf("gave up waiting for %s", what)
		return nil
	}
}

// Send writes a line as it is.
func (a *Agent) Send(line string) {
	a.t.Helper()
	if _, err := io.WriteString(a.to, line+"\n"); err != nil {
		a.t.Fatal(err)
	}
}

// Response waits for the response with an id, given as JSON.
func (a *Agent) Response(id string) *wire.Message {
	a.t.Helper()
	defer a.responses.Delete(id)
	return a.await("response "+id, a.responseChannel(id))
}

// Request sends a request, and returns the function that waits for its response.
func (a *Agent) Request(method, params string) func() *wire.Message {
	a.t.Helper()
	a.lastID++
	id := strconv.Itoa(a.lastID)
	a.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, id, method, params))
	return func() *wire.Message { return a.Response(id) }
}

// Notify sends a notification.
func (a *Agent) Notify(method, params string) {
	a.t.Helper()
	a.Send(fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params))
}

// Notification waits for the next notification, and returns its method and params with a space between.
func (a *Agent) Notification() string {
	a.t.Helper()
	message := a.await("a notification", a.notifications)
	return message.Method + " " + string(message.Params.JSON())
}

// Unread counts the notifications that have come and not been taken.
func (a *Agent) Unread() int { return len(a.notifications) }

// Result is a tool's result.
type Result struct {
	// Text is the text of the first block.
	Text    string
	IsError bool
	// Content is the structured content.
	Content wire.Object
}

// At returns the JSON at a path of keys and indexes into the structured content, with a string unquoted.
func (r Result) At(path ...string) string {
	value := r.Content.JSON()
	for _, step := range path {
		items, _ := wire.ParseArray(value)
		fields, _ := wire.ParseObject(value)
		value = fields.Get(step)
		if i, err := strconv.Atoi(step); err == nil && i < len(items) {
			value = items[i]
		}
	}
	if value.Kind() == jsontext.KindString {
		return wire.Unquote(value)
	}
	return string(value)
}

// Begin calls a tool, and returns the function that waits for its result.
func (a *Agent) Begin(tool, args string) func() Result {
	a.t.Helper()
	await := a.Request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, args))
	return func() Result {
		a.t.Helper()
		response := await()
		if response.Error != nil {
			a.t.Fatalf("%s: %v", tool, response.Error)
		}
		first, _ := wire.ParseObject(response.Fields.Array("content")[0])
		return Result{
			Text:    first.Text("text"),
			IsError: response.Fields.True("isError"),
			Content: response.Fields.Object("structuredContent"),
		}
	}
}

// Try calls a tool that may fail.
func (a *Agent) Try(tool, args string) Result {
	a.t.Helper()
	return a.Begin(tool, args)()
}

// Use calls a tool that must succeed.
func (a *Agent) Use(tool, args string) Result {
	a.t.Helper()
	result := a.Try(tool, args)
	if result.IsError {
		a.t.Fatalf("%s %.200s: %s", tool, args, result.Text)
	}
	return result
}
