package conversations

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"
	"github.com/go-logr/logr"
	"go.uber.org/goleak"

	"github.com/openclaw-go/openclaw-mcp/bridge/conversations/agenttest"
	"github.com/openclaw-go/openclaw-mcp/bridge/gatewayproto"
	"github.com/openclaw-go/openclaw-mcp/controller"
	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// foreign is a scripted Gateway with OpenClaw's ways: it filters nothing, and lists few methods.
type foreign struct {
	down   atomic.Bool
	socket atomic.Pointer[websocket.Conn]
	token  atomic.Pointer[string]
	// answers maps a method to a function from its params to the end of its response frame.
	answers  sync.Map
	requests chan string
}

func newForeign() *foreign {
	g := &foreign{requests: make(chan string, 1000)}
	g.token.Store(new("token"))
	g.on("connect", `{"features":{"methods":["exec.approval.list"]}}`)
	g.on("exec.approval.list", "[]")
	return g
}

func (g *foreign) on(method, payload string) {
	g.answers.Store(method, func(wire.Object) string { return `"ok":true,"payload":` + payload })
}

func (g *foreign) refuse(method, failure string) {
	g.answers.Store(method, func(wire.Object) string { return `"ok":false,"error":` + failure })
}

func (g *foreign) write(frame string) {
	_ = g.socket.Load().Write(context.Background(), websocket.MessageText, []byte(frame))
}

func (g *foreign) emit(event, payload string) {
	g.write(fmt.Sprintf(`{"type":"event","event":%q,"payload":%s}`, event, payload))
}

func (g *foreign) say(role, text string, owner bool) {
	g.emit("session.message", fmt.Sprintf(
		`{"sessionKey":"k","senderIsOwner":%t,"lastChannel":"Tg","lastTo":"7","lastThreadId":9,"message":{"role":%q,"content":%q,"__openclaw":{"id":"m"}}}`, owner, role, text))
}

func (g *foreign) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if g.down.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	g.socket.Store(socket)
	g.emit("connect.challenge", `{"nonce":"N","ts":1}`)
	for {
		request, err := gatewayproto.ReadFrame(context.Background(), socket)
		if err != nil {
			return
		}
		g.requests <- request.Method + " " + string(request.Params)
		end := `"ok":true,"payload":{}`
		if answer, ok := g.answers.Load(request.Method); ok {
			params, _ := wire.ParseObject(request.Params)
			end = answer.(func(wire.Object) string)(params)
		}
		g.write(fmt.Sprintf(`{"type":"res","id":%q,%s}`, request.ID, end))
	}
}

// heard returns the requests since it was last called, one a line.
func (g *foreign) heard() (all string) {
	for len(g.requests) > 0 {
		all += <-g.requests + "\n"
	}
	return all
}

// attach runs a bridge on g, and returns its agent once the first attempt to connect is over.
func attach(t *testing.T, g *foreign, opts Options) *agenttest.Agent {
	server := httptest.NewServer(g)
	in, toBridge := io.Pipe()
	fromBridge, out := io.Pipe()
	opts.In, opts.Out = in, out
	opts.Endpoint = func(context.Context) (gatewayproto.Endpoint, error) {
		return gatewayproto.Endpoint{URL: &url.URL{Scheme: "ws", Host: server.Listener.Addr().String()}, Credentials: gatewayproto.Credentials{Token: *g.token.Load()}}, nil
	}
	bridge, manager := New(opts), controller.NewManager(logr.Discard())
	manager.Add("connect", controller.Func(bridge.Connect))
	manager.Add("serve", controller.Func(bridge.Serve))
	done := make(chan error)
	go func() { done <- manager.Start(context.Background()) }()
	t.Cleanup(func() {
		if err := errors.Join(toBridge.Close(), <-done, out.Close()); err != nil {
			t.Error(err)
		}
		server.Close()
	})
	agent := agenttest.New(t, fromBridge, toBridge)
	agent.Try("permissions_list_open", "{}")
	return agent
}

func expect(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text, absent := strings.CutPrefix(part, "!"); strings.Contains(got, text) == absent {
			t.Errorf("want %s in %.600s", part, got)
		}
	}
}

