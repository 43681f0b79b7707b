package upstream

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/openclaw-go/openclaw-mcp/hack/faulty"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func TestACallIsSentAgainOnlyIfItsHeadersWereRefused(t *testing.T) {
	const changed = `{"tools":[{"name":"echo","inputSchema":{"type":"object",` +
		`"properties":{"text":{"type":"string","x-mcp-header":"Text"}}}}]}`
	for name, test := range map[string]struct {
		status    int
		header    string
		wantSends int32
		wantText  string
	}{
		"a new header":       {http.StatusBadRequest, "Mcp-Param-Text", 2, "hi"},
		"an unlisted header": {http.StatusBadRequest, "Mcp-Param-Other", 2, ""},
		"the tool's error":   {http.StatusOK, "Mcp-Param-Text", 1, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var sends atomic.Int32
			script := func(w http.ResponseWriter, r *http.Request, m *wire.Message) bool {
				switch m.Method {
				case "tools/list":
					return sends.Load() > 0 && answer(w, m, changed)
				case "tools/call":
					sends.Add(1)
					matches := r.Header.Get(test.header) == "hi"
					return !matches && refuse(w, m, test.status, `{"code":-32020,"message":"no"}`)
				}
				return false
			}
			c := dial(t, intercepted(t, faulty.Options{Era: faulty.Modern}, script))
			text, err := c.call("echo", `{"text":"hi"}`)
			if text != test.wantText || sends.Load() != test.wantSends {
				t.Errorf("got %q, %v after %d sends", text, err, sends.Load())
			}
			if test.wantSends > 1 {
				eventually(t, "the catalog has the new list", func() bool { return len(c.Catalog().Items(Tools)) == 1 })
			}
		})
	}
}
