package upstream

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/hack/harness"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

func TestAQuestionJustAfterAnotherAgentsCallReachesNobody(t *testing.T) {
	t.Parallel()
	type identity struct {
		session   uint64
		principal string
	}
	for name, test := range map[string]struct {
		first, second    identity
		owned, wantAsked bool
	}{
		"one session":  {first: identity{session: 1}, second: identity{session: 1}, wantAsked: true},
		"two sessions": {first: identity{session: 1}, second: identity{session: 2}},
		"one caller":   {first: identity{principal: "a"}, second: identity{principal: "a"}, wantAsked: true},
		"two callers":  {first: identity{principal: "a"}, second: identity{principal: "b"}},
		"an owner":     {first: identity{session: 1}, second: identity{session: 2}, owned: true, wantAsked: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := dial(t, scripted(t, spec.Stdio))
			if test.owned {
				c.SetOwner(&Agent{})
			}
			call := func(tool string, who identity) string {
				request := toolCall(tool, `{}`, harness.Patience)
				request.Agent = (&peer{ask: func(context.Context) error { return nil }}).agent()
				request.Agent.Session = who.session
				request.Caller = policy.Caller{Principal: who.principal}
				text, err := c.send(request)
				return fmt.Sprint(text, err)
			}
			call("echo", test.first)
			if got := call("elicit", test.second); strings.Contains(got, "decline") != test.wantAsked {
				t.Errorf("got %s", got)
			}
		})
	}
}

// logCounter is an agent that counts what is posted to its session.
type logCounter struct {
	peer
	posted atomic.Int32
}

func (l *logCounter) Post(*wire.Message) { l.posted.Add(1) }

func TestALogAfterAReplyReachesOnlyASoleUser(t *testing.T) {
	t.Parallel()
	c := dial(t, scripted(t, spec.Stdio))
	logAfterCall := func(session uint64, agent *logCounter) {
		request := toolCall("echo", `{}`, harness.Patience)
		request.Agent = Agent{Session: session, Peer: agent}
		if _, err := c.send(request); err != nil {
			t.Fatal(err)
		}
		const log = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info"}}`
		if err := c.deliver(wire.Frame{Bytes: []byte(log)}, nil); err != nil {
			t.Fatal(err)
		}
	}
	var ada, bob logCounter
	logAfterCall(1, &ada)
	logAfterCall(2, &bob)
	logAfterCall(1, &ada)
	if ada.posted.Load() != 1 || bob.posted.Load() != 0 {
		t.Errorf("ada got %d logs, and bob %d", ada.posted.Load(), bob.posted.Load())
	}
}
