package tools

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func updateOf(uri string) *wire.Message {
	return &wire.Message{Method: "notifications/resources/updated", Params: wire.Object{}.With("uri", wire.Quote(uri))}
}

func logOf(text string) *wire.Message {
	return &wire.Message{Method: "notifications/message", Params: wire.Object{}.With("data", wire.Quote(text))}
}

func TestAnOutboxKeepsAWholeBurstInOrder(t *testing.T) {
	o := newOutbox()
	defer o.attachReader()()
	var sent []*wire.Message
	for i := range 20_000 {
		sent = append(sent, updateOf("file:///"+strconv.Itoa(i%10_000)))
		o.put(sent[i])
	}
	if got := o.take(); !slices.Equal(got, sent) {
		t.Errorf("of %d messages, %d came out", len(sent), len(got))
	}
}

func TestAFullOutboxDropsRepeatsAndLogsBeforeAnUpdate(t *testing.T) {
	floods := map[string]func(i int) *wire.Message{
		"repeats": func(int) *wire.Message { return updateOf("file:///busy") },
		"logs":    func(i int) *wire.Message { return logOf(strconv.Itoa(i)) },
	}
	for name, flood := range floods {
		o := newOutbox()
		rare := updateOf("file:///rare")
		o.put(rare)
		var last *wire.Message
		for i := range 50_000 {
			last = flood(i)
			o.put(last)
		}
		if o.size > MaxUnattendedOutbox {
			t.Errorf("%s: the outbox holds %d bytes", name, o.size)
		}
		if got := o.take(); got[0] != rare || got[len(got)-1] != last {
			t.Errorf("%s: the only update of a resource, or the newest message, was dropped", name)
		}
	}
}

func TestASlowCallOpensItsStreamAndKeepsItAlive(t *testing.T) {
	const result = `{"jsonrpc":"2.0","id":1,"result":{}}`
	tests := map[string]struct {
		accept string
		takes  time.Duration
		want   string
	}{
		"quick":     {"application/json, text/event-stream", KeepAliveInterval - time.Second, result},
		"JSON only": {"application/json", 3 * KeepAliveInterval, result},
		"slow": {
			"application/json, text/event-stream",
			3*KeepAliveInterval + time.Second,
			strings.Repeat(":\n\n", 3) + "event: message\ndata: " + result + "\n\n",
		},
	}
	for name, test := range tests {
		synctest.Test(t, func(t *testing.T) {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mcp", nil)
			request.Header.Set("Accept", test.accept)
			recorder := httptest.NewRecorder()
			out := &httpSink{w: recorder, r: request}
			out.openWhenSlow()
			time.Sleep(test.takes)
			out.finish(&wire.Message{ID: []byte("1"), Result: []byte("{}")}, false)
			out.close()
			if got := recorder.Body.String(); got != test.want {
				t.Errorf("%s: got %q, want %q", name, got, test.want)
			}
		})
	}
}
