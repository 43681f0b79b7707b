// Package builtin holds our own tools. They run as an in-process server, like one that an embedding program registers.
package builtin

import (
	"context"
	stdjson "encoding/json"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/openclaw-go/openclaw-mcp/reconcile/conditions"
	"github.com/openclaw-go/openclaw-mcp/reconcile/servers"
	"github.com/openclaw-go/openclaw-mcp/reconcile/status"
	"github.com/openclaw-go/openclaw-mcp/runtime/pool"
	"github.com/openclaw-go/openclaw-mcp/runtime/wire"
	"github.com/openclaw-go/openclaw-mcp/spec/policy"
)

// serverStatus is all that an agent learns of a server. Messages may quote paths and stderr, so they stay with the operator.
type serverStatus struct {
	Name   string            `json:"name"`
	Ready  bool              `json:"ready"`
	Reason conditions.Reason `json:"reason"`
	Remedy string            `json:"remedy,omitempty"`
}

// New returns the server of the built-in tools, with mcp_status on it.
func New(version string, tools *pool.Pool, report func() status.Report) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "openclaw-mcp", Version: version}, nil)
	server.AddTool(&mcp.Tool{
		Name:        "mcp_status",
		Description: "Say which MCP servers are ready, and for each that is not, why and what the user can run to mend it. Use it when a tool that you expect is missing or failing.",
		InputSchema: stdjson.RawMessage(`{"type":"object","properties":{}}`),
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var caller policy.Caller
		if err := json.Unmarshal(wire.Encode(request.Params.Meta[pool.CallerMetaKey]), &caller); err != nil {
			return nil, fmt.Errorf("read the caller: %w", err)
		}
		view, _, err := tools.View(caller)
		if err != nil {
			return nil, err
		}
		output := wire.Object{}.With("servers", wire.Encode(visible(report(), view))).JSON()
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(output)}}, StructuredContent: stdjson.RawMessage(output)}, nil
	})
	return server
}

func visible(report status.Report, view *pool.View) []serverStatus {
	var all []serverStatus
	for _, server := range report.Servers {
		if ready := server.Conditions.Find(conditions.Ready); ready != nil && view.Sees(server.Name) {
			all = append(all, serverStatus{
				Name: server.Name, Ready: server.Conditions.True(conditions.Ready),
				Reason: ready.Reason, Remedy: servers.Remedy(server.Name, ready.Reason),
			})
		}
	}
	return all
}
