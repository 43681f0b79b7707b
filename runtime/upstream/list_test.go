package upstream

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/runtime/mcphttp"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func TestAnEmptyCursorIsFollowedOnlyIfItLeadsOn(t *testing.T) {
	t.Parallel()
	const firstPage = `{"tools":[{"name":"a"}],"nextCursor":""}`
	for name, test := range map[string]struct {
		secondPage string
		want       int
	}{
		"it leads on":             {`{"tools":[{"name":"b"}]}`, 2},
		"it leads on, to another": {`{"tools":[{"name":"b"}],"nextCursor":""}`, 2},
		"the list starts over":    {firstPage, 1},
		"it is refused":           {"", 1},
	} {
		catalog := dial(t, intercepted(t, faulty.Options{}, func(
			w http.ResponseWriter, _ *http.Request, m *wire.Message,
		) bool {
			switch {
			case m.Method != Tools.Method:
				return false
			case !m.Params.Has("cursor"):
				return answer(w, m, firstPage)
			case test.secondPage == "":
				return refuse(w, m, http.StatusOK, `{"code":-32602,"message":"bad cursor"}`)
			default:
				return answer(w, m, test.secondPage)
			}
		})).Catalog()
		if len(catalog.Items(Tools)) != test.want || len(catalog.Gaps) != 0 {
			t.Errorf("%s: got %s, and the gaps %v", name, catalog.Items(Tools), catalog.Gaps)
		}
	}
}

func TestAListIsReadAgainWhenItsTimeIsUpButNeverInABusyLoop(t *testing.T) {
	t.Parallel()
	dialWithTTL := func(ttlMs int) *client {
		var reads atomic.Int32
		return dial(t, intercepted(t, faulty.Options{}, func(
			w http.ResponseWriter, _ *http.Request, m *wire.Message,
		) bool {
			const format = `{"tools":[{"name":"read%d"}],"ttlMs":%d}`
			return m.Method == Tools.Method && answer(w, m, fmt.Sprintf(format, reads.Add(1), ttlMs))
		}))
	}
	neverFresh := dialWithTTL(0)
	shortLived := dialWithTTL(1)
	eventually(t, "the list is read again", func() bool { return !shortLived.lists(Tools, "read1") })
	if !neverFresh.lists(Tools, "read1") {
		t.Errorf("a time to live of zero led to %s", neverFresh.Catalog().Items(Tools))
	}
}

func TestAStreamThatWasTurnedAwayIsOpenedAgain(t *testing.T) {
	t.Parallel()
	throttle := func(w http.ResponseWriter, _ *wire.Message) {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	for name, test := range map[string]struct {
		era      faulty.Era
		turnAway func(http.ResponseWriter, *wire.Message)
	}{
		"a stream, by 429": {faulty.Legacy, throttle},
		"a listen, by 429": {faulty.Modern, throttle},
		"a listen, by an error": {faulty.Modern, func(w http.ResponseWriter, m *wire.Message) {
			refuse(w, m, http.StatusOK, `{"code":-32603,"message":"not now"}`)
		}},
		"a listen, by a cancellation": {faulty.Modern, func(w http.ResponseWriter, m *wire.Message) {
			const event = `data: {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%s}}`
			w.Header().Set("Content-Type", mcphttp.EventStream)
			fmt.Fprintf(w, event+"\n\n", m.ID)
			_ = http.NewResponseController(w).Flush()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := faulty.New(faulty.Options{Era: test.era})
			var attempts atomic.Int32
			c := dial(t, web(t, before(server, func(w http.ResponseWriter, r *http.Request, m *wire.Message) bool {
				opensStream := r.Method == http.MethodGet || m.Method == "subscriptions/listen"
				if !opensStream || attempts.Add(1) > 1 {
					return false
				}
				test.turnAway(w, m)
				if w.Header().Get("Content-Type") == mcphttp.EventStream {
					<-r.Context().Done()
				}
				return true
			})))
			server.AddTool(`{"name":"late"}`)
			eventually(t, "the new tool is listed", func() bool { return c.lists(Tools, "late") })
		})
	}
}
