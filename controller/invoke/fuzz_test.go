package invoke

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"tool":"a__b","action":"json","args":{"n":[1e400]},"sessionKey":"main","agentId":"ci","dryRun":false}`))
	f.Add([]byte(`{"name":"\ud83d","args":null,"owner":true}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		call, err := parse(body, policy.Caller{Network: true})
		if err != nil {
			return
		}
		if !jsontext.Value(body).IsValid(wire.Lenient) || !call.Params.JSON().IsValid(wire.Lenient) ||
			call.Params.Text("name") == "" || call.Params.Get("arguments").Kind() != '{' || call.Caller.Owner || !call.Caller.Network {
			t.Errorf("%q became %s for %+v", body, call.Params.JSON(), call.Caller)
		}
	})
}
