package upstream

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func TestSloppyHandshakesConnect(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ method, result string }{
		"a list for a map": {"initialize", `{"protocolVersion":"2025-06-18","capabilities":{"tools":[]}}`},
		"2024-10-07":       {"initialize", `{"protocolVersion":"2024-10-07","capabilities":[],"serverInfo":[]}`},
		"null to discover": {"server/discover", `null`},
		"text to discover": {"server/discover", `{"supportedVersions":"all"}`},
		"a false claim":    {"server/discover", `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			c := dial(t, intercepted(t, faulty.Options{}, func(
				w http.ResponseWriter, r *http.Request, m *wire.Message,
			) bool {
				if m.Method == test.method {
					return answer(w, m, test.result)
				}
				isModern := r.Header.Get(wire.HeaderVersion) == wire.Modern
				return isModern && refuse(w, m, http.StatusBadRequest, `{"code":-32600,"message":"initialize first"}`)
			}))
			if !c.lists(Tools, "echo") {
				t.Errorf("got %+v", c.Catalog())
			}
		})
	}
}

func TestARefusalThatListsRevisionsLeadsToTheNewestOfThem(t *testing.T) {
	t.Parallel()
	const refusal = `{"code":-32602,"message":"no","data":{"supported":["2024-11-05","2025-03-26"]}}`
	for _, echoID := range []bool{true, false} {
		c := dial(t, intercepted(t, faulty.Options{}, func(
			w http.ResponseWriter, _ *http.Request, m *wire.Message,
		) bool {
			if m.Method != "initialize" || m.Params.Text("protocolVersion") == "2025-03-26" {
				return false
			}
			if !echoID {
				m.ID = []byte("null")
			}
			return refuse(w, m, http.StatusBadRequest, refusal)
		}))
		if version := c.Catalog().ProtocolVersion; version != "2025-03-26" {
			t.Errorf("it speaks %s", version)
		}
	}
}

func TestAReplyWithASloppyEnvelopeIsAccepted(t *testing.T) {
	t.Parallel()
	const rest = `"id":%s,"result":{"content":[{"type":"text","text":"héllo"}]}}`
	for _, start := range []string{wire.ByteOrderMark + `{"jsonrpc":"2.0",`, `{"jsonrpc":"2.0","jsonrpc":"2.0",`} {
		dial(t, intercepted(t, faulty.Options{}, func(w http.ResponseWriter, _ *http.Request, m *wire.Message) bool {
			if m.Method != "tools/call" {
				return false
			}
			fmt.Fprintf(w, start+rest, m.ID)
			return true
		})).mustEcho(t)
	}
}

func TestARefusalThatListsTheModernRevisionIsAskedAgain(t *testing.T) {
	t.Parallel()
	const refusal = `{"code":-32022,"message":"no","data":{"supported":["2026-07-28"]}}`
	var refused atomic.Bool
	c := dial(t, intercepted(t, faulty.Options{Era: faulty.Modern}, func(
		w http.ResponseWriter, _ *http.Request, m *wire.Message,
	) bool {
		return !refused.Swap(true) && refuse(w, m, http.StatusBadRequest, refusal)
	}))
	if version := c.Catalog().ProtocolVersion; version != wire.Modern {
		t.Errorf("it speaks %s", version)
	}
}