func awaitConnected(t *testing.T, agent *agenttest.Agent, want bool) {
	t.Helper()
	if err := harness.Until(func() error {
		if result := agent.Try("permissions_list_open", "{}"); result.IsError == want {
			return errors.New(result.Text)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestOutagesAreExplainedRetriedAndCaughtUpOn(t *testing.T) {
	g := newForeign()
	g.down.Store(true)
	g.on("exec.approval.list", `[{"id":"kept"},{"id":"ended"}]`)
	agent := attach(t, g, Options{})
	for tool, args := range map[string]string{"conversations_list": "{}", "events_poll": "{}", "events_wait": `{"timeout_ms":1}`} {
		expect(t, agent.Try(tool, args).Text, "retrying", "openclaw gateway run")
	}
	waiting := agent.Begin("events_wait", "{}")
	g.down.Store(false)
	expect(t, waiting().At("event"), `{"cursor":1,"type":"exec_approval_requested","raw":{"id":"kept"}}`)
	awaitConnected(t, agent, true)

	g.down.Store(true)
	_ = g.socket.Load().CloseNow()
	awaitConnected(t, agent, false)
	expect(t, agent.Use("events_poll", "{}").Text, "events: 2")
	g.heard()
	g.answers.Store("exec.approval.list", func(wire.Object) string {
		g.emit("exec.approval.resolved", `{"id":"overtaken"}`)
		return `"ok":true,"payload":[{"id":"kept"},{"id":"overtaken"},{"id":"new"}]`
	})
	g.down.Store(false)
	awaitConnected(t, agent, true)
	expect(t, g.heard(), "sessions.subscribe")
	expect(t, agent.Use("permissions_list_open", "{}").At("approvals"), `[{"kind":"exec","id":"kept"},{"kind":"exec","id":"new"}]`)
	expect(t, agent.Use("events_poll", `{"after_cursor":2}`).At(), "exec_approval_resolved", `"new"`, `"next_cursor":4`, "!kept")
}

func TestPendingPairingNamesTheCommand(t *testing.T) {
	for id, want := range map[string]string{"4f-2a": "openclaw devices approve 4f-2a", "x; reboot": "approve <requestId>"} {
		g := newForeign()
		g.refuse("connect", `{"code":"NOT_PAIRED","message":"no","details":{"code":"PAIRING_REQUIRED","requestId":"`+id+`"}}`)
		expect(t, attach(t, g, Options{}).Try("conversations_list", "{}").Text, want)
	}
}

func TestRefusedSecretIsNotOfferedAgainButANewOneIs(t *testing.T) {
	g := newForeign()
	g.answers.Store("connect", func(params wire.Object) string {
		if params.Object("auth").Text("token") == "right" {
			return `"ok":true,"payload":{}`
		}
		return `"ok":false,"error":{"code":"INVALID_REQUEST","message":"mismatch","details":{"code":"AUTH_TOKEN_MISMATCH"}}`
	})
	server := httptest.NewServer(g)
	defer server.Close()
	to := gatewayproto.Endpoint{URL: &url.URL{Scheme: "ws", Host: server.Listener.Addr().String()}, Credentials: gatewayproto.Credentials{Token: "wrong"}}
	l := New(Options{Endpoint: func(context.Context) (gatewayproto.Endpoint, error) { return to, nil }}).link
	for range 3 {
		_, err := l.connect(t.Context())
		expect(t, fmt.Sprint(err), "refused the secret", "--token-file")
	}
	to.Credentials.Token = "right"
	client, err := l.connect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	client.Close()
	if heard := g.heard(); strings.Count(heard, `"wrong"`) != 1 {
		t.Error(heard)
	}
}

func TestAdminScopeIsAskedForOnlyWithAllApprovals(t *testing.T) {
	for all, want := range map[bool]string{false: "!operator.admin", true: "operator.admin"} {
		g := newForeign()
		attach(t, g, Options{AllApprovals: all})
		expect(t, g.heard(), want, "operator.approvals", `"signature"`)
	}
}

func TestChannelFilterAppliesBeforeTheLimit(t *testing.T) {
	g := newForeign()
	g.answers.Store("sessions.list", func(params wire.Object) string {
		limit, _ := gatewayproto.Decode[int](params.Get("limit"))
		rows := make([]string, limit)
		for i := range rows {
			rows[i] = fmt.Sprintf(`{"key":"k%d","channel":"c%d","lastTo":"t"}`, i, i)
		}
		rows[0] = `{"key":"unrouted"}`
		return `"ok":true,"payload":{"sessions":[` + strings.Join(rows, ",") + "]}"
	})
	agent := attach(t, g, Options{})
	list := func(channel int) string {
		return agent.Use("conversations_list", fmt.Sprintf(`{"limit":1,"channel":"C%d"}`, channel)).At()
	}
	expect(t, agent.Use("conversations_list", `{"limit":2}`).Text, "conversations: 2\n\n{\n  \"conversations\"", "k1", "k2", "!k3")
	expect(t, list(MaxScannedSessions-1), `{"conversations":[{"sessionKey":"k9999","channel":"c9999","to":"t","updatedAt":null}]}`)
	expect(t, list(MaxScannedSessions), `{"conversations":[],"truncated":true}`)
	expect(t, g.heard(), `"includeDerivedTitles":true`, `!"channel"`, `!"search"`)
}

func TestToolsPassOnWhatTheGatewayHolds(t *testing.T) {
	g := newForeign()
	agent := attach(t, g, Options{})
	const stored = `{"id":"m","n":9007199254740993,"content":"cut \ud83d","MediaPaths":["p"]}`
	g.on("sessions.get", `{"messages":[`+stored+`]}`)
	expect(t, agent.Use("messages_read", `{"session_key":"k"}`).At("messages", "0"), stored)
	expect(t, agent.Use("attachments_fetch", `{"session_key":"k","message_id":"m"}`).Text, "attachments: 1")
	expect(t, agent.Try("attachments_fetch", `{"session_key":"k","message_id":"x"}`).Text, "message not found: x")
	expect(t, g.heard(), `{"key":"k","limit":20}`, `{"key":"k","limit":100}`)

	g.on("sessions.describe", `{"session":{"key":"k"}}`)
	expect(t, agent.Try("messages_send", `{"session_key":"k","text":"hi"}`).Text, "conversation not found: k")
	expect(t, g.heard(), "!send")
	g.on("sessions.describe", `{"session":{"key":"k","deliveryContext":{"channel":"tg","to":"7","threadId":9}}}`)
	agent.Use("messages_send", `{"session_key":"k","text":"hi","to":"eve"}`)
	expect(t, g.heard(), `send {"channel":"tg","to":"7","threadId":"9","message":"hi","sessionKey":"k","idempotencyKey":"`)
	g.refuse("send", `{"code":"UNAVAILABLE","message":"the channel is down"}`)
	expect(t, agent.Try("messages_send", `{"session_key":"k","text":"hi"}`).Text, "the channel is down")
}

func TestInputsPastTheirLimitsAreToolErrors(t *testing.T) {
	g := newForeign()
	agent := attach(t, g, Options{})
	g.say("user", "so that no wait lasts", false)
	for _, c := range []struct {
		tool, input string
		most        int
	}{
		{"conversations_list", "limit", MaxConversations}, {"messages_read", "limit", MaxMessages},
		{"events_poll", "limit", MaxPollEvents}, {"events_wait", "timeout_ms", MaxWaitMs},
	} {
		for value, refused := range map[int]bool{0: true, 1: false, c.most: false, c.most + 1: true} {
			if result := agent.Try(c.tool, fmt.Sprintf(`{"session_key":"k",%q:%d}`, c.input, value)); result.IsError != refused {
				t.Errorf("%s with %d: %s", c.tool, value, result.Text)
			}
		}
	}
	expect(t, agent.Try("conversation_get", `{"session_key":""}`).Text, "session_key")
	expect(t, agent.Try("permissions_respond", `{"kind":"config","id":"1","decision":"deny"}`).Text, "kind")
	expect(t, g.heard(), "!config")
}

func TestNullCountsAsAbsentAndOnlyAnUnknownToolIsAProtocolError(t *testing.T) {
	g := newForeign()
	agent := attach(t, g, Options{})
	for _, arguments := range []string{`null`, `{"limit":null,"session_key":null}`} {
		expect(t, agent.Use("events_poll", arguments).Text, "events: 0")
		expect(t, agent.Try("messages_read", arguments).Text, "session_key")
	}
	agent.Use("messages_read", `{"session_key":" k ","limit":null}`)
	expect(t, g.heard(), `sessions.get {"key":"k","limit":20}`)
	expect(t, string(agent.Request("tools/call", `{"name":"nope"}`)().JSON()), "-32602", "unknown tool")
}

func TestAnAgentThatAsksAndNeverReadsIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, toBridge := io.Pipe()
		fromBridge, out := io.Pipe()
		defer toBridge.Close()
		defer fromBridge.Close()
		bridge := New(Options{In: in, Out: out})
		unread := &wire.Message{Method: notifyMessage, Params: wire.Object{}.With("content", wire.Quote(strings.Repeat("x", 1<<20)))}
		for err := error(nil); err == nil; synctest.Wait() {
			_, err = bridge.agent.out.Send(unread)
		}
		go func() { _, _ = io.WriteString(toBridge, `{"jsonrpc":"2.0","id":1,"method":"ping"}`+"\n") }()
		began := time.Now()
		if err := bridge.Serve(t.Context()); !errors.Is(err, wire.ErrBacklog) || time.Since(began) != wire.WriteTimeout {
			t.Errorf("the bridge ended after %s with %v", time.Since(began), err)
		}
	})
}

func TestBadLinesAreAnsweredAndEndNothing(t *testing.T) {
	agent := attach(t, newForeign(), Options{})
	agent.Send("\njunk")
	expect(t, string(agent.Response("null").JSON()), "-32700")
	for extra, want := range []string{`"result"`, "-32600"} {
		const ping = `{"jsonrpc":"2.0","id":"big","method":"ping"`
		agent.Send(ping + strings.Repeat(" ", MaxLineBytes-len(ping)-1+extra) + "}")
		expect(t, string(agent.Response(`"big"`).JSON()), want)
	}
	expect(t, agent.Use("events_wait", `{"timeout_ms":1}`).At(), `{"event":null}`)
}

func TestWaitSkipsOtherSessionsAndReportsAGap(t *testing.T) {
	g := newForeign()
	agent := attach(t, g, Options{})
	waiting := agent.Begin("events_wait", `{"session_key":"k"}`)
	g.emit("plugin.approval.requested", `{"id":"expired","expiresAtMs":1}`)
	g.emit("session.message", `{"sessionKey":7}`)
	g.emit("session.message", `{"sessionKey":"other"}`)
	g.say("assistant", "hi", false)
	expect(t, waiting().At("event"), `"cursor":3,"type":"message","sessionKey":"k"`, `"messageId":"m","role":"assistant","text":"hi","raw":{`)
	expect(t, agent.Use("permissions_list_open", "{}").Text, "approvals: 0")
	expect(t, agent.Use("events_wait", `{"after_cursor":9999,"timeout_ms":1}`).At(), `{"event":null,"gap":{"requested_after_cursor":9999,`)
	for range MaxEvents {
		g.emit("session.message", `{"sessionKey":"other"}`)
	}
	agent.Use("events_wait", fmt.Sprintf(`{"after_cursor":%d}`, MaxEvents+2))
	expect(t, agent.Use("events_wait", `{"session_key":"k"}`).Text, "event gap before 4")
}

func TestCanceledWaitEnds(t *testing.T) {
	agent := attach(t, newForeign(), Options{})
	agent.Send(`{"jsonrpc":"2.0","id":"wait","method":"tools/call","params":{"name":"events_wait","arguments":{"timeout_ms":300000}}}`)
	agent.Use("events_poll", "{}")
	agent.Notify("notifications/cancelled", `{"requestId":"wait"}`)
	expect(t, string(agent.Response(`"wait"`).JSON()), "canceled")
}

const permissionRequest = `{"request_id":"abcde","tool_name":"Bash","description":"d","input_preview":"ls"}`

func TestOnlyAnOwnersWholeAnswerCountsAndOnlyOnce(t *testing.T) {
	g := newForeign()
	agent := attach(t, g, Options{Claude: true})
	expect(t, string(agent.Hello.JSON()), `"experimental":{"claude/channel":{},"claude/channel/permission":{}}`)
	agent.Notify(notifyPermissionRequest, permissionRequest)
	expect(t, agent.Use("events_wait", "{}").At("event"), `"type":"claude_permission_request","requestId":"abcde","toolName":"Bash","description":"d","inputPreview":"ls"`)

	g.say("assistant", "yes abcde", true)
	for text, owner := range map[string]bool{"yes abcde": false, "yes abcde please": true, "yes zzzzz": true, "maybe abcde": true} {
		g.say("user", text, owner)
		expect(t, agent.Notification(), notifyMessage+` {"content":"`+text+
			`","meta":{"session_key":"k","channel":"tg","to":"7","account_id":"","thread_id":"9","message_id":"m"}}`)
	}
	g.say("user", " NO  ABCDE ", true)
	expect(t, agent.Notification(), notifyPermission+` {"request_id":"abcde","behavior":"deny"}`)
	g.say("user", "yes abcde", true)
	expect(t, agent.Notification(), notifyMessage+" ")
	g.say("user", "", false)
	expect(t, agent.Notification(), "[non-text message]")
	expect(t, agent.Use("events_poll", "{}").At(), `"next_cursor":8`, "!ABCDE")
}

func TestClaudeModeOffSendsNothing(t *testing.T) {
	g := newForeign()
	agent := attach(t, g, Options{})
	expect(t, string(agent.Hello.JSON()), "!claude")
	agent.Notify(notifyPermissionRequest, permissionRequest)
	agent.Use("events_poll", "{}")
	g.say("user", "yes abcde", true)
	g.say("user", "later", true)
	expect(t, agent.Use("events_wait", `{"after_cursor":1}`).At("event", "text"), "later")
	if agent.Unread() > 0 {
		t.Error(agent.Notification())
	}
}

func TestACursorIsBounded(t *testing.T) {
	agent := attach(t, newForeign(), Options{})
	for cursor, refused := range map[int64]bool{maxCursor: false, maxCursor + 1: true} {
		if result := agent.Try("events_poll", fmt.Sprintf(`{"after_cursor":%d}`, cursor)); result.IsError != refused {
			t.Errorf("%d: %s", cursor, result.Text)
		}
	}
}
