package upstream

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
)

func TestNullArgumentsGetAnInProcessToolsDefaults(t *testing.T) {
	type input struct {
		Name string `json:"name"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "s"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "greet", InputSchema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string","default":"world"}}}`)},
		func(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, input, error) {
			return nil, in, nil
		})
	conn, err := new(Dialer).Dial(t.Context(), InProcess("s", server), Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	params, _ := wire.ParseObject([]byte(`{"name":"greet","arguments":null}`))
	reply, err := conn.Call(t.Context(), &Request{Method: "tools/call", Params: params, Timeout: time.Minute})
	if err != nil || !strings.Contains(string(reply.Result), "world") {
		t.Errorf("got %v, %v", reply, err)
	}
}
